//! What only ccr does: its start, a tool call's way through the guard, and a message's way through the link.

use crate::{
    agent::{self, HARMLESS, micros_now},
    processes,
    timing::{Samples, heading, millis, row, side_by_side},
};
use ccr_testkit::{
    installation::{Installation, Running, git},
    whatsapp::{Phone, Received, WhatsApp},
};
use serde_json::json;
use std::{io::Write, os::unix::net::UnixDatagram, path::Path, process::Stdio, thread::sleep, time::Duration};

const ROUNDS: usize = 300;

pub fn start(ccrd: &Path) {
    let to_ready = |ccr: &Installation| {
        let socket = ccr.root().join("notify");
        let _ = std::fs::remove_file(&socket);
        let (systemd, mut running) = (UnixDatagram::bind(&socket).unwrap(), None);
        let time = millis(|| {
            running = Some(Running::start(ccr.command("ccrd").args(["--", "cat"]).env("NOTIFY_SOCKET", &socket)));
            systemd.recv(&mut [0; 64]).unwrap();
        });
        running.unwrap().stop();
        time
    };
    let homes: Vec<_> = (0..20).map(|_| Installation::new(ccrd)).collect();
    heading("Start to ready", &["", "Median, ms"]);
    for name in ["First start", "Later start"] {
        row(name, [Samples(homes.iter().map(to_ready).collect()).median()]);
    }
}

pub fn guard(ccrd: &Path, toolgate: &Path) {
    let ccr = Installation::new(ccrd);
    ccr.repository();
    let script = format!("cat > notes.py <<'EOF'\n{}EOF", "print('a line of an ordinary script')\n".repeat(135));
    let hook = |program: &Path, command: &str| {
        let event = json!({
            "session_id": "s", "cwd": ccr.project, "hook_event_name": "PreToolUse", "permission_mode": "default",
            "tool_name": "Bash", "tool_input": {"command": command},
        });
        let mut child = ccr.command(program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        // An empty process may be gone already.
        let _ = child.stdin.take().unwrap().write_all(event.to_string().as_bytes());
        assert!(child.wait_with_output().unwrap().status.success());
    };
    heading("The guard as a hook", &["Median, ms", "An empty process", "ccr-guard", "cc-toolgate"]);
    let programs = [Path::new("/usr/bin/true"), Path::new("ccr-guard"), toolgate];
    for (name, command) in
        [("Harmless", "git status"), ("Risky", "git push --force origin main"), ("5 kB script", &script)]
    {
        let [mut empty, mut ours, mut theirs] = programs.map(|program| move || hook(program, command));
        row(name, side_by_side(ROUNDS, &mut [&mut empty, &mut ours, &mut theirs]));
    }

    ccr.configure(&agent::toml(false));
    let _ccrd = ccr.start();
    let waits = ccr.ctl(["say", "--wait", "calls 2000"]);
    let ours = Samples(waits.split_whitespace().map(|micros| micros.parse::<f64>().unwrap() / 1e3).collect());
    let mut commands = HARMLESS.into_iter().cycle();
    let theirs = Samples::of(ROUNDS, || hook(toolgate, commands.next().unwrap()));
    heading("A passed tool call", &["", "Median, ms", "p99, ms"]);
    row("In a session of ccr, audit included", [ours.median(), ours.quantile(0.99)]);
    row("Running cc-toolgate", [theirs.median(), theirs.quantile(0.99)]);
}

fn arrival(message: &Received) -> u64 {
    micros_now() - message.at.elapsed().as_micros() as u64
}

fn stamps(phone: &WhatsApp, word: &str) -> Vec<u64> {
    let answer = phone.expect_text(&format!("main: {word} "));
    answer.text().unwrap().split(' ').filter_map(|stamp| stamp.parse().ok()).collect()
}

/// The phone's own encryption, on the same cores, is part of each figure.
pub fn link(ccrd: &Path) {
    let mut ccr = Installation::new(ccrd);
    let (phone, _) = (ccr.whatsapp(), ccr.repository());
    git(&ccr.project, &["switch", "--quiet", "--create", "fix"]);
    std::fs::write(ccr.project.join("README.md"), "# The shop\n").unwrap();
    git(&ccr.project, &["commit", "--quiet", "--all", "--message", "Name the shop"]);
    ccr.configure(&(agent::toml(false) + "[whatsapp]\npace = \"1ms\"\n"));
    let first = ccr.start();
    ccr.pair(&phone);
    first.stop();
    let ccrd = ccr.start();
    ccr.link_is("up");

    sleep(Duration::from_secs(15));
    let own = processes::own(ccrd.pid());
    let (sleeps, cpu) = (processes::sleeps(&own), processes::cpu_millis(&own));
    sleep(Duration::from_mins(1));
    heading("Idle, with the link up and the dashboard on", &["", "ccr"]);
    row("PSS, MiB", [processes::pss(&own)]);
    row("Private, MiB", [processes::private(&own)]);
    row("Wake-ups of any thread in a minute", [processes::sleeps(&own).saturating_sub(sleeps) as f64]);
    row("CPU in a minute, ms", [processes::cpu_millis(&own) - cpu]);

    let mut legs = [(); 3].map(|()| Samples::default());
    let mut note = |leg: usize, from: u64, to: u64| legs[leg].0.push((to - from) as f64 / 1e3);
    let say = |text: &str| {
        sleep(Duration::from_millis(30));
        (micros_now(), phone.say(text)).0
    };
    for _ in 0..ROUNDS {
        let sent = say("/ccr say stamp");
        note(0, sent, stamps(&phone, "stamp")[0]);
        say("/ccr say risk");
        let prompt = phone.expect_text("wants to push (");
        let allowed = say(&format!("/ccr allow {}", &prompt.text().unwrap().split_once('(').unwrap().1[..5]));
        let [asked, released] = stamps(&phone, "risk")[..] else { panic!("the agent gives two stamps") };
        note(1, asked, arrival(&prompt));
        note(2, allowed, released);
    }
    heading("Through WhatsApp, with durable writes", &["", "Median, ms", "p99, ms"]);
    for (name, leg) in ["Message in to agent", "Risk to prompt out", "Answer to tool released"].into_iter().zip(legs) {
        row(name, [leg.median(), leg.quantile(0.99)]);
    }
}
