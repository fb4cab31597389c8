//! Mixed traffic with random faults, against a checker. It mounts a small disk, so it needs a mount namespace.

use crate::{agent, processes};
use ccr_testkit::{
    installation::{Installation, Running, eventually, is_alive},
    whatsapp::{Fault, Phone, Post, Received, WhatsApp},
};
use nix::{
    mount::{MntFlags, MsFlags, mount, umount2},
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::Path,
    thread::sleep,
    time::{Duration, Instant},
};

const SETTINGS: &str = r#"[restart]
backoff = ["200ms", "1s"]
stable_after = "10s"
[whatsapp]
pace = "5ms"
probe_after = "2s"
probe_timeout = "4s"
[audit]
retention = "10m"
"#;
/// The last third of the time has no kill of ccrd, so that a leak would show.
const KILLS_END: f64 = 2.0 / 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Trouble {
    AgentKill,
    BlackHole,
    Conflict,
    FullDisk,
    DaemonKill,
}

struct Soak {
    ccrd: Running,
    ccr: Installation,
    phone: WhatsApp,
    dice: fastrand::Rng,
    /// Each prompt's name, and the id of the message that carried it.
    prompts: Vec<(String, String)>,
    allowed: BTreeSet<String>,
    /// How many of the phone's messages the owner has read.
    read: usize,
    troubles: BTreeMap<Trouble, usize>,
}

pub fn run(ccrd: &Path, length: Duration, seed: u64) {
    let mut ccr = Installation::new(ccrd);
    let (phone, _) = (ccr.whatsapp(), ccr.repository());
    fs::create_dir_all(ccr.state()).unwrap();
    mount(Some("tmpfs"), &ccr.state(), Some("tmpfs"), MsFlags::empty(), Some("size=128m")).expect("a mount namespace");
    ccr.configure(&(agent::toml(true) + SETTINGS));
    let ccrd = ccr.start();
    ccr.pair(&phone);
    let (dice, troubles) = (fastrand::Rng::with_seed(seed), BTreeMap::new());
    let mut soak = Soak { ccrd, ccr, phone, dice, prompts: Vec::new(), allowed: BTreeSet::new(), read: 0, troubles };

    println!(
        "| Minute | Prompts | Private MiB | Descriptors | Database MiB | Pairing MiB | Logs MiB |\n|---|---|---|---|---|---|---|"
    );
    let (start, mut rows) = (Instant::now(), 0);
    while start.elapsed() < length {
        let part = start.elapsed().div_duration_f64(length);
        let kinds = [Trouble::AgentKill, Trouble::BlackHole, Trouble::Conflict, Trouble::FullDisk, Trouble::DaemonKill];
        let trouble = kinds[soak.dice.usize(..if part < KILLS_END { 5 } else { 4 })];
        let before = soak.dice.usize(5..25);
        soak.traffic(before);
        soak.suffer(trouble);
        soak.settle();
        if part * 12.0 >= f64::from(rows) {
            soak.report(start);
            rows += 1;
        }
    }
    soak.report(start);
    soak.check();
    let Soak { ccrd, ccr, .. } = soak;
    assert!(ccrd.stop().success());
    assert_eq!(processes::working_in(&ccr.project), [""; 0], "processes outlived ccrd");
    umount2(&ccr.state(), MntFlags::MNT_DETACH).unwrap();
    println!("The soak is clean.");
}

impl Soak {
    fn traffic(&mut self, messages: usize) {
        for _ in 0..messages {
            let pause = Duration::from_millis(self.dice.u64(..400));
            sleep(pause);
            self.answer_requests();
            match (self.dice.u8(..10), self.prompts.last()) {
                (0, _) => {
                    drop(self.phone.say(["/ccr status", "/ccr logs", "/ccr diff", "a note"][self.dice.usize(..4)]))
                }
                (1, Some((_, id))) => self.phone.repeat(id),
                (kind, _) => {
                    let (name, verb) = (format!("n{}x", self.prompts.len()), if kind < 4 { "push" } else { "job" });
                    let id = self.phone.say(&format!("/ccr say {verb} {name}"));
                    self.prompts.push((name, id));
                }
            }
        }
    }

    /// Each name gets one answer for good, however often it is asked about.
    fn answer_requests(&mut self) {
        let received = self.phone.seen().received;
        for message in &received[std::mem::replace(&mut self.read, received.len())..] {
            let Some((id, name)) = message.text().and_then(request_in) else { continue };
            match self.vote(name) {
                true if self.dice.bool() => self.phone.post(Post::reaction(&message.id, "👍🏽")),
                true => self.phone.say(&format!("/ccr allow {id}")),
                false => self.phone.say(&format!("/ccr deny {id}")),
            };
        }
    }

    fn vote(&mut self, name: &str) -> bool {
        let yes = name.bytes().map(usize::from).sum::<usize>() % 3 != 0;
        self.allowed.extend(yes.then(|| name.to_owned()));
        yes
    }

    fn suffer(&mut self, trouble: Trouble) {
        *self.troubles.entry(trouble).or_default() += 1;
        let agent = self.ccr.session("main")["pid"].as_i64();
        let name = format!("n{}x", self.prompts.len());
        let id = self.phone.say(&format!("/ccr say {} {name}", if self.dice.bool() { "push" } else { "job" }));
        self.prompts.push((name, id));
        sleep(Duration::from_millis(self.dice.u64(..40)));
        match trouble {
            Trouble::AgentKill => drop(agent.map(|pid| kill(Pid::from_raw(pid as i32), Signal::SIGKILL))),
            Trouble::BlackHole => self.phone.inject(Fault::BlackHole),
            Trouble::Conflict => {
                self.phone.inject(Fault::Conflict);
                self.traffic(3);
                self.ccr.ctl(["restart", "--link"]);
            }
            Trouble::FullDisk => {
                let filler = self.ccr.state().join("filler");
                io::copy(&mut io::repeat(0), &mut fs::File::create(&filler).unwrap()).unwrap_err();
                self.traffic(10);
                fs::remove_file(filler).unwrap();
            }
            Trouble::DaemonKill => {
                self.ccrd.child.kill().unwrap();
                self.ccrd.exits();
                self.traffic(2);
                self.ccrd = self.ccr.start();
                eventually("the old agent is gone", || {
                    agent.is_none_or(|pid| !is_alive(pid.unsigned_abs())).then_some(())
                });
            }
        }
        self.traffic(3);
    }

    /// Waits until all is answered and sent, and sees that the link works and one copy of the agent runs.
    fn settle(&mut self) {
        let mut stuck_since = Instant::now();
        eventually("all is settled", || {
            self.answer_requests();
            let status = self.ccr.status();
            let (link, main) = (&status["link"], &status["sessions"][0]);
            if link["state"] != "up" && stuck_since.elapsed() > Duration::from_secs(20) {
                // The backoff is right to grow under so many faults, but the soak has traffic to send.
                self.ccr.ctl(["restart", "--link"]);
                stuck_since = Instant::now();
            }
            let quiet = link["state"] == "up" && link["outbox"] == 0 && self.phone.seen().unacknowledged.is_empty();
            let whole = quiet && status["problems"] == serde_json::json!([]);
            // A yes that came on a full disk was refused, and the owner says it again.
            for open in status["approvals"].as_array().unwrap().iter().filter(|_| whole) {
                let name = open["action"].as_str().unwrap().rsplit(':').next().unwrap();
                let verb = if self.vote(name) { "allow" } else { "deny" };
                self.ccr.try_ctl([verb, open["id"].as_str().unwrap()]);
            }
            (whole && main["state"] == "idle" && main["queued"] == 0).then_some(())
        });
        // Without this a link that had gone deaf would look settled, and fail only at the end.
        let (latest, _) = self.prompts.last().unwrap();
        self.phone.wait_until("word of the latest prompt", &|seen| {
            seen.received.iter().rev().filter_map(Received::text).any(|text| text.contains(latest.as_str()))
        });
        eventually("one copy of each process runs", || {
            let (working, own) = (processes::working_in(&self.ccr.project), processes::own(self.ccrd.pid()));
            (working == ["ccr-bench", "ccrd", "sleep"] && own.len() == 3).then_some(())
        });
    }

    fn report(&self, start: Instant) {
        let size = |path: &Path| -> f64 {
            let files = path.read_dir().unwrap().flatten().filter_map(|file| file.metadata().ok());
            files.filter(fs::Metadata::is_file).map(|file| file.len()).sum::<u64>() as f64 / f64::from(1 << 20)
        };
        let (pid, state) = (self.ccrd.pid(), self.ccr.state());
        println!(
            "| {:.0} | {} | {:.1} | {} | {:.1} | {:.1} | {:.1} |",
            start.elapsed().as_secs_f64() / 60.0,
            self.prompts.len(),
            processes::private(&processes::own(pid)),
            processes::descriptors(pid),
            size(&state),
            size(&state.join("whatsapp")),
            size(&state.join("logs")),
        );
    }

    fn check(&self) {
        let ledger = fs::read_to_string(self.ccr.project.join("ledger")).unwrap();
        let mut counts = BTreeMap::<&str, usize>::new();
        ledger.lines().for_each(|line| *counts.entry(line).or_default() += 1);
        let times = |what: &str, name: &str| counts.get(format!("{what} {name}").as_str()).copied().unwrap_or(0);
        // A resend keeps its id, and the phone shows it once.
        let shown: BTreeMap<_, _> = self.phone.seen().received.into_iter().map(|it| (it.id.clone(), it)).collect();
        let texts: Vec<&str> = shown.values().filter_map(Received::text).collect();
        let (mut done, mut uncertain, mut refused) = (0, 0, 0);
        for (name, _) in &self.prompts {
            let (answer, cut) = (format!("done {name}"), format!("{name}\". "));
            let refusal = format!("{name}\" and did not run it");
            let answers = texts.iter().filter(|text| text.starts_with("[ccr] main:") && text.contains(&answer)).count();
            let reports = texts.iter().filter(|text| text.contains(&cut) && text.contains("is uncertain")).count();
            let refusals = texts.iter().filter(|text| text.contains(&refusal)).count();
            match (times("ran", name), answers, reports, refusals) {
                (1, 1, 0, 0) => done += 1,
                (0 | 1, 0, 1, 0) => uncertain += 1,
                (0, 0, 0, 1) => refused += 1,
                (runs, ..) => {
                    panic!("{name} ran {runs} times, with {answers} answers, {reports} reports and {refusals} refusals")
                }
            }
            assert!(
                times("pushed", name) <= usize::from(self.allowed.contains(name)),
                "{name} was pushed unapproved or twice"
            );
        }
        let pushes = ledger.lines().filter(|line| line.starts_with("pushed")).count();
        println!(
            "\n{} prompts: {done} done, {uncertain} reported uncertain, {refused} refused on a full disk.",
            self.prompts.len()
        );
        println!("{pushes} pushes, each approved. Faults: {:?}", self.troubles);
    }
}

/// The id and the name in a request to push.
fn request_in(text: &str) -> Option<(&str, &str)> {
    let id = text.strip_prefix("[ccr] main wants to push (")?.get(..5)?;
    Some((id, text.split_once("HEAD:")?.1.split(|c: char| !c.is_alphanumeric()).next()?))
}
