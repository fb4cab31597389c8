use crate::{Home, Ran, daemon::*};
use ccr_config::{EXAMPLE, Settings};
use ccr_core::*;
use std::{fs, os::unix::fs::PermissionsExt};

fn pairing(home: &Home, last: Pairing) -> Daemon {
    Daemon::start(home, move |request| match request {
        Request::Login { phone } => {
            let first = match phone {
                Some(_) => Pairing::Code { code: "ABCD-1234".into() },
                None => Pairing::Qr { payload: "2@reference,key".into() },
            };
            let steps = [first, last.clone()].map(|pairing| update(Update::Pairing { pairing }));
            [reply(Reply::PairingStarted)].into_iter().chain(steps).collect()
        }
        Request::TestAlerts => vec![reply(Reply::AlertsTested(Vec::new()))],
        _ => vec![told(status())],
    })
}

fn paired(home: &Home) -> Daemon {
    pairing(home, Pairing::Paired { number: "+15550001111".parse().unwrap() })
}

fn answering(home: &Home, answers: &str) -> Ran {
    home.run_with(&["login"], answers, |streams| streams.interactive = true)
}

#[test]
fn a_script_sees_each_step_and_is_asked_nothing() {
    let home = Home::new();
    let daemon = paired(&home);
    let steps: Vec<Pairing> =
        home.run("login --json").output.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    assert!(matches!(steps[..], [Pairing::Qr { .. }, Pairing::Paired { .. }]));
    assert!(home.run("login --phone +15550001111").output.contains("ABCD-1234"));
    assert!(!home.paths.settings().exists() && !daemon.heard().contains(&Request::TestAlerts));
}

#[test]
fn a_pairing_that_fails_says_why() {
    let home = Home::new();
    pairing(&home, Pairing::Failed { why: "Nobody scanned it.".into() });
    let ran = home.run("login");
    assert_eq!((ran.code, ran.errors.as_str()), (1, "Nobody scanned it.\n"));
    assert!(ran.output.contains('█') && !ran.output.contains('\x1b'));
}

#[test]
fn the_qr_is_dark_on_white_with_a_margin_whatever_the_theme() {
    let drawn = ccr_ctl::qr("2@reference,key");
    let rows: Vec<_> = drawn.lines().map(|row| row.strip_prefix("\x1b[38;5;231;48;5;16m").unwrap()).collect();
    assert!(rows[0].trim_end_matches("\x1b[0m").chars().all(|c| c == '█'));
    assert!(rows[2].starts_with("████ ▄▄▄▄▄ █"), "{}", rows[2]);
}

#[test]
fn a_spare_number_gets_an_owner_in_a_private_copy_of_the_example() {
    let home = Home::new();
    let daemon = paired(&home);
    let ran = answering(&home, "Yes\n555 0002\n+1 555 000 1111\n+1 (555) 000-2222\n");
    assert!(ran.code == 0 && ran.errors.contains("country code") && ran.errors.contains("linked number"), "{ran:?}");
    let whatsapp = Settings::load(&home.paths).unwrap().whatsapp;
    assert!(whatsapp.spare_number && whatsapp.owners == ["+15550002222".parse().unwrap()]);
    let text = fs::read_to_string(home.paths.settings()).unwrap();
    assert!(EXAMPLE.lines().all(|line| text.contains(line)));
    assert_eq!(home.paths.settings().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(daemon.heard().pop(), Some(Request::TestAlerts));
}

#[test]
fn a_personal_number_is_offered_a_random_topic_which_silence_does_not_accept() {
    let topics = ["n\ny\n\n", "\n\n\n", "n\n"].map(|answers| {
        let home = Home::new();
        paired(&home);
        let ran = answering(&home, answers);
        Settings::load(&home.paths).unwrap().alerts.ntfy.inspect(|topic| assert!(ran.errors.contains(topic.expose())))
    });
    assert!(topics[0].is_some() && topics[1].is_some() && topics[0] != topics[1] && topics[2].is_none(), "{topics:?}");
}

#[test]
fn flags_edit_a_linked_file_in_place_and_keep_its_comments() {
    let home = Home::new();
    paired(&home);
    let before = "[whatsapp]\nspare_number = false  # for now\nowners = [\"+44 20 7946 0958\"] # me\n";
    fs::write(home.file("dotfile"), before).unwrap();
    std::os::unix::fs::symlink(home.file("dotfile"), home.paths.settings()).unwrap();
    assert_eq!(home.run("alerts --ntfy topic").code, 1);
    assert_eq!(fs::read_to_string(home.file("dotfile")).unwrap(), before);
    for _ in 0..2 {
        assert_eq!(home.run("alerts --spare-number --ring +15550002222 --ntfy https://ntfy.example/t").code, 0);
    }
    let after = "[whatsapp]\nspare_number = true  # for now\nowners = [\"+44 20 7946 0958\", \"+15550002222\"] # me\n\n\
        [alerts]\nntfy = \"https://ntfy.example/t\"\n";
    assert_eq!(fs::read_to_string(home.file("dotfile")).unwrap(), after);
}
