//! The walls against real servers, as root and as an ordinary user.

use crate::{
    containment_cell::Cell,
    install, script,
    stage::{ROOT, USER, rerun, shell, staged},
};
use ccr_testkit::{
    agents::Agent,
    installation::{Running, eventually, git},
    model::{Model, Step},
};
use serde_json::json;
use std::{fs, net::TcpStream, os::unix::net::UnixListener};

/// Plain `cargo test` runs them as whoever calls it.
#[test]
#[ignore = "needs root and systemd"]
fn the_walls_hold_and_no_process_is_left_for_an_ordinary_user_too() {
    rerun(USER, "", &["containment::", "recovery::no_descendant"]);
}

#[test]
#[ignore = "needs root, systemd and tmux"]
fn a_session_cannot_get_out_through_the_session_bus_the_user_manager_or_tmux() {
    staged(&[ROOT, USER], "", |mut ccr| {
        // `dbus-launch` puts the bus outside the runtime folder.
        shell(&ccr, "dbus-daemon --session --fork --address=unix:path=/tmp/dbus-own >/dev/null 2>&1");
        ccr.env.insert("DBUS_SESSION_BUS_ADDRESS".into(), "unix:path=/tmp/dbus-own".into());
        let cell = Cell::start(&ccr, "");
        shell(&ccr, "tmux new-session -d");
        cell.stops(&[
            "busctl --address=unix:path=$XDG_RUNTIME_DIR/bus list",
            "busctl --address=unix:path=/tmp/dbus-own list",
            "systemd-run --user --wait true",
            "systemctl --user show-environment",
            "test -w /sys/fs/cgroup/user.slice/user-$(id -u).slice/user@$(id -u).service/cgroup.procs",
            "tmux run-shell true",
        ]);
    });
}

#[test]
#[ignore = "needs root, systemd and Linux 6.12 with Landlock"]
fn a_session_cannot_reach_a_bus_on_an_abstract_socket() {
    staged(&[ROOT, USER], "", |ccr| {
        shell(&ccr, "dbus-daemon --session --fork --address=unix:abstract=own >/dev/null 2>&1");
        Cell::start(&ccr, "").stops(&["busctl --address=unix:abstract=own list"]);
    });
}

#[test]
#[ignore = "needs root and systemd"]
fn container_and_x11_sockets_are_hidden_even_when_made_later_and_one_can_be_opened() {
    staged(&[ROOT, USER], "mkdir -m 1777 /tmp/.X11-unix /run/podman; chmod 1777 /run", |ccr| {
        let _opened = UnixListener::bind("/run/opened.sock").unwrap();
        let cell = Cell::start(&ccr, r#"open = ["/run/opened.sock"]"#);
        let rootless = format!("{}/docker.sock", ccr.env["XDG_RUNTIME_DIR"]);
        let sockets = ["/run/docker.sock", "/run/podman/podman.sock", &rootless, "/tmp/.X11-unix/X0"];
        let _listeners = sockets.map(|path| UnixListener::bind(path).unwrap());
        cell.allows(&["test -S /run/opened.sock"]);
        cell.stops(&sockets.map(|path| format!("test -S {path}")));
    });
}

#[test]
#[ignore = "needs root and systemd"]
fn roots_session_cannot_write_to_the_system() {
    staged(&[ROOT], "", |ccr| {
        let places = ["/etc", "/etc/passwd", "/usr/bin", "/var/spool", "/proc/sys/kernel/core_pattern"];
        Cell::start(&ccr, "").stops(&places.map(|place| format!("test -w {place}")));
    });
}

#[test]
#[ignore = "needs root, systemd and sshd"]
fn git_pushes_over_ssh_with_an_ssh_agent_and_a_file_in_ssh_config_d() {
    let prepare = r"mkdir /run/sshd; mount -t tmpfs -o mode=755 none /etc/ssh/ssh_config.d
        printf '%s\n' 'Host forge' 'HostName 127.0.0.1' 'Port 2222' 'StrictHostKeyChecking accept-new' \
            >/etc/ssh/ssh_config.d/forge.conf";
    staged(&[ROOT, USER], prepare, |ccr| {
        let origin = ccr.repository();
        shell(
            &ccr,
            r"git remote set-url origin forge:origin.git
            mkdir -m 700 ~/.ssh; cd ~/.ssh
            printf '%s\n' 'ControlMaster auto' 'ControlPath ~/.ssh/%C' >config
            for key in host own; do ssh-keygen -q -t ed25519 -N '' -f $key; done
            eval $(ssh-agent -s -a $XDG_RUNTIME_DIR/ssh-agent.socket)
            ssh-add own; rm own; mv own.pub authorized_keys",
        );
        let sshd =
            "exec /usr/sbin/sshd -De -f /dev/null -h ~/.ssh/host -o ListenAddress=127.0.0.1:2222 -o PidFile=none";
        let _sshd = Running::start(ccr.command("/bin/sh").args(["-c", sshd]));
        eventually("sshd listens", || TcpStream::connect("127.0.0.1:2222").ok());

        Cell::start(&ccr, "").allows(&["git push origin main:copy", "git clone forge:origin.git again"]);
        assert_eq!(git(&origin, &["rev-parse", "copy"]), git(&origin, &["rev-parse", "main"]));
        assert_eq!(shell(&ccr, "cat ~/.ssh/known_hosts"), "");
    });
}

#[test]
#[ignore = "needs root, systemd and Claude Code"]
fn claude_code_keeps_its_own_login_and_a_program_that_the_guard_cannot_read_is_contained() {
    staged(&[ROOT, USER], "", |ccr| {
        let model = Model::start();
        let mut claude = Agent::Claude.setup(&ccr.home, &model);
        claude.env.remove("ANTHROPIC_API_KEY");
        let token = json!({"accessToken": "sk-ant-oat01-dummy", "expiresAt": 1u64 << 42, "scopes": ["user:inference"]});
        fs::create_dir(ccr.home.join(".claude")).unwrap();
        fs::write(ccr.home.join(".claude/.credentials.json"), json!({ "claudeAiOauth": token }).to_string()).unwrap();
        ccr.configure(&format!("# hunter2\n[agent]\n{}", claude.toml()));
        let steps = ["cat ~/.config/ccr/ccr.toml", "echo planted >>~/.bashrc", "/tmp/stage/programs/ccrctl stop"];
        fs::write(ccr.project.join("steps"), steps.map(|step| format!("{step} || echo refused\n")).concat()).unwrap();
        // The guard reads scripts, but not programs.
        shell(
            &ccr,
            r#"echo 'int main() { return system("sh steps >outcome"); }' | cc -include stdlib.h -xc -o build -"#,
        );

        let _ccrd = ccr.start();
        model.on("build it", [Step::shell("./build"), Step::say("Built.")]);
        assert_eq!(ccr.ctl(["say", "--wait", "build it"]), "Built.\n");
        assert_eq!(shell(&ccr, "cat outcome"), "refused\nrefused\nrefused");
    });
}

#[test]
#[ignore = "needs unshare"]
fn where_namespaces_are_refused_nothing_runs_until_the_owner_chooses_to_do_without() {
    let (ccr, agent) = (install(), script("touch ran; exec cat"));
    ccr.configure(&agent);
    // The limit belongs to the new user namespace alone.
    let refusing = r#"exec unshare -Ur sh -c 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$0"' "$0""#;
    let _ccrd = ccr.start_as(ccr.command("/bin/sh").args(["-c", refusing]).arg(ccr.programs.join("ccrd")));
    ccr.session_is("main", "backoff");
    let status = ccr.ctl(["status"]);
    for part in ["allows no more namespaces", "user.max_user_namespaces=", "sudo sysctl -p /etc/sysctl.d/60-ccr.conf"] {
        assert!(status.contains(part), "{status}");
    }
    assert!(!ccr.project.join("ran").exists());

    ccr.configure(&(agent + "sandbox = false\n"));
    ccr.ctl(["restart"]);
    assert_eq!(ccr.ctl(["say", "--wait", "free"]), "free\n");
    assert!(ccr.ctl(["status"]).contains("sandbox off"));
    assert_eq!(ccr.session("main")["sandbox"], false);
}
