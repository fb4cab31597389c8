//! Runs tests again inside `.ci/systemd-user`: as a chosen user, under a real user manager, and with a `/run`, a `/tmp`
//! and a network of their own.

use crate::install;
use ccr_testkit::installation::Installation;
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

pub const ROOT: u32 = 0;
pub const USER: u32 = 4242;

/// Set inside the stage, to the folder that holds the build. The checkout may be closed to the user.
const STAGE: &str = "CCR_TEST_STAGE";

const FURNISH: &str = r#"
    mkdir /run/tmp && mount -t tmpfs -o mode=1777 none /run/tmp
    mkdir -p /run/tmp/stage/{programs,rust,agents} && cd /run/tmp/stage && touch tests
    mount --bind "$TESTS" tests; mount --bind "$PROGRAMS" programs; mount --bind "$RUST" rust
    [ -z "$AGENTS" ] || mount --bind "$AGENTS" agents
    mount --rbind /run/tmp /tmp
"#;

fn staged_or(name: &str, outside: &Path) -> PathBuf {
    env::var_os(STAGE).map_or_else(|| outside.to_owned(), |stage| Path::new(&stage).join(name))
}

/// The folder of ccr's programs.
pub fn programs() -> PathBuf {
    staged_or("programs", Path::new(env!("CARGO_BIN_EXE_ccrd")).parent().unwrap())
}

/// The toolchain that built the tests.
pub fn rust() -> PathBuf {
    staged_or("rust", Path::new(env!("CARGO")).ancestors().nth(2).unwrap())
}

/// Runs the tests that `filter` picks. `prepare` is a script that runs first, as root.
#[track_caller]
pub fn rerun(user: u32, prepare: &str, filter: &[&str]) {
    let agents = env::var_os("CCR_TEST_AGENTS").map(|dir| fs::canonicalize(dir).unwrap());
    let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/systemd-user"))
        .args(["env", &format!("{STAGE}=/tmp/stage"), "CCR_TEST_AGENTS=/tmp/stage/agents", "/tmp/stage/tests"])
        .args(filter)
        .envs([("TESTS", env::current_exe().unwrap()), ("PROGRAMS", programs()), ("RUST", rust())])
        .env("AGENTS", agents.unwrap_or_default())
        .envs([("AS_UID", user.to_string()), ("PREPARE", format!("{FURNISH}{prepare}"))])
        .current_dir("/")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && !printed.contains("ok. 0 passed"), "as user {user}:\n{printed}");
}

/// Runs the calling test once for each of `users`, with an installation in that user's real home.
#[track_caller]
pub fn staged(users: &[u32], prepare: &str, test: impl FnOnce(Installation)) {
    if env::var_os(STAGE).is_none() {
        let name = std::thread::current().name().unwrap().to_owned();
        return users.iter().for_each(|user| rerun(*user, prepare, &["--ignored", "--exact", &name]));
    }
    let mut ccr = install();
    ccr.env
        .extend(["HOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"].map(|it| (it.into(), env::var(it).unwrap())));
    ccr.home = ccr.env["HOME"].clone().into();
    ccr.project = ccr.home.join("shop");
    [&ccr.project, &ccr.config()].into_iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
    ccr.configure("");
    test(ccr);
}

/// What a successful script prints, when the owner runs it in the project.
#[track_caller]
pub fn shell(ccr: &Installation, script: &str) -> String {
    let output = ccr.command("/bin/sh").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}
