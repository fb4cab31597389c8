//! The link watchdog: tells a dead connection from a quiet one, for either transport.

use crate::{LinkState, Pairing, Time, dice::Dice, notice::Notice, table::Slot, wording::closure as explain};
use ccr_channel::{Closure, Opening};
use ccr_config::{Phone, TransportKind, WhatsAppSettings};
use serde::{Deserialize, Serialize};
use std::time::Duration;

const PAIRING_LIMIT: Duration = Duration::from_mins(5);
/// A new device fetches its contacts and settings before it counts as connected.
const FIRST_SYNC: Duration = Duration::from_mins(3);
const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_mins(2);
const STEADY_AFTER: Duration = Duration::from_mins(1);
const FIRST_CONFLICT_WAIT: Duration = Duration::from_mins(1);
const LONGEST_CONFLICT_WAIT: Duration = Duration::from_hours(1);
/// A rival elsewhere has a backoff too, so a minute of peace proves little.
const PEACE_AFTER: Duration = Duration::from_mins(10);
/// Long enough to wait out a hung ccrd and end it.
const HUNT_LIMIT: Duration = Duration::from_mins(2);
const ALERT_AFTER: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, Default, PartialEq)]
enum Phase {
    /// Off, unpaired or halted.
    #[default]
    Resting,
    Pairing {
        until: Time,
        opening: Opening,
    },
    Connecting {
        until: Time,
    },
    Up {
        heard: Time,
    },
    Probing {
        since: Time,
    },
    Backoff {
        until: Time,
    },
    /// Looking for the rival on this machine.
    Hunting {
        until: Time,
    },
    Conflict {
        until: Time,
    },
}

/// What survives a restart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub number: Option<Phone>,
    /// Why only the owner can make it connect again.
    pub halted: Option<String>,
    /// Every command sent before this has been seen.
    pub caught_up: Option<Time>,
}

#[derive(Debug, Default)]
pub struct Link {
    pub(crate) memory: Slot<Memory>,
    phase: Phase,
    paired: bool,
    /// Someone waits to hear that pairing has worked.
    newly_paired: bool,
    failures: u32,
    conflicts: u32,
    /// When the trouble began. Only a steady connection ends it.
    troubled_since: Option<Time>,
    alerted: bool,
    pub since: Time,
    pub reconnects: u32,
    problem: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Started {
        paired: bool,
    },
    RestartAsked {
        paired: bool,
    },
    PairingAsked(Opening),
    Forgotten,
    Paired,
    Connected(Phone),
    /// Inbound traffic arrived at this time.
    Heard(Time),
    Closed(Closure),
    Hunted {
        evicted: bool,
    },
    ClockJumped,
    Ticked,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Open(Opening),
    Close,
    Probe,
    Hunt,
    Alert(Notice),
    Announce(Pairing),
}

/// One event's surroundings and results.
struct Turn<'a> {
    now: Time,
    settings: &'a WhatsAppSettings,
    dice: &'a mut Dice,
    steps: Vec<Step>,
}

impl Link {
    pub fn handle(&mut self, now: Time, event: Event, settings: &WhatsAppSettings, dice: &mut Dice) -> Vec<Step> {
        let turn = &mut Turn { now, settings, dice, steps: Vec::new() };
        match event {
            Event::Started { paired } => {
                (self.paired, self.since) = (paired, now);
                self.resume(turn);
            }
            Event::RestartAsked { paired } => {
                self.close(turn);
                (self.paired, self.failures, self.conflicts, self.memory.halted) = (paired, 0, 0, None);
                self.start_afresh();
                self.resume(turn);
            }
            Event::PairingAsked(opening) => {
                self.close(turn);
                self.start_afresh();
                self.phase = Phase::Pairing { until: now + PAIRING_LIMIT, opening: opening.clone() };
                turn.steps.push(Step::Open(opening));
            }
            Event::Forgotten => {
                self.close(turn);
                *self.memory = Memory::default();
                *self = Self { memory: std::mem::take(&mut self.memory), since: now, ..Self::default() };
            }
            Event::Paired => {
                (self.paired, self.newly_paired) = (true, true);
                *self.memory = Memory { caught_up: Some(now), ..Memory::default() };
                self.phase = Phase::Connecting { until: now + settings.connect_timeout + FIRST_SYNC };
            }
            Event::Connected(number) if self.is_open() && !self.is_up() => {
                if std::mem::take(&mut self.newly_paired) || self.is_pairing() {
                    turn.steps.push(Step::Announce(Pairing::Paired { number: number.clone() }));
                }
                (self.memory.number, self.memory.halted, self.paired) = (Some(number), None, true);
                (self.phase, self.since, self.problem) = (Phase::Up { heard: now }, now, None);
            }
            Event::Heard(at) => match self.phase {
                Phase::Up { heard } => self.phase = Phase::Up { heard: heard.max(at) },
                Phase::Probing { since } if at >= since => self.phase = Phase::Up { heard: at },
                _ => {}
            },
            Event::Closed(closure) if self.is_open() => self.closed(closure, turn),
            Event::Hunted { evicted } if matches!(self.phase, Phase::Hunting { .. }) => self.hunted(evicted, turn),
            Event::ClockJumped => match &mut self.phase {
                Phase::Up { .. } | Phase::Probing { .. } => self.probe(turn),
                Phase::Backoff { until } => *until = now,
                Phase::Connecting { until } => *until = now + settings.connect_timeout,
                Phase::Conflict { until } => *until = (*until).min(now + LONGEST_CONFLICT_WAIT),
                Phase::Pairing { until, .. } => *until = (*until).min(now + PAIRING_LIMIT),
                Phase::Hunting { until } => *until = now + HUNT_LIMIT,
                Phase::Resting => {}
            },
            Event::Ticked => self.tick(turn),
            Event::Connected(_) | Event::Closed(_) | Event::Hunted { .. } => {}
        }
        std::mem::take(&mut turn.steps)
    }

    fn tick(&mut self, turn: &mut Turn<'_>) {
        let now = turn.now;
        let due = |at: Option<Time>| at.is_some_and(|at| at <= now);
        if due(self.phase_deadline(turn.settings)) {
            match self.phase {
                Phase::Up { .. } => self.probe(turn),
                Phase::Probing { .. } => self.closed(Closure::Failed("it stopped answering".to_owned()), turn),
                Phase::Connecting { .. } => self.closed(Closure::Failed("connecting took too long".to_owned()), turn),
                Phase::Pairing { .. } => self.give_up_pairing("No phone took it within five minutes.".to_owned(), turn),
                Phase::Backoff { .. } | Phase::Conflict { .. } => {
                    self.reconnects += 1;
                    self.resume(turn);
                }
                Phase::Hunting { .. } => self.hunted(false, turn),
                Phase::Resting => {}
            }
        }
        if due(self.steady_at()) {
            (self.failures, self.conflicts) = (0, 0);
            if let (Some(began), true) = (self.troubled_since.take(), std::mem::take(&mut self.alerted)) {
                turn.steps.push(Step::Alert(Notice::LinkBack { away: self.since.since(began) }));
            }
        }
        if due(self.alert_at()) {
            self.alert(turn);
        }
    }

    /// Forgets the trouble so far, unless the owner has heard of it and waits to hear that it is over.
    fn start_afresh(&mut self) {
        self.problem = None;
        self.troubled_since = self.troubled_since.filter(|_| self.alerted);
    }

    fn resume(&mut self, turn: &mut Turn<'_>) {
        self.phase = Phase::Resting;
        if turn.settings.transport != TransportKind::Off && self.paired && self.memory.halted.is_none() {
            self.phase = Phase::Connecting { until: turn.now + turn.settings.connect_timeout };
            turn.steps.push(Step::Open(Opening::Resume { since: self.memory.caught_up.map(Time::seconds) }));
        }
    }

    fn probe(&mut self, turn: &mut Turn<'_>) {
        self.phase = Phase::Probing { since: turn.now };
        turn.steps.push(Step::Probe);
    }

    fn close(&mut self, turn: &mut Turn<'_>) {
        if self.is_up() {
            self.since = turn.now;
        }
        if self.is_open() {
            turn.steps.push(Step::Close);
        }
        self.phase = Phase::Resting;
    }

    fn closed(&mut self, closure: Closure, turn: &mut Turn<'_>) {
        if let Phase::Pairing { opening, .. } = &self.phase {
            return match closure {
                Closure::PairingExpired => turn.steps.extend([Step::Close, Step::Open(opening.clone())]),
                other => self.give_up_pairing(explain(&other), turn),
            };
        }
        self.close(turn);
        if closure == Closure::Unpaired && self.memory.number.is_none() {
            self.paired = false;
            return;
        }
        self.troubled_since.get_or_insert(turn.now);
        self.problem = Some(explain(&closure));
        match closure {
            Closure::Failed(_) | Closure::PairingExpired => self.back_off(turn),
            Closure::Replaced => {
                self.phase = Phase::Hunting { until: turn.now + HUNT_LIMIT };
                turn.steps.push(Step::Hunt);
            }
            Closure::Unpaired
            | Closure::LoggedOut
            | Closure::Banned { .. }
            | Closure::Outdated
            | Closure::PasskeyDemanded => {
                self.memory.halted = self.problem.clone();
                self.alerted = false;
                self.alert(turn);
                if std::mem::take(&mut self.newly_paired) {
                    turn.steps.push(Step::Announce(Pairing::Failed { why: explain(&closure) }));
                }
            }
        }
    }

    fn back_off(&mut self, turn: &mut Turn<'_>) {
        let wait = doubled(FIRST_WAIT, self.failures, LONGEST_WAIT);
        self.failures += 1;
        self.phase = Phase::Backoff { until: turn.now + turn.dice.jitter(wait) };
    }

    fn hunted(&mut self, evicted: bool, turn: &mut Turn<'_>) {
        if evicted {
            self.problem = Some("Another process on this machine took the pairing.".to_owned());
            return self.back_off(turn);
        }
        let wait = doubled(FIRST_CONFLICT_WAIT, self.conflicts, LONGEST_CONFLICT_WAIT);
        self.phase = Phase::Conflict { until: turn.now + turn.dice.jitter(wait) };
        self.conflicts += 1;
        if self.conflicts == 1 {
            self.alerted = false;
            self.alert(turn);
        }
    }

    fn give_up_pairing(&mut self, why: String, turn: &mut Turn<'_>) {
        self.close(turn);
        turn.steps.push(Step::Announce(Pairing::Failed { why }));
        self.resume(turn);
    }

    fn alert(&mut self, turn: &mut Turn<'_>) {
        if !std::mem::replace(&mut self.alerted, true) {
            turn.steps.push(Step::Alert(Notice::LinkDown { why: self.problem().unwrap_or_default().to_owned() }));
        }
    }

    fn phase_deadline(&self, settings: &WhatsAppSettings) -> Option<Time> {
        match self.phase {
            Phase::Resting => None,
            Phase::Up { heard } => Some(heard + settings.probe_after),
            Phase::Probing { since } => Some(since + settings.probe_timeout),
            Phase::Pairing { until, .. }
            | Phase::Connecting { until }
            | Phase::Backoff { until }
            | Phase::Hunting { until }
            | Phase::Conflict { until } => Some(until),
        }
    }

    fn steady_at(&self) -> Option<Time> {
        let wait = if self.conflicts > 0 { PEACE_AFTER } else { STEADY_AFTER };
        (self.is_up() && self.troubled_since.is_some()).then(|| self.since + wait)
    }

    fn alert_at(&self) -> Option<Time> {
        let failing = matches!(self.phase, Phase::Backoff { .. } | Phase::Connecting { .. });
        self.troubled_since.filter(|_| failing && !self.alerted).map(|since| since + ALERT_AFTER)
    }

    pub fn deadline(&self, settings: &WhatsAppSettings) -> Option<Time> {
        [self.phase_deadline(settings), self.steady_at(), self.alert_at()].into_iter().flatten().min()
    }

    pub fn is_up(&self) -> bool {
        matches!(self.phase, Phase::Up { .. } | Phase::Probing { .. })
    }

    pub fn is_pairing(&self) -> bool {
        matches!(self.phase, Phase::Pairing { .. })
    }

    fn is_open(&self) -> bool {
        self.is_up() || self.is_pairing() || matches!(self.phase, Phase::Connecting { .. })
    }

    pub fn problem(&self) -> Option<&str> {
        self.memory.halted.as_deref().or(self.problem.as_deref())
    }

    pub fn next_attempt(&self) -> Option<Time> {
        match self.phase {
            Phase::Backoff { until } | Phase::Conflict { until } => Some(until),
            _ => None,
        }
    }

    pub fn state(&self, settings: &WhatsAppSettings) -> LinkState {
        match self.phase {
            Phase::Resting if settings.transport == TransportKind::Off => LinkState::Off,
            Phase::Resting if self.memory.halted.is_some() => LinkState::LoggedOut,
            Phase::Resting | Phase::Pairing { .. } => LinkState::Unpaired,
            Phase::Connecting { .. } => LinkState::Connecting,
            Phase::Up { .. } => LinkState::Up,
            Phase::Probing { .. } => LinkState::Probing,
            Phase::Backoff { .. } => LinkState::Backoff,
            Phase::Hunting { .. } | Phase::Conflict { .. } => LinkState::Conflict,
        }
    }
}

fn doubled(first: Duration, times: u32, longest: Duration) -> Duration {
    first.saturating_mul(2u32.saturating_pow(times)).min(longest)
}
