//! What keeper and init do while the program runs: pass on SIGTERM, reap, and end the tree.
//!
//! They idle for weeks, so they first give back the daemon's relocated constants, about a megabyte. From then on
//! they must not read a constant that holds a pointer: no formatting, trait objects or tables of strings. That is
//! why [`Vigil::keep`] and all that it calls use libc and plain loops alone.
#![allow(unsafe_code)]

use crate::seal::Seals;
use nix::libc::{self, c_int, c_void, pid_t};
use nix::sys::signal::SigSet;
use nix::sys::signalfd::{SfdFlags, SignalFd};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

/// Asks a keeper to end its tree at once.
pub const END: c_int = libc::SIGUSR1;

const KILLED: c_int = 128 + libc::SIGKILL;

pub struct Vigil {
    parent: OwnedFd,
    child: pid_t,
    signals: SignalFd,
    children: File,
    seals: Seals,
    _locks: Vec<OwnedFd>,
}

impl Vigil {
    /// `parent` is a pidfd. Every signal must be blocked.
    pub fn new(parent: OwnedFd, child: pid_t, locks: Vec<OwnedFd>, seals: Seals) -> io::Result<Self> {
        let signals = SignalFd::with_flags(&SigSet::all(), SfdFlags::SFD_CLOEXEC)?;
        let children = File::open("/proc/thread-self/children")?;
        std::env::set_current_dir("/")?;
        Ok(Self { parent, child, signals, children, seals, _locks: locks })
    }

    pub fn keep(self) -> ! {
        // The pipes are the program's alone, so that the daemon sees it close them.
        for stream in 0..3 {
            // SAFETY: nothing here reads or prints again.
            unsafe { libc::close(stream) };
        }
        shed_memory();
        let status = self.watch();
        self.sweep();
        // SAFETY: always sound, and skips the exit handlers, whose tables are gone.
        unsafe { libc::_exit(status) }
    }

    /// Waits for a reason to end the tree, and gives the status to exit with.
    fn watch(&self) -> c_int {
        let signals = self.signals.as_fd().as_raw_fd();
        let mut fds =
            [signals, self.parent.as_raw_fd()].map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
        loop {
            // SAFETY: each call gets live buffers of the stated size, and the record is plain numbers.
            unsafe {
                if libc::poll(fds.as_mut_ptr(), 2, -1) < 0 {
                    continue;
                }
                if fds[1].revents != 0 {
                    return KILLED;
                }
                let mut info: libc::signalfd_siginfo = std::mem::zeroed();
                libc::read(signals, (&raw mut info).cast(), size_of_val(&info));
                match info.ssi_signo as c_int {
                    END => return KILLED,
                    signal @ (libc::SIGTERM | libc::SIGINT | libc::SIGHUP) => {
                        libc::kill(self.child, signal);
                        // A stopped process would sit out its grace period.
                        libc::kill(self.child, libc::SIGCONT);
                    }
                    libc::SIGIO => self.seals.mend(),
                    _ => {}
                }
            }
            if let Some(status) = self.reap() {
                return status;
            }
        }
    }

    /// Collects the dead, and gives the child's status if it is among them.
    fn reap(&self) -> Option<c_int> {
        let (mut status, mut found) = (0, None);
        loop {
            // SAFETY: `status` is a live integer.
            match unsafe { libc::waitpid(-1, &raw mut status, libc::WNOHANG | libc::__WALL) } {
                ..=0 => return found,
                pid if pid != self.child => {}
                _ if libc::WIFEXITED(status) => found = Some(libc::WEXITSTATUS(status)),
                _ => found = Some(128 + libc::WTERMSIG(status)),
            }
        }
    }

    /// Kills children until none is left. Each death hands its orphans to this process.
    fn sweep(&self) {
        // SAFETY: none of these calls takes a buffer.
        unsafe {
            if libc::getpid() == 1 {
                // Only init behind walls is process 1, so this reaches its own namespace alone.
                libc::kill(-1, libc::SIGKILL);
            }
            while self.kill_children() {
                libc::waitpid(-1, std::ptr::null_mut(), libc::__WALL);
                self.reap();
            }
        }
    }

    /// Whether any child took the signal. One that became root through sudo does not, and is not waited for.
    fn kill_children(&self) -> bool {
        let mut list = [0u8; 4096];
        let (mut offset, mut pid, mut any) = (0, 0, false);
        loop {
            // SAFETY: the buffer is live and of the stated size.
            let read = unsafe { libc::pread(self.children.as_raw_fd(), list.as_mut_ptr().cast(), list.len(), offset) };
            if read <= 0 {
                return any;
            }
            offset += read as libc::off_t;
            for &byte in &list[..read as usize] {
                if byte != b' ' {
                    pid = pid * 10 + pid_t::from(byte - b'0');
                } else if pid > 0 {
                    // SAFETY: takes no buffer. The pid is an unreaped child's, so it cannot have been reused.
                    any |= unsafe { libc::kill(pid, libc::SIGKILL) } == 0;
                    pid = 0;
                }
            }
        }
    }
}

/// Drops this executable's private copy of `.data.rel.ro`, which linkers put between the start of the read-only
/// relocations and `.dynamic`. The table of function addresses follows `.dynamic`, and stays.
#[cfg(all(target_env = "gnu", not(target_feature = "crt-static")))]
fn shed_memory() {
    unsafe extern "C" fn shed(object: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        // SAFETY: the loader describes a mapped object, and the module's rule keeps reads out of the dropped pages.
        unsafe {
            let headers = std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into());
            let span = |kind| {
                let header = headers.iter().find(|header| header.p_type == kind)?;
                let start = ((*object).dlpi_addr + header.p_vaddr) as usize;
                Some(start..start + header.p_memsz as usize)
            };
            if let (Some(constants), Some(dynamic)) = (span(libc::PT_GNU_RELRO), span(libc::PT_DYNAMIC)) {
                let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
                let (start, end) = (constants.start.next_multiple_of(page), dynamic.start / page * page);
                if constants.contains(&dynamic.start) && start < end {
                    libc::madvise(start as *mut c_void, end - start, libc::MADV_DONTNEED);
                }
            }
        }
        // The first object is the executable.
        1
    }
    // SAFETY: the callback has the expected signature and ignores its data pointer.
    unsafe {
        libc::malloc_trim(0);
        libc::dl_iterate_phdr(Some(shed), std::ptr::null_mut());
    }
}

/// A static libc keeps its own tables among the executable's.
#[cfg(not(all(target_env = "gnu", not(target_feature = "crt-static"))))]
fn shed_memory() {}
