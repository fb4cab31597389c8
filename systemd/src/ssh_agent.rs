//! Finds the owner's ssh-agent. A service starts before the login that starts the agent, and outlives it.

use crate::systemctl::Properties;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, UnixAddr, connect, socket};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, fs};

const IN_RUNTIME_FOLDER: [&str; 4] = ["ssh-agent.socket", "openssh_agent", "gcr/ssh", "keyring/ssh"];

/// Asking the manager takes longer than starting a session.
const REMEMBER_FOR: Duration = Duration::from_secs(30);

/// The first socket that answers: the environment's, the user manager's, then one in the usual places.
pub fn find_ssh_agent() -> Option<PathBuf> {
    let runtime = env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from);
    let in_runtime = |name: &str| Some(runtime.as_ref()?.join(name));
    let home = env::home_dir();
    let by_hand = || {
        let folders =
            entries(&env::temp_dir(), "ssh-").into_iter().chain(home.iter().map(|home| home.join(".ssh/agent")));
        let mut sockets: Vec<_> = folders.flat_map(|folder| entries(&folder, "")).collect();
        sockets.sort_by_cached_key(|socket| socket.metadata().and_then(|found| found.modified()).ok());
        sockets.into_iter().rev().find(|socket| !socket.is_symlink() && answers(socket))
    };
    let alive = |socket: Option<PathBuf>| socket.filter(|socket| answers(socket));
    alive(env::var_os("SSH_AUTH_SOCK").map(PathBuf::from))
        .or_else(|| alive(in_runtime("systemd/private").filter(|manager| manager.exists()).and_then(|_| of_manager())))
        .or_else(|| IN_RUNTIME_FOLDER.into_iter().find_map(|name| alive(in_runtime(name))))
        .or_else(by_hand)
        .or_else(|| alive(Some(home.as_ref()?.join(".1password/agent.sock"))))
        // Some systems listen here for every user, with or without keys.
        .or_else(|| alive(in_runtime("gnupg/S.gpg-agent.ssh")))
}

fn of_manager() -> Option<PathBuf> {
    static LAST: Mutex<Option<(Instant, Option<PathBuf>)>> = Mutex::new(None);
    let mut last = LAST.lock().ok()?;
    last.take_if(|(asked, _)| asked.elapsed() > REMEMBER_FOR);
    let ask = || Properties::of_environment().ok().map(|variables| variables.get("SSH_AUTH_SOCK").into());
    last.get_or_insert_with(|| (Instant::now(), ask())).1.clone()
}

fn entries(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    all.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()))
        .map(|entry| entry.path())
        .collect()
}

/// Whether this user's own socket is listening there. A frozen agent does not make it wait.
fn answers(path: &Path) -> bool {
    let knock = || {
        let client =
            socket(AddressFamily::Unix, SockType::Stream, SockFlag::SOCK_NONBLOCK | SockFlag::SOCK_CLOEXEC, None)?;
        connect(client.as_raw_fd(), &UnixAddr::new(path)?)
    };
    path.metadata().is_ok_and(|found| found.uid() == nix::unistd::getuid().as_raw()) && knock().is_ok()
}
