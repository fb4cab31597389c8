//! Mixed traffic with random faults, against a checker. It mounts a small disk, so it needs a mount namespace.

mod account;
mod footprint;

use crate::{agent, processes, timing::heading};
use account::Account;
use ccr_testkit::{
    installation::{Installation, Running, eventually, is_alive},
    whatsapp::{Fault, Phone, Post, WhatsApp},
};
use footprint::Footprint;
use nix::{
    mount::{MntFlags, MsFlags, mount, umount2},
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use std::{
    collections::BTreeMap,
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
/// The second half has no kill of ccrd, so that a leak would show.
const KILLS_END: f64 = 0.5;
const READINGS: usize = 12;
/// Until then the bounded tables are still filling. The last quarter of a run this long must be flat.
const LEVELS_OFF: Duration = Duration::from_hours(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Trouble {
    AgentKill,
    BlackHole,
    Conflict,
    BrokenSession,
    FullDisk,
    DaemonKill,
}

const TROUBLES: [Trouble; 6] = {
    use Trouble::*;
    [AgentKill, BlackHole, Conflict, BrokenSession, FullDisk, DaemonKill]
};

struct Soak {
    ccrd: Running,
    ccr: Installation,
    phone: WhatsApp,
    dice: fastrand::Rng,
    account: Account,
    /// The id of the message that carried the latest prompt.
    latest: Option<String>,
    /// How many of the phone's messages the owner has read.
    read: usize,
    troubles: Vec<Trouble>,
    kills: bool,
}

pub fn run(ccrd: &Path, length: Duration, seed: u64) {
    let mut ccr = Installation::new(ccrd);
    let (phone, _) = (ccr.whatsapp(), ccr.repository());
    fs::create_dir_all(ccr.state()).unwrap();
    mount(Some("tmpfs"), &ccr.state(), Some("tmpfs"), MsFlags::empty(), Some("size=128m")).expect("a mount namespace");
    ccr.configure(&(agent::toml(true) + SETTINGS));
    let ccrd = ccr.start();
    ccr.pair(&phone);
    let (dice, account) = (fastrand::Rng::with_seed(seed), Account::default());
    let mut soak = Soak { ccrd, ccr, phone, dice, account, latest: None, read: 0, troubles: Vec::new(), kills: true };

    heading("The soak", &[&["Minute", "Prompts"][..], &footprint::HEADINGS].concat());
    let (start, mut readings) = (Instant::now(), Vec::new());
    while readings.len() <= READINGS {
        let part = start.elapsed().div_duration_f64(length);
        soak.kills = part < KILLS_END;
        let before = soak.dice.usize(5..25);
        soak.traffic(before);
        soak.suffer();
        soak.settle();
        if part * READINGS as f64 >= readings.len() as f64 {
            readings.push(soak.take_reading(start));
        }
    }
    soak.check();
    if length >= LEVELS_OFF {
        readings[READINGS].assert_flat_since(&readings[READINGS * 3 / 4]);
    }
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
            self.read_phone();
            match (self.dice.u8(..10), &self.latest) {
                (0, _) => {
                    drop(self.phone.say(["/ccr status", "/ccr logs", "/ccr diff", "a note"][self.dice.usize(..4)]))
                }
                (1, Some(id)) => self.phone.repeat(id),
                (kind, _) => self.prompt(if kind < 4 { "push" } else { "job" }),
            }
        }
    }

    fn prompt(&mut self, verb: &str) {
        self.latest = Some(self.phone.say(&format!("/ccr say {verb} {}", self.account.open())));
    }

    fn read_phone(&mut self) {
        for message in self.phone.record().look(|seen| seen.received[self.read..].to_vec()) {
            self.read += 1;
            self.account.read(&message);
            let Some((id, name)) = message.text().and_then(request_in) else { continue };
            match self.account.vote(name) {
                true if self.dice.bool() => self.phone.post(Post::reaction(&message.id, "👍🏽")),
                true => self.phone.say(&format!("/ccr allow {id}")),
                false => self.phone.say(&format!("/ccr deny {id}")),
            };
        }
    }

    fn suffer(&mut self) {
        let filler = self.ccr.state().join("filler");
        let possible = |trouble: &Trouble| match trouble {
            Trouble::FullDisk => !filler.exists(),
            Trouble::DaemonKill => self.kills,
            _ => true,
        };
        let trouble = self.dice.choice(TROUBLES.into_iter().filter(possible).collect::<Vec<_>>()).unwrap();
        self.troubles.push(trouble);
        let agent = self.ccr.session("main")["pid"].as_i64();
        let verb = if self.dice.bool() { "push" } else { "job" };
        self.prompt(verb);
        sleep(Duration::from_millis(self.dice.u64(..40)));
        match trouble {
            Trouble::AgentKill => drop(agent.map(|pid| kill(Pid::from_raw(pid as i32), Signal::SIGKILL))),
            Trouble::BlackHole => self.phone.inject(Fault::BlackHole),
            Trouble::Conflict => {
                self.phone.inject(Fault::Conflict);
                self.traffic(3);
                self.ccr.ctl(["restart", "--link"]);
            }
            Trouble::BrokenSession => {
                self.phone.inject(if self.dice.bool() { Fault::LostSession } else { Fault::UndecryptableOnce });
            }
            Trouble::FullDisk => {
                io::copy(&mut io::repeat(0), &mut fs::File::create(&filler).unwrap()).unwrap_err();
                self.traffic(5);
                if self.dice.bool() {
                    self.suffer()
                } else {
                    self.traffic(5)
                }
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
        let latest = &self.troubles[self.troubles.len().saturating_sub(3)..];
        eventually(&format!("all is settled after {latest:?}, with {:?} open", self.account.unanswered()), || {
            self.read_phone();
            let status = self.ccr.status();
            let (link, main) = (&status["link"], &status["sessions"][0]);
            if link["state"] != "up" && stuck_since.elapsed() > Duration::from_secs(20) {
                // The backoff is right to grow under so many faults, but the soak has traffic to send.
                self.ccr.ctl(["restart", "--link"]);
                stuck_since = Instant::now();
            }
            let quiet = link["state"] == "up"
                && link["outbox"] == 0
                && self.phone.record().look(|seen| seen.unacknowledged.is_empty());
            let whole = quiet && status["problems"] == serde_json::json!([]);
            // A yes that came on a full disk was refused, and the owner says it again.
            for open in status["approvals"].as_array().unwrap().iter().filter(|_| whole) {
                let name = open["action"].as_str().unwrap().rsplit(':').next().unwrap();
                let verb = if self.account.vote(name) { "allow" } else { "deny" };
                self.ccr.try_ctl([verb, open["id"].as_str().unwrap()]);
            }
            let idle = main["state"] == "idle" && main["queued"] == 0;
            (whole && idle && self.account.unanswered().is_empty()).then_some(())
        });
        eventually("one copy of each process runs", || {
            let (working, own) = (processes::working_in(&self.ccr.project), processes::own(self.ccrd.pid()));
            (working == ["ccr-bench", "ccrd", "sleep"] && own.len() == 3).then_some(())
        });
    }

    fn take_reading(&self, start: Instant) -> Footprint {
        // The pairing's log is emptied half a second after the last message.
        sleep(Duration::from_secs(1));
        let footprint = Footprint::of(self.ccrd.pid(), &self.ccr.state());
        println!("| {:.0} | {} | {footprint} |", start.elapsed().as_secs_f64() / 60.0, self.account.prompts());
        footprint
    }

    fn check(&self) {
        let ledger = fs::read_to_string(self.ccr.project.join("ledger")).unwrap();
        let (outcomes, mut faults) = (self.account.check(&ledger), BTreeMap::<_, usize>::new());
        self.troubles.iter().for_each(|trouble| *faults.entry(trouble).or_default() += 1);
        let pushes = ledger.lines().filter(|line| line.starts_with("pushed")).count();
        let (by_phone, by_ccr) = self.phone.record().look(|seen| (seen.retries_by_phone, seen.retries_by_ccr));
        println!("\n{} prompts: {outcomes:?}. {pushes} pushes, each approved.", self.account.prompts());
        println!("Faults: {faults:?}. Asked for again: {by_phone} messages by the phone, {by_ccr} by ccr.");
    }
}

/// The id and the name in a request to push.
fn request_in(text: &str) -> Option<(&str, &str)> {
    let id = text.strip_prefix("[ccr] main wants to push (")?.get(..5)?;
    Some((id, text.split_once("HEAD:")?.1.split(|c: char| !c.is_alphanumeric()).next()?))
}
