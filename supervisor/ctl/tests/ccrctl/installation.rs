//! `doctor` and `service`, with scripts in the place of systemd's programs.

use crate::{Home, daemon::*};
use ccr_core::*;
use std::{env, fs, path::Path, process::Command};

/// Runs the calling test again in a process whose PATH holds only the scripts. True inside that process.
fn isolated() -> bool {
    if env::var_os("CCR_TEST_ISOLATED").is_some() {
        return true;
    }
    let bin = tempfile::tempdir().unwrap();
    let scripts = r#"printf '#!/bin/sh\necho "$*" >> "$PATH/calls"; echo UnitFileState=enabled\n' > systemctl
        printf '#!/bin/sh\nexit 1\n' > loginctl; cp loginctl ccrd; chmod +x *"#;
    assert!(Command::new("sh").args(["-ec", scripts]).current_dir(&bin).status().unwrap().success());
    let mut again = Command::new(env::current_exe().unwrap());
    again.args(["--exact", std::thread::current().name().unwrap()]).env_clear();
    let output = again.env("PATH", bin.path()).env("CCR_TEST_ISOLATED", "1").output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains(" 1 passed"), "{printed}");
    false
}

fn calls() -> String {
    fs::read_to_string(Path::new(&env::var_os("PATH").unwrap()).join("calls")).unwrap_or_default()
}

fn failures(home: &Home) -> (u8, Vec<String>) {
    let ran = home.run("doctor --json");
    let checks: Vec<Check> = serde_json::from_str(&ran.output).unwrap();
    assert!(checks.iter().all(|check| check.grade == Grade::Ok || check.fix.is_some()), "{checks:?}");
    assert!(["clock", "disk", "unit"].iter().all(|name| checks.iter().any(|check| check.name == *name)));
    (ran.code, checks.into_iter().filter(|check| check.grade == Grade::Failed).map(|check| check.name).collect())
}

#[test]
fn doctor_is_useful_with_the_daemon_down() {
    if isolated() {
        let home = Home::new();
        assert_eq!(failures(&home), (1, vec!["ccrd".to_owned(), "agent".to_owned()]));
        fs::write(home.paths.settings(), "[agent]\nsandbx = true\n").unwrap();
        assert!(home.run("doctor").output.contains("ccr.toml:2: unknown key `sandbx`; did you mean `sandbox`?"));
    }
}

#[test]
fn doctor_passes_on_the_daemons_own_checks_and_judges_the_link() {
    if isolated() {
        let home = Home::new();
        let serve = |state, grade| {
            let sandbox = Check { name: "sandbox".into(), grade, detail: "tried".into(), fix: Some("Mend it.".into()) };
            Daemon::start(&home, move |request| match request {
                Request::Diagnose => vec![reply(Reply::Checks(vec![sandbox.clone()]))],
                _ => vec![told(Status { link: LinkView { state, ..status().link }, ..status() })],
            })
        };
        serve(LinkState::Up, Grade::Ok);
        assert_eq!(failures(&home), (0, Vec::new()));
        serve(LinkState::LoggedOut, Grade::Failed);
        assert_eq!(failures(&home), (1, vec!["link".to_owned(), "sandbox".to_owned()]));
    }
}

#[test]
fn installing_ends_the_terminals_daemon_before_it_starts_the_service() {
    if isolated() {
        let home = Home::new();
        let daemon = Daemon::start(&home, |request| match request {
            Request::Shutdown if !calls().contains("restart") => vec![reply(Reply::ShuttingDown), Step::HangUp],
            _ => vec![told(status())],
        });
        fs::write(home.paths.settings(), "[agnet]\n").unwrap();
        assert_eq!((home.run("service install").code, daemon.heard(), calls()), (1, Vec::new(), String::new()));

        fs::remove_file(home.paths.settings()).unwrap();
        env::set_current_dir(&home.paths.home).unwrap();
        let ran = home.run("service install");
        assert!(ran.output.contains("home/ccr-work\n") && ran.output.contains("enable-linger"), "{ran:?}");
        assert!(daemon.heard().contains(&Request::Shutdown) && calls().contains("restart ccr.service"));
        assert!(home.paths.home.join("ccr-work").is_dir());
        assert_eq!(fs::read_to_string(home.paths.settings()).unwrap(), ccr_config::EXAMPLE);
    }
}
