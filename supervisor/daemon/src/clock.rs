//! The wall clock, and news of its jumps.

use ccr_core::Time;
use rustix::{
    io::Errno,
    time::{Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create, timerfd_settime},
};
use std::{
    io,
    os::fd::OwnedFd,
    time::{SystemTime, UNIX_EPOCH},
};
use tokio::io::{Interest, unix::AsyncFd};

pub fn now() -> Time {
    time_of(SystemTime::now())
}

pub fn time_of(instant: SystemTime) -> Time {
    Time::default() + instant.duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// A timer that is never due. The kernel cancels it when the clock is set or the machine wakes from suspend.
pub struct Jumps(AsyncFd<OwnedFd>);

impl Jumps {
    pub fn new() -> io::Result<Self> {
        let timer = timerfd_create(TimerfdClockId::Realtime, TimerfdFlags::NONBLOCK | TimerfdFlags::CLOEXEC)?;
        let at = |tv_sec| Timespec { tv_sec, tv_nsec: 0 };
        let never = Itimerspec { it_interval: at(0), it_value: at(i64::from(u32::MAX) * 2) };
        timerfd_settime(&timer, TimerfdTimerFlags::ABSTIME | TimerfdTimerFlags::CANCEL_ON_SET, &never)?;
        // SAFETY: an `OwnedFd` stays open, and the same, for as long as it is held.
        #[allow(unsafe_code)]
        Ok(Self(unsafe { AsyncFd::register(timer) }?))
    }

    pub async fn next(&self) -> io::Result<()> {
        let read = |timer: &OwnedFd| match rustix::io::read(timer, &mut [0; 8]) {
            Ok(_) | Err(Errno::CANCELED) => Ok(()),
            Err(error) => Err(error.into()),
        };
        self.0.async_io(Interest::READABLE, read).await
    }
}
