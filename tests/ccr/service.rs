//! ccrd under a real `systemd --user`.

use crate::{
    ECHO,
    recovery::{descendants, idle_pid},
    script,
    stage::{USER, shell, staged},
};
use ccr_testkit::installation::{Installation, eventually, is_alive, signal};
use nix::sys::signal::Signal;
use std::fs;

fn unit(ccr: &Installation, property: &str) -> String {
    shell(ccr, &format!("systemctl --user show ccr.service --value --property={property}"))
}

/// Installs the service, and gives its pid.
#[track_caller]
fn serve(ccr: &Installation) -> u64 {
    ccr.configure(&script(ECHO));
    ccr.ctl(["service", "install"]);
    let pid = ccr.status()["pid"].as_u64().unwrap();
    assert_eq!(unit(ccr, "MainPID"), pid.to_string());
    pid
}

/// Waits for a ccrd other than `old` to answer, and gives its pid.
#[track_caller]
fn successor(ccr: &Installation, old: u64) -> u64 {
    let is_new = || !is_alive(old) && ccr.try_ctl(["status"]).status.success();
    eventually("another ccrd answers", || is_new().then(|| ccr.status()["pid"].as_u64().unwrap()))
}

#[test]
#[ignore = "needs root and systemd"]
fn the_service_installs_answers_restarts_logs_and_uninstalls() {
    staged(&[USER], "", |ccr| {
        let pid = serve(&ccr);
        assert_eq!(["ActiveState", "UnitFileState", "Type"].map(|it| unit(&ccr, it)), ["active", "enabled", "notify"]);
        shell(&ccr, "systemd-analyze --user verify --recursive-errors=no ~/.config/systemd/user/ccr.service");
        assert!(ccr.ctl(["status"]).contains(ccr.project.to_str().unwrap()));

        let first = idle_pid(&ccr, "main");
        ccr.ctl(["restart"]);
        assert!(!is_alive(first));
        ccr.ctl(["restart", "--daemon"]);
        assert_eq!(ccr.ctl(["say", "--wait", "served"]), "got served\n");
        assert_eq!((unit(&ccr, "MainPID"), unit(&ccr, "ActiveState")), (pid.to_string(), "active".into()));
        ccr.logged(Some("main"), "got served");

        let family = descendants(pid);
        ccr.ctl(["service", "uninstall"]);
        assert!(!family.into_iter().chain([pid]).any(is_alive));
        assert_eq!(unit(&ccr, "LoadState"), "not-found");
        assert!(ccr.ctl(["logs"]).contains("ccrd stopped") && !ccr.config().join("service.env").exists());
    });
}

#[test]
#[ignore = "needs root, systemd and ssh-agent"]
fn the_service_gets_the_shells_path_login_and_proxy_and_finds_an_ssh_agent_that_starts_later() {
    staged(&[USER], "", |mut ccr| {
        let key = r#"a "b" 'c' $d `e` \f %g #h"#;
        ccr.project = ccr.home.join("100% $odd 'shop'");
        fs::create_dir(&ccr.project).unwrap();
        let agent = format!("#!/bin/sh\nenv >seen; {ECHO}");
        fs::write(ccr.project.join("agent"), agent).unwrap();
        shell(&ccr, "mkdir ~/tools; install agent ~/tools");
        let path = format!("{}/tools:/usr/bin:/bin", ccr.home.display());
        let carried = [("PATH", path.as_str()), ("ANTHROPIC_API_KEY", key), ("https_proxy", "http://127.0.0.1:9")];
        ccr.env.extend(carried.iter().chain(&[("BANK_PIN", "1234")]).map(|&(name, value)| (name.into(), value.into())));
        ccr.configure("[agent]\nkind = \"command\"\ncommand = [\"agent\"]\n");
        let installed = ccr.ctl(["service", "install"]);
        assert!(installed.contains("sudo loginctl enable-linger"), "{installed}");
        assert_eq!(shell(&ccr, "stat -c %a ~/.config/ccr/service.env"), "600");

        shell(&ccr, "ssh-agent >/dev/null");
        ccr.ctl(["restart"]);
        ccr.ctl(["say", "--wait", "ready"]);
        let seen = shell(&ccr, "cat seen");
        for (name, value) in carried {
            assert!(seen.lines().any(|line| line == format!("{name}={value}")), "{name} in {seen}");
        }
        assert!(seen.contains("SSH_AUTH_SOCK=/tmp/ssh-"), "{seen}");
        assert!(!seen.contains("BANK_PIN") && !seen.contains("NOTIFY_SOCKET"), "{seen}");
    });
}

#[test]
#[ignore = "needs root and systemd"]
fn the_service_takes_over_from_a_ccrd_in_a_terminal() {
    staged(&[USER], "", |ccr| {
        ccr.configure(&script(ECHO));
        let mut terminal = ccr.start();
        ccr.ctl(["say", "--wait", "before"]);
        let agent = idle_pid(&ccr, "main");
        let pid = serve(&ccr);
        assert!(terminal.exits().success() && pid != terminal.pid() && !is_alive(agent));
        assert_eq!(ccr.json(["tasks"])["tasks"][0]["answer"], "got before");
        assert_eq!(ccr.ctl(["say", "--wait", "after"]), "got after\n");
    });
}

#[test]
#[ignore = "needs root and systemd"]
fn the_watchdog_is_fed_and_replaces_a_hung_ccrd() {
    staged(&[USER], "", |ccr| {
        let hung = serve(&ccr);
        let (agent, fed) = (idle_pid(&ccr, "main"), unit(&ccr, "WatchdogTimestampMonotonic"));
        eventually("it is fed again", || (unit(&ccr, "WatchdogTimestampMonotonic") != fed).then_some(()));
        assert!(is_alive(hung));
        signal(hung, Signal::SIGSTOP);
        successor(&ccr, hung);
        assert!(!is_alive(agent));
        assert_eq!(ccr.ctl(["say", "--wait", "awake"]), "got awake\n");
    });
}

#[test]
#[ignore = "needs root and systemd"]
fn systemd_never_gives_up_on_a_killed_ccrd_and_never_loops_on_a_bad_config() {
    staged(&[USER], "", |ccr| {
        let mut pid = serve(&ccr);
        assert_eq!(unit(&ccr, "StartLimitIntervalUSec"), "0");
        signal(pid, Signal::SIGKILL);
        pid = successor(&ccr, pid);

        ccr.configure("[agent]\nkynd = 1\n");
        assert!(ccr.refused(["service", "install"]).contains("ccr.toml:2") && is_alive(pid));
        signal(pid, Signal::SIGKILL);
        // A unit that is going to be restarted is `activating`.
        eventually("the unit has failed", || (unit(&ccr, "ActiveState") == "failed").then_some(()));
        assert_eq!(["ExecMainStatus", "NRestarts"].map(|it| unit(&ccr, it)), ["78", "2"]);
        assert!(unit(&ccr, "StatusText").contains("ccr.toml:2"));
        serve(&ccr);
    });
}
