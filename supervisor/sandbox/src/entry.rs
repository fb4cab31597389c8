//! The keeper's and init's side of a launch, up to the moment that the program runs.
#![allow(unsafe_code)]

use crate::error::{LaunchError, Step};
use crate::launch::{LOCK_PATIENCE, Plan, Report, SELF};
use crate::seal::Seals;
use crate::vigil::Vigil;
use crate::{layout::Layout, mounts, powers, reserve::Reserve};
use nix::sys::prctl;
use nix::sys::signal::{SigHandler, SigSet, Signal, signal};
use nix::unistd::{ForkResult, fork, setsid};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, PidfdFlags, getpid, getppid, pidfd_open};
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::os::unix::{fs::DirBuilderExt, process::CommandExt};
use std::path::Path;
use std::process::{Command, exit};
use std::time::{Duration, Instant};

/// The status that a shell gives to a command that it could not run.
const NOT_STARTED: i32 = 127;

/// Becomes the keeper of a launch. Call it before any thread starts, when the first argument is [`ENTRY`](crate::ENTRY).
pub fn enter() -> ! {
    let Some((plan, mut reporter)) = take_descriptors() else {
        eprintln!("{} is for ccrd's own use", crate::ENTRY);
        exit(2);
    };
    let outcome = start(plan, &mut reporter);
    match outcome {
        Ok(vigil) => {
            drop(reporter);
            vigil.keep()
        }
        Err(error) => {
            send(&mut reporter, &Err(error));
            exit(NOT_STARTED)
        }
    }
}

/// Takes the two descriptors named in the arguments, and closes any other that came along.
fn take_descriptors() -> Option<(File, File)> {
    let named: Vec<RawFd> = std::env::args().skip(2).map(|fd| fd.parse().ok()).collect::<Option<_>>()?;
    let open: Vec<RawFd> = fs::read_dir("/proc/self/fd")
        .ok()?
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect();
    for &fd in open.iter().filter(|fd| **fd > 2 && !named.contains(fd)) {
        // SAFETY: nothing in this new process owns a descriptor yet.
        unsafe { nix::libc::close(fd) };
    }
    let take = |fd: RawFd| {
        // SAFETY: as above.
        let file = open.contains(&fd).then(|| unsafe { File::from_raw_fd(fd) })?;
        fcntl_setfd(&file, FdFlags::CLOEXEC).ok().map(|()| file)
    };
    match named[..] {
        [plan, reporter] if plan != reporter => take(plan).zip(take(reporter)),
        _ => None,
    }
}

fn send(reporter: &mut File, report: &Report) {
    // With the daemon gone nobody listens, and the vigil ends the tree.
    let _ = reporter.write_all(format!("{}\n", serde_json::json!(report)).as_bytes());
}

/// Returns twice: in the keeper, and in init.
fn start(plan: File, reporter: &mut File) -> Result<Vigil, LaunchError> {
    let plan: Plan = serde_json::from_str(&io::read_to_string(plan).step("read the plan")?).step("read the plan")?;
    // Out of the daemon's session, Ctrl-C does not reach the tree, and the tree cannot type into the terminal.
    let _ = setsid();
    let daemon = Pid::from_raw(plan.daemon as i32).and_then(|pid| pidfd_open(pid, PidfdFlags::empty()).ok());
    let mut held = Vec::from_iter(plan.lock.as_deref().map(lock).transpose()?);
    let daemon = daemon
        .filter(|_| Pid::as_raw(getppid()) == plan.daemon as i32)
        .ok_or_else(|| LaunchError::Other("could not watch ccrd, which needs Linux 5.3 or later".into()))?;

    let mut layout = None;
    if let Some(rules) = &plan.rules {
        let reserve = Reserve::hold(&rules.home).step("reserve the start-up files")?;
        layout = Some(Layout::prepare(rules, &reserve)?);
        held.extend(reserve.into_lock());
        powers::enter_user_namespace()?;
    }

    // SAFETY: the default action runs no code of ours. An inherited "ignore" would discard the program's status.
    unsafe { signal(Signal::SIGCHLD, SigHandler::SigDfl) }.step("reset SIGCHLD")?;
    SigSet::all().thread_block().step("block signals")?;
    become_guardian(c"ccr-keeper")?;
    let keeper = pidfd_open(getpid(), PidfdFlags::empty()).step("watch the keeper")?;
    // SAFETY: this process has one thread.
    if let ForkResult::Parent { child } = unsafe { fork() }.step("start init")? {
        return Vigil::new(daemon, child.as_raw(), held, Seals::default()).step("watch the session");
    }

    drop(daemon);
    become_guardian(c"ccr-init")?;
    // A signal to a process group crosses PID namespaces, so the keeper stays alone in its own.
    setsid().step("leave the keeper's process group")?;
    let mut seals = Seals::default();
    if let Some(layout) = layout {
        seals = mounts::build(&layout)?;
        powers::renounce()?;
    }
    if plan.command.is_empty() {
        send(reporter, &Ok(()));
        exit(0);
    }
    let vigil = Vigil::new(keeper, run(&plan)?, held, seals).step("watch the program")?;
    send(reporter, &Ok(()));
    Ok(vigil)
}

fn become_guardian(name: &std::ffi::CStr) -> Result<(), LaunchError> {
    prctl::set_name(name).step("set the process name")?;
    prctl::set_child_subreaper(true).step("adopt orphans")?;
    // A stopped guardian could not see its parent's end.
    prctl::set_pdeathsig(Signal::SIGCONT).step("follow the parent")
}

fn lock(path: &Path) -> Result<OwnedFd, LaunchError> {
    let what = format!("lock {}", path.display());
    if let Some(folder) = path.parent() {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).step(&what)?;
    }
    let file = File::options().append(true).create(true).open(path).step(&what)?;
    let deadline = Instant::now() + LOCK_PATIENCE;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file.into()),
            Err(TryLockError::Error(error)) => return Err(error).step(&what),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(2)),
            Err(TryLockError::WouldBlock) => {
                return Err(LaunchError::Other("an earlier copy of this session is still running".into()));
            }
        }
    }
}

fn run(plan: &Plan) -> Result<i32, LaunchError> {
    let program = &plan.command[0];
    std::env::set_current_dir(&plan.dir).map_err(|_| LaunchError::NoFolder(plan.dir.clone()))?;
    let mut command = Command::new(program);
    command.args(&plan.command[1..]).env("PWD", &plan.dir).process_group(0);
    if plan.rules.is_some() && rustix::process::getuid().is_root() {
        // As root, tar gives files to the archive's users, who do not exist in the namespace.
        command.env("TAR_OPTIONS", format!("--no-same-owner {}", std::env::var("TAR_OPTIONS").unwrap_or_default()));
    }
    command.envs(&plan.env);
    if program == SELF {
        command.arg0("ccrd");
    }
    // SAFETY: one system call, in the child of a process with one thread.
    unsafe { command.pre_exec(|| Ok(SigSet::empty().thread_set_mask()?)) };
    match command.spawn() {
        Ok(child) => Ok(child.id() as i32),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(LaunchError::Missing(program.clone())),
        Err(error) => Err(error).step(format_args!("run `{program}`")),
    }
}
