//! A contained process tree that ends when its handle is dropped.

use crate::daemon::blocking;
use ccr_sandbox::{Launch, LaunchError};
use nix::{
    fcntl::{FcntlArg, fcntl},
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use std::{io, os::unix::process::ExitStatusExt, process::Command};
use tokio::{net::unix::pipe, process::Child};

pub struct Tree {
    pub child: Child,
}

impl Tree {
    /// `prepare` sets the standard streams, and takes variables away.
    pub async fn start(
        mut launch: Launch,
        prepare: impl FnOnce(&mut Command) + Send + 'static,
    ) -> Result<Self, LaunchError> {
        blocking(move || {
            let cannot = |error| LaunchError::Other(format!("cannot start a process: {error}"));
            if let Some(socket) = ccr_systemd::find_ssh_agent() {
                launch.env.entry("SSH_AUTH_SOCK".to_owned()).or_insert_with(|| socket.to_string_lossy().into_owned());
            }
            let (mut command, setup) = launch.command().map_err(cannot)?;
            prepare(&mut command);
            let tree = Self { child: tokio::process::Command::from(command).spawn().map_err(cannot)? };
            setup.wait().map(|()| tree)
        })
        .await
    }

    pub fn terminate(&self) {
        if let Some(pid) = self.child.id() {
            // It fails only when the tree is gone already.
            let _ = kill(Pid::from_raw(pid.cast_signed()), Signal::SIGTERM);
        }
    }

    pub fn kill(&self) {
        self.child.id().into_iter().for_each(ccr_sandbox::kill);
    }

    /// Waits until the whole tree is gone. An error is the cause, as a sentence. Safe to cancel.
    pub async fn wait(&mut self) -> Result<(), String> {
        let status = self.child.wait().await.map_err(|error| format!("It could not be waited for: {error}."))?;
        let signal = status.signal().or(status.code().map(|code| code - 128));
        match (signal.and_then(|number| Signal::try_from(number).ok()), status.code()) {
            (_, Some(0)) => Ok(()),
            (Some(signal), _) => Err(format!("It was killed by {signal}.")),
            (None, code) => Err(format!("It exited with status {}.", code.unwrap_or(-1))),
        }
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.kill();
    }
}

/// One pipe for standard output and standard error, which keeps their order.
pub fn merged_output() -> io::Result<(pipe::Receiver, impl FnOnce(&mut Command) + Send)> {
    let (reader, writer) = io::pipe()?;
    // A flood then switches between the two processes less often. Past the user's quota, the default size stays.
    let _ = fcntl(&writer, FcntlArg::F_SETPIPE_SZ(256 << 10));
    let errors = writer.try_clone()?;
    Ok((pipe::Receiver::from_owned_fd(reader.into())?, move |command: &mut Command| {
        command.stdout(writer).stderr(errors);
    }))
}
