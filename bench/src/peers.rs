//! ccr beside the other supervisors, each with the same child. It needs a `systemd --user` of its own.

use crate::{
    processes,
    timing::{Samples, heading, millis, row, run, side_by_side},
};
use ccr_testkit::installation::{Installation, Running, eventually};
use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    os::unix::fs::{FileExt, PermissionsExt},
    path::{Path, PathBuf},
    process::Command,
    thread::sleep,
    time::Duration,
};

const FLOOD_LINES: usize = 2_500_000;
const FLOOD_MEGABYTES: f64 = 250.0;
/// The first two or three are slow for every peer, while the kernel finds memory for the files.
const FLOODS: usize = 8;
const END: &str = "the flood has ended";

/// Prints a few lines, or the flood when the file `flood` is beside it, and then waits.
const CHILD: &str = r#"#!/bin/sh
cd "$(dirname "$0")"
if [ -e flood ]; then
    until [ -e go ]; do sleep 0.005; done
    cat flood; echo "the flood has ended"
else
    seq 30
fi
exec sleep 1d
"#;

struct Peer {
    place: Installation,
    status: Command,
    restart: Command,
    logs: Command,
    /// Where the end of the child's output lands, for those that write to a file.
    log_file: Option<PathBuf>,
    pids: Vec<u64>,
    _running: Option<Running>,
}

fn command(place: &Installation, program: impl AsRef<Path>, args: &[&str]) -> Command {
    let mut command = place.command(program);
    command.args(args);
    command
}

fn with_child(ccrd: &Path) -> (Installation, String) {
    let place = Installation::new(ccrd);
    let child = place.project.join("child");
    fs::write(&child, CHILD).unwrap();
    fs::set_permissions(&child, fs::Permissions::from_mode(0o755)).unwrap();
    (place, child.display().to_string())
}

fn ccr(ccrd: &Path) -> Peer {
    let (place, child) = with_child(ccrd);
    let running = place.start_as(place.command("ccrd").args(["--", &child]));
    place.session_is("main", "idle");
    let ctl = |args: &[&str]| command(&place, "ccrctl", args);
    let (status, restart, logs) = (ctl(&["status"]), ctl(&["restart"]), ctl(&["logs", "main", "-n", "20"]));
    let log_file = Some(place.state().join("logs/session-main.log"));
    Peer { status, restart, logs, log_file, pids: processes::own(running.pid()), _running: Some(running), place }
}

fn systemd(ccrd: &Path) -> Peer {
    let (place, child) = with_child(ccrd);
    let real = |program: &str, args: &[&str]| {
        let mut command = Command::new(program);
        command.arg("--user").args(args);
        command
    };
    run(&mut real("systemd-run", &["--unit=child", &child]));
    let pids = run(Command::new("pidof").args(["systemd", "systemd-journald"]));
    Peer {
        status: real("systemctl", &["status", "child"]),
        restart: real("systemctl", &["restart", "child"]),
        logs: real("journalctl", &["--unit=child", "-n", "20"]),
        log_file: None,
        pids: pids.split_whitespace().map(|pid| pid.parse().unwrap()).collect(),
        _running: None,
        place,
    }
}

fn s6(ccrd: &Path) -> Peer {
    let (place, child) = with_child(ccrd);
    let (scan, log) = (place.home.join("scan"), place.home.join("log"));
    fs::create_dir_all(scan.join("child/log")).unwrap();
    for (file, line) in [("child/run", child), ("child/log/run", format!("s6-log -b T n5 s50000000 {}", log.display()))]
    {
        fs::write(scan.join(file), format!("#!/bin/sh\nexec {line}\n")).unwrap();
        fs::set_permissions(scan.join(file), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let running = Running::start(place.command("/usr/bin/s6-svscan").arg(&scan));
    let (service, current) = (scan.join("child").display().to_string(), log.join("current"));
    eventually("s6 logs", || fs::metadata(&current).ok().filter(|file| file.len() > 0));
    let pids = run(Command::new("pidof").args(["s6-svscan", "s6-supervise", "s6-log"]));
    Peer {
        status: command(&place, "/usr/bin/s6-svstat", &[&service]),
        restart: command(&place, "/usr/bin/s6-svc", &["-wr", "-r", &service]),
        logs: command(&place, "/usr/bin/tail", &["-n", "20", current.to_str().unwrap()]),
        log_file: Some(current),
        pids: pids.split_whitespace().map(|pid| pid.parse().unwrap()).collect(),
        _running: Some(running),
        place,
    }
}

fn supervisord(ccrd: &Path, tools: &Path) -> Peer {
    let (mut place, child) = with_child(ccrd);
    place.env.insert("PYTHONPATH".into(), tools.join("python").display().to_string());
    let (socket, log) = (place.home.join("socket"), place.home.join("child.log"));
    let config = format!(
        "[supervisord]\nnodaemon=true\n[unix_http_server]\nfile={0}\n[supervisorctl]\nserverurl=unix://{0}\n\
         [rpcinterface:supervisor]\nsupervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface\n\
         [program:child]\ncommand={child}\nstartsecs=0\nstdout_logfile={1}\nstdout_logfile_backups=4\n",
        socket.display(),
        log.display()
    );
    fs::write(place.project.join("supervisord.conf"), config).unwrap();
    let python = |module, args: &[&str]| {
        command(&place, "/usr/bin/python3", &[&["-m", module, "-c", "supervisord.conf"], args].concat())
    };
    let running = Running::start(&mut python("supervisor.supervisord", &[]));
    running.prints("RUNNING");
    let ctl = |args: &[&str]| python("supervisor.supervisorctl", args);
    let (status, restart, logs) = (ctl(&["status"]), ctl(&["restart", "child"]), ctl(&["tail", "-2000", "child"]));
    Peer { status, restart, logs, log_file: Some(log), pids: vec![running.pid()], _running: Some(running), place }
}

fn pm2(ccrd: &Path, tools: &Path) -> Peer {
    let (place, child) = with_child(ccrd);
    let pm2 = |args: &[&str]| command(&place, tools.join("node_modules/.bin/pm2"), args);
    run(&mut pm2(&["start", &child, "--name", "child", "--interpreter", "none"]));
    let pid = fs::read_to_string(place.home.join(".pm2/pm2.pid")).unwrap().trim().parse().unwrap();
    Peer {
        status: pm2(&["status"]),
        restart: pm2(&["restart", "child"]),
        logs: pm2(&["logs", "child", "--lines", "20", "--nostream"]),
        log_file: Some(place.home.join(".pm2/logs/child-out.log")),
        pids: vec![pid],
        _running: None,
        place,
    }
}

fn timed(peers: &mut [Peer], rounds: usize, pick: fn(&mut Peer) -> &mut Command) -> Vec<f64> {
    let mut work: Vec<_> = peers.iter_mut().map(pick).map(|command| move || drop(run(command))).collect();
    side_by_side(rounds, &mut work.iter_mut().map(|work| work as &mut dyn FnMut()).collect::<Vec<_>>())
}

/// From the word go until the last line is in the log. journald drops most of a flood, so systemd has no figure.
fn capture(peer: &mut Peer, flood: &Path) -> f64 {
    let Some(log) = peer.log_file.clone() else { return f64::NAN };
    let ends_with = |words: &str| {
        let (mut end, file) = ([0; 64], File::open(&log).ok()?);
        let read = file.read_at(&mut end, file.metadata().ok()?.len().saturating_sub(64)).ok()?;
        Some(String::from_utf8_lossy(&end[..read]).contains(words))
    };
    let (go, link) = (peer.place.project.join("go"), peer.place.project.join("flood"));
    let mut rates = Samples::default();
    fs::hard_link(flood, &link).unwrap();
    for _ in 0..FLOODS {
        run(&mut peer.restart);
        run(&mut Command::new("sync"));
        rates.0.push(
            FLOOD_MEGABYTES * 1e3
                / millis(|| {
                    fs::write(&go, "").unwrap();
                    for wanted in [false, true] {
                        while ends_with(END) != Some(wanted) {
                            sleep(Duration::from_millis(2));
                        }
                    }
                }),
        );
        fs::remove_file(&go).unwrap();
    }
    fs::remove_file(link).unwrap();
    rates.median()
}

pub fn compare(ccrd: &Path, tools: &Path) {
    let mut peers = [ccr(ccrd), systemd(ccrd), s6(ccrd), supervisord(ccrd, tools), pm2(ccrd, tools)];
    heading("Supervising one child", &["", "ccr", "systemd", "s6", "supervisord", "pm2"]);
    sleep(Duration::from_secs(15));
    row("Idle PSS, MiB", peers.iter().map(|peer| processes::pss(&peer.pids)));
    row("Status, ms", timed(&mut peers, 40, |peer| &mut peer.status));
    // systemd gives up on a unit after five starts in ten seconds, and s6's restart of a second paces the rounds.
    let restarts = (0..15).map(|_| {
        run(Command::new("systemctl").args(["--user", "reset-failed", "child"]));
        timed(&mut peers, 1, |peer| &mut peer.restart)
    });
    let restarts: Vec<_> = restarts.collect();
    row(
        "Restart, ms",
        (0..peers.len()).map(|peer| Samples(restarts.iter().map(|round| round[peer]).collect()).median()),
    );

    let flood = peers[0].place.root().join("flood");
    let mut writer = BufWriter::new(File::create(&flood).unwrap());
    (0..FLOOD_LINES).for_each(|number| writeln!(writer, "{number:>9} {:x<89}", "compiling ").unwrap());
    writer.flush().unwrap();
    row("Log capture, MB/s", peers.iter_mut().map(|peer| capture(peer, &flood)));
    row("Last 20 lines after 2 GB, ms", timed(&mut peers, 40, |peer| &mut peer.logs));

    let ccr = &peers[0].place;
    let kept = ccr.ctl(["logs", "main", "-n", "100001"]);
    let numbers = kept.lines().filter_map(|line| line.split_whitespace().nth(2)?.parse::<usize>().ok());
    assert!(numbers.eq(FLOOD_LINES - 100_000..FLOOD_LINES), "lines of the flood are missing");
    let daemon = ccr.status()["pid"].as_u64().unwrap();
    println!("\nAfter the floods ccr holds {:.1} MiB private.", processes::private(&processes::own(daemon)));
}
