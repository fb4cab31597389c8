//! Real processes around a real pairing folder: which are rivals, and how they end.

mod scene;

use ccr_config::RivalRule;
use ccr_rivals::{LockError, PairingLock, Rival, Why};
use rustix::process::Signal;
use scene::{Scene, eventually};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::Duration;

const LONG: Duration = Duration::from_secs(60);
const WRITE_STORE: &str = "exec 4<>\"$PAIRING/store.db\"";

fn rule(program: &str, args: &[&str]) -> RivalRule {
    RivalRule { program: program.into(), args: args.iter().map(|arg| arg.to_string()).collect() }
}

#[test]
fn the_lock_admits_one_holder_and_makes_the_pairing_private() {
    let scene = Scene::new();
    let held = PairingLock::try_take(&scene.paths).unwrap();
    assert_eq!(fs::metadata(scene.paths.pairing()).unwrap().permissions().mode() & 0o777, 0o700);
    assert!(matches!(PairingLock::try_take(&scene.paths), Err(LockError::Held)));
    assert_eq!(scene.accused(&[]), [], "a process is not its own rival");
    drop(held);
    PairingLock::try_take(&scene.paths).unwrap();
}

#[test]
fn a_lock_holder_is_named_and_its_eviction_frees_the_lock() {
    let scene = Scene::new();
    let holder = scene.start("bridge", "", scene.lock());
    assert!(matches!(PairingLock::try_take(&scene.paths), Err(LockError::Held)));
    let [rival] = &ccr_rivals::find(&scene.paths, &[])[..] else { panic!("not one rival") };
    assert_eq!(rival.to_string(), format!("bridge (pid {}, holds the pairing's lock)", holder.pid));
    assert!(!rival.is_ccrd);
    rival.evict(LONG).unwrap();
    eventually(|| PairingLock::try_take(&scene.paths).is_ok());
}

#[test]
fn a_ccrd_is_told_from_other_holders_even_after_an_upgrade_replaced_its_file() {
    let scene = Scene::new();
    let _holder = scene.start("ccrd", "", scene.lock());
    fs::remove_file(scene.program("ccrd")).unwrap();
    assert!(ccr_rivals::find(&scene.paths, &[])[0].is_ccrd);
}

#[test]
fn a_network_client_with_the_store_open_for_writing_is_a_rival() {
    let scene = Scene::new();
    let client = scene.start("bridge", WRITE_STORE, scene.connection().0);
    assert_eq!(scene.accused(&[]), [(client.pid, Why::WritesStore)]);
}

#[test]
fn bystanders_are_never_accused() {
    let scene = Scene::new();
    let other_device = Scene::new();
    let (listener, accepted) = (scene.listener(), scene.connection().1);
    let _bystanders = [
        scene.start("uploader", "exec 4<\"$PAIRING/store.db\"", scene.connection().0),
        scene.start("offline-tool", WRITE_STORE, Stdio::null()),
        scene.start("local-viewer", WRITE_STORE, listener),
        scene.start("visited-viewer", WRITE_STORE, accepted),
        scene.start("restic", WRITE_STORE, scene.connection().0),
        scene.start("vim.basic", WRITE_STORE, scene.connection().0),
        scene.start("tar", "", scene.lock()),
        scene.start("lock-reader", "exec 4<\"$PAIRING/lock\"", Stdio::null()),
        scene.start("note-taker", "exec 4>\"$PAIRING/notes.txt\"", scene.connection().0),
        scene.start("ccrd", "", Stdio::null()),
        scene.start("whatsapp", "", scene.connection().0),
        other_device.start("bridge", WRITE_STORE, other_device.connection().0),
        other_device.start("ccrd", "", other_device.lock()),
    ];
    assert_eq!(scene.accused(&[]), []);
    assert_eq!(other_device.accused(&[]).len(), 2);
}

#[test]
fn a_rule_needs_the_program_and_every_argument() {
    let scene = Scene::new();
    let script = scene.program("old-bridge.js").display().to_string();
    let bridge = scene.start("node", &format!(": {script} --serve"), Stdio::null());
    let _same_name = scene.start("node", ": shop.js --serve", Stdio::null());
    let _editor = scene.start("pager", &format!(": {script} --serve"), Stdio::null());
    let node = scene.program("node").display().to_string();
    for program in ["node", &node] {
        assert_eq!(scene.accused(&[rule(program, &[&script, "--serve"])]), [(bridge.pid, Why::MatchesRule)]);
    }
    assert_eq!(scene.accused(&[rule(&node, &[]), rule(&node, &[" "]), rule(&node, &[&script, "--other"])]), []);
}

#[test]
fn eviction_lets_even_a_stopped_rival_clean_up() {
    let scene = Scene::new();
    let polite = scene.start("bridge", "trap ': >\"$PAIRING/tidied\"; exit' TERM", Stdio::null());
    polite.signal(Signal::STOP);
    Rival::with_pid(polite.pid).unwrap().evict(LONG).unwrap();
    assert!(scene.paths.pairing().join("tidied").exists());
}

#[test]
fn a_rival_that_ignores_term_is_killed_and_its_neighbour_lives() {
    let scene = Scene::new();
    let [stubborn, neighbour] = ["bridge", "bridge"].map(|name| scene.start(name, "trap '' TERM", Stdio::null()));
    let rival = Rival::with_pid(stubborn.pid).unwrap();
    rival.evict(Duration::from_millis(50)).unwrap();
    assert!(rival.ends_within(Duration::ZERO).unwrap());
    assert!(!Rival::with_pid(neighbour.pid).unwrap().ends_within(Duration::ZERO).unwrap());

    rival.evict(LONG).expect("a rival that has gone is no error");
    assert!(Rival::with_pid(stubborn.pid).is_none());
    assert!(Rival::with_pid(std::process::id()).is_none());
}
