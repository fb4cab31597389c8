//! Puts one path under a mount, and does so again when the owner replaces it.
//!
//! Saving a file by renaming over it, as editors and `git config` do, removes the mount on it in every namespace.
//! [`Seals::mend`] runs in the vigil, so it and the calls beneath it follow that module's rule.
#![allow(unsafe_code)]

use crate::walls::View;
use nix::{errno::Errno, libc};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, CString};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::null;

const READ_ONLY: u64 = libc::MOUNT_ATTR_RDONLY;

#[derive(Default)]
pub struct Seals {
    names: Vec<(CString, View)>,
    _folders: Vec<File>,
}

impl Seals {
    /// Asks for SIGIO whenever a name appears beside one of these. inotify would add milliseconds to every exit.
    pub fn watch(names: &BTreeMap<PathBuf, View>) -> io::Result<Self> {
        const DN_CREATE: libc::c_ulong = 0x4;
        const DN_MULTISHOT: libc::c_ulong = 0x8000_0000;
        let parents: BTreeSet<_> = names.keys().filter_map(|name| name.parent()).collect();
        let folders: Vec<File> = parents.into_iter().filter(|it| it.is_dir()).flat_map(File::open).collect();
        for folder in &folders {
            // SAFETY: takes numbers alone. A kernel without dnotify leaves the mounts as they were made.
            unsafe { libc::fcntl(folder.as_raw_fd(), libc::F_NOTIFY, DN_CREATE | DN_MULTISHOT) };
        }
        let names = names.iter().map(|(name, view)| Ok((c_path(name)?, *view))).collect::<io::Result<_>>()?;
        Ok(Self { names, _folders: folders })
    }

    pub fn mend(&self) {
        for (name, view) in &self.names {
            // SAFETY: the record is plain numbers, and the name ends in NUL.
            let found = unsafe {
                let mut found: libc::statx = std::mem::zeroed();
                if libc::statx(
                    libc::AT_FDCWD,
                    name.as_ptr(),
                    libc::AT_SYMLINK_NOFOLLOW,
                    libc::STATX_TYPE,
                    &raw mut found,
                ) < 0
                {
                    continue;
                }
                found
            };
            let kind = libc::mode_t::from(found.stx_mode) & libc::S_IFMT;
            if kind != libc::S_IFLNK && found.stx_attributes & libc::STATX_ATTR_MOUNT_ROOT as u64 == 0 {
                // The next change beside it tries again.
                let _ = seal(name, *view, kind == libc::S_IFDIR);
            }
        }
    }
}

pub fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

pub fn seal(path: &CStr, view: View, is_folder: bool) -> nix::Result<()> {
    match view {
        View::Open => Ok(()),
        View::ReadOnly => bind(path, path).and_then(|()| restrict(path, READ_ONLY, libc::AT_RECURSIVE)),
        _ if is_folder => empty_folder(path, libc::MS_RDONLY),
        // A device on a mount that allows none cannot be opened, even by root.
        _ => bind(c"/dev/null", path).and_then(|()| restrict(path, READ_ONLY | libc::MOUNT_ATTR_NODEV, 0)),
    }
}

pub fn bind(source: &CStr, path: &CStr) -> nix::Result<()> {
    // SAFETY: both strings end in NUL.
    done(unsafe { libc::mount(source.as_ptr(), path.as_ptr(), null(), libc::MS_BIND | libc::MS_REC, null()) }.into())
}

pub fn empty_folder(path: &CStr, flags: libc::c_ulong) -> nix::Result<()> {
    let (kind, flags) = (c"tmpfs".as_ptr(), flags | libc::MS_NOSUID | libc::MS_NODEV);
    // SAFETY: all the strings end in NUL.
    done(unsafe { libc::mount(kind, path.as_ptr(), kind, flags, c"mode=700".as_ptr().cast()) }.into())
}

/// Makes the mount at `path` read-only, and with `AT_RECURSIVE` those beneath it.
pub fn freeze(path: &CStr, flags: libc::c_int) -> nix::Result<()> {
    restrict(path, READ_ONLY, flags)
}

fn restrict(path: &CStr, set: u64, flags: libc::c_int) -> nix::Result<()> {
    // `struct mount_attr`: set, clear, propagation, user namespace.
    let change = [set, 0, 0, 0];
    // SAFETY: the path ends in NUL, and the record is live and of the stated size.
    done(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            &raw const change,
            size_of_val(&change),
        )
    })
}

/// A copy of the mounts at `path` as they are now, to [`attach`] later.
pub fn detach_copy(path: &CStr) -> nix::Result<OwnedFd> {
    let flags =
        libc::OPEN_TREE_CLONE | libc::OPEN_TREE_CLOEXEC | (libc::AT_RECURSIVE | libc::AT_SYMLINK_NOFOLLOW) as u32;
    // SAFETY: the path ends in NUL, and the new descriptor has no other owner.
    unsafe {
        let tree = Errno::result(libc::syscall(libc::SYS_open_tree, libc::AT_FDCWD, path.as_ptr(), flags))?;
        Ok(OwnedFd::from_raw_fd(tree as i32))
    }
}

/// Unlike [`bind`], this mounts on a link itself and not on its target.
pub fn attach(tree: &OwnedFd, path: &CStr) -> nix::Result<()> {
    let flags = libc::MOVE_MOUNT_F_EMPTY_PATH;
    // SAFETY: both strings end in NUL.
    done(unsafe {
        libc::syscall(libc::SYS_move_mount, tree.as_raw_fd(), c"".as_ptr(), libc::AT_FDCWD, path.as_ptr(), flags)
    })
}

fn done(result: libc::c_long) -> nix::Result<()> {
    if result < 0 { Err(Errno::last()) } else { Ok(()) }
}
