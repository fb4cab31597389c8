//! Tells a frozen or stalled agent from one that is idle, busy with a tool or waiting for its owner.

use crate::Time;
use ccr_config::RestartSettings;
use std::time::Duration;

/// Starting may include a download, so it gets this many times `frozen_after`.
const START_FACTOR: u32 = 3;

/// What the agent should be doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
    Starting,
    /// Nothing, in a session that may be parked.
    Spare,
    /// In a turn, with no running tool and no open question.
    Thinking,
    /// Anything that may rightly take for ever.
    Unhurried,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alarm {
    Probe,
    Frozen,
    NeverStarted,
    Interrupt,
    Stalled,
    Park,
}

#[derive(Debug)]
pub struct Vitals {
    heard: Time,
    progressed: Time,
    probed: Option<Time>,
    interrupted: Option<Time>,
}

impl Vitals {
    pub fn new(now: Time) -> Self {
        Self { heard: now, progressed: now, probed: None, interrupted: None }
    }

    pub fn heard(&mut self, now: Time) {
        self.heard = now;
        self.probed = None;
    }

    pub fn progressed(&mut self, now: Time) {
        self.progressed = now;
    }

    pub fn was_interrupted(&self) -> bool {
        self.interrupted.is_some()
    }

    fn next(&self, duty: Duty, settings: &RestartSettings) -> (Time, Alarm) {
        // Counted from the probe, so that a pause of the supervisor itself is not held against the agent.
        let pulse = match self.probed {
            Some(at) => (at + settings.frozen_after / 2, Alarm::Frozen),
            None => (self.heard + settings.frozen_after / 2, Alarm::Probe),
        };
        let after = |wait: Duration, alarm| (self.progressed + wait, alarm);
        let other = match (self.interrupted, duty) {
            (Some(at), _) => (at + settings.stop_grace, Alarm::Stalled),
            (None, Duty::Starting) => return after(settings.frozen_after * START_FACTOR, Alarm::NeverStarted),
            (None, Duty::Thinking) => after(settings.stalled_after, Alarm::Interrupt),
            (None, Duty::Spare) => after(settings.park_after, Alarm::Park),
            (None, Duty::Unhurried) => pulse,
        };
        if other.0 <= pulse.0 { other } else { pulse }
    }

    pub fn deadline(&self, duty: Duty, settings: &RestartSettings) -> Time {
        self.next(duty, settings).0
    }

    pub fn tick(&mut self, now: Time, duty: Duty, settings: &RestartSettings) -> Option<Alarm> {
        let (at, alarm) = self.next(duty, settings);
        match (at <= now).then_some(alarm)? {
            Alarm::Probe => self.probed = Some(now),
            Alarm::Interrupt => self.interrupted = Some(now),
            Alarm::Frozen | Alarm::NeverStarted | Alarm::Stalled | Alarm::Park => {}
        }
        Some(alarm)
    }
}
