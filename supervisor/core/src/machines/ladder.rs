//! The restart ladder: keeps one process running for as long as the owner wants it.

use crate::Time;
use ccr_config::RestartSettings;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wish {
    #[default]
    Running,
    Parked,
    Stopped,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Process {
    #[default]
    Absent,
    Launching,
    Running {
        since: Time,
    },
    /// `fault` is set when ccr ends it for misbehaving, which counts as a crash.
    Stopping {
        kill_at: Option<Time>,
        fault: Option<String>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ladder {
    pub wish: Wish,
    /// Crashes since it was last steady.
    pub step: usize,
    pub next_attempt: Option<Time>,
    pub restarts: u32,
    /// The owner has heard of a crash, and not yet of the recovery.
    pub reported: bool,
    /// The owner cut a wait short, and so hears if that attempt fails.
    #[serde(skip)]
    watched: bool,
    #[serde(skip)]
    pub process: Process,
    /// The supervisor is exiting, which leaves the owner's wish as it is.
    #[serde(skip)]
    exiting: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Wished(Wish),
    RestartAsked,
    /// The supervisor itself needs a new process. That forgives no crash and cuts no wait short.
    RenewalNeeded,
    Spawned,
    Misbehaved {
        cause: String,
        frozen: bool,
    },
    Ended {
        cause: String,
    },
    ClockJumped,
    SupervisorExiting,
    Ticked,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Launch,
    Terminate,
    Kill,
    /// `news` is true once in each run of crashes, and when an attempt that the owner asked for fails.
    ReportCrash {
        cause: String,
        retry_at: Time,
        news: bool,
    },
    ReportRecovery,
}

impl Ladder {
    pub fn handle(&mut self, now: Time, event: Event, settings: &RestartSettings) -> Vec<Step> {
        let mut steps = Vec::new();
        let alive = matches!(self.process, Process::Launching | Process::Running { .. });
        let stopping = |fault| Process::Stopping { kill_at: Some(now + settings.stop_grace), fault };
        match event {
            Event::Wished(wish) => {
                self.wish = wish;
                self.watched |= self.next_attempt.take().is_some();
                if wish != Wish::Running {
                    self.forgive();
                    self.reported = false;
                }
            }
            Event::RestartAsked | Event::RenewalNeeded => {
                if event == Event::RestartAsked {
                    self.wish = Wish::Running;
                    self.forgive();
                }
                if alive {
                    self.process = stopping(None);
                    steps.push(Step::Terminate);
                }
            }
            Event::Spawned if self.process == Process::Launching => self.process = Process::Running { since: now },
            Event::Misbehaved { cause, frozen: true } if alive => {
                self.process = Process::Stopping { kill_at: Some(now), fault: Some(cause) };
            }
            Event::Misbehaved { cause, .. } if alive => {
                self.process = stopping(Some(cause));
                steps.push(Step::Terminate);
            }
            Event::Ended { cause } => match std::mem::take(&mut self.process) {
                Process::Absent | Process::Stopping { fault: None, .. } => {}
                Process::Stopping { fault: Some(cause), .. } => steps.push(self.crash(now, cause, settings)),
                Process::Launching | Process::Running { .. } => steps.push(self.crash(now, cause, settings)),
            },
            Event::ClockJumped => {
                let longest = settings.backoff.iter().max().copied().unwrap_or_default();
                self.next_attempt = self.next_attempt.map(|at| at.min(now + longest));
                match &mut self.process {
                    Process::Stopping { kill_at: Some(at), .. } => *at = now + settings.stop_grace,
                    Process::Running { since } => *since = now.min(*since),
                    Process::Absent | Process::Launching | Process::Stopping { .. } => {}
                }
            }
            Event::SupervisorExiting => self.exiting = true,
            Event::Spawned | Event::Misbehaved { .. } | Event::Ticked => {}
        }

        let wanted = self.wish == Wish::Running && !self.exiting;
        let due = self.deadline(settings).is_some_and(|at| at <= now);
        match &mut self.process {
            Process::Absent if wanted && due => {
                self.next_attempt = None;
                self.process = Process::Launching;
                steps.push(Step::Launch);
            }
            Process::Launching | Process::Running { .. } if !wanted => {
                self.process = stopping(None);
                steps.push(Step::Terminate);
            }
            Process::Running { .. } if due => {
                self.forgive();
                self.reported = false;
                steps.push(Step::ReportRecovery);
            }
            Process::Stopping { kill_at, .. } if due => {
                *kill_at = None;
                steps.push(Step::Kill);
            }
            Process::Absent | Process::Launching | Process::Running { .. } | Process::Stopping { .. } => {}
        }
        steps
    }

    pub fn deadline(&self, settings: &RestartSettings) -> Option<Time> {
        match self.process {
            Process::Absent => {
                (self.wish == Wish::Running && !self.exiting).then(|| self.next_attempt.unwrap_or_default())
            }
            Process::Launching => None,
            Process::Running { since } => self.reported.then(|| since + settings.stable_after),
            Process::Stopping { kill_at, .. } => kill_at,
        }
    }

    /// Whether it has arrived where the last request sent it, or failed to.
    pub fn is_settled(&self) -> bool {
        matches!(self.process, Process::Absent | Process::Running { .. })
    }

    fn forgive(&mut self) {
        (self.step, self.next_attempt, self.watched) = (0, None, false);
        if let Process::Stopping { fault, .. } = &mut self.process {
            *fault = None;
        }
    }

    fn crash(&mut self, now: Time, cause: String, settings: &RestartSettings) -> Step {
        let wait = settings.backoff.get(self.step).or(settings.backoff.last()).copied().unwrap_or_default();
        self.step += 1;
        self.restarts += 1;
        self.next_attempt = Some(now + wait);
        self.reported = true;
        Step::ReportCrash { cause, retry_at: now + wait, news: std::mem::take(&mut self.watched) || self.step == 1 }
    }
}
