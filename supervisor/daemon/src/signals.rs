//! Turns signals and jumps of the clock into inputs.

use crate::{clock::Jumps, daemon::Daemon};
use ccr_core::supervisor::Input;
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGTERM};
use std::{io, sync::Arc};
use tokio::{io::AsyncReadExt, net::UnixStream};

pub fn forward(daemon: &Arc<Daemon>) -> io::Result<()> {
    // Under `nohup` a hang-up is ignored already, and stays so.
    let hang_up = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    let mut stops = pipe([SIGTERM, SIGINT].into_iter().chain(hang_up))?;
    let (mut resumes, jumps, daemon) = (pipe([SIGCONT])?, Jumps::new()?, daemon.clone());
    tokio::spawn(async move {
        loop {
            let input = tokio::select! {
                Ok(_) = stops.read_u8() => Input::ExitAsked,
                Ok(_) = resumes.read_u8() => Input::ClockJumped,
                Ok(()) = jumps.next() => Input::ClockJumped,
                else => return,
            };
            daemon.tell(input).await;
        }
    });
    Ok(())
}

fn pipe(signals: impl IntoIterator<Item = i32>) -> io::Result<UnixStream> {
    let (heard, raised) = std::os::unix::net::UnixStream::pair()?;
    for signal in signals {
        signal_hook::low_level::pipe::register(signal, raised.try_clone()?)?;
    }
    heard.set_nonblocking(true)?;
    UnixStream::from_std(heard)
}

fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}
