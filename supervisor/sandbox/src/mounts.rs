//! Builds a [`Layout`] in a new mount namespace.

use crate::error::{LaunchError, Step};
use crate::layout::{Layout, Mount};
use crate::seal::{Seals, attach, bind, c_path, detach_copy, empty_folder, freeze, seal};
use crate::ssh::StandIn;
use crate::walls::View;
use nix::libc::AT_RECURSIVE;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;

const NONE: Option<&str> = None;

/// Root may write these without any capability, and `core_pattern` alone runs a program outside.
const KERNEL_CONTROLS: [&str; 7] = ["sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi"];

pub fn build(layout: &Layout) -> Result<Seals, LaunchError> {
    unshare(CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWIPC).namespace_step("make a mount namespace")?;
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_SLAVE, NONE).namespace_step("separate the mounts")?;
    let inert = MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC;
    mount(Some("proc"), "/proc", Some("proc"), inert, NONE).namespace_step("mount /proc")?;

    pin(layout).namespace_step("pin folders")?;
    let mut contents = BTreeMap::new();
    for (path, _) in layout.mounts.iter().filter(|(_, mount)| mount.reopens) {
        let copy = c_path(path).and_then(|path| Ok(detach_copy(&path)?));
        contents.insert(path, copy.step(format_args!("open {}", path.display()))?);
    }
    // Hidden files are covered with /dev/null, so /dev comes first.
    let (devices, rest): (Vec<_>, Vec<_>) = layout.mounts.iter().partition(|(path, _)| path.starts_with("/dev"));
    for (path, mount) in devices.into_iter().chain(rest) {
        place(layout, path, mount, contents.remove(path)).step(format_args!("protect {}", path.display()))?;
    }
    for (link, target) in &layout.links {
        make_parents(link).and_then(|()| symlink(target, link)).step(format_args!("link {}", link.display()))?;
    }
    if layout.mounts.contains_key(Path::new("/dev")) {
        furnish_dev().step("fill /dev")?;
    }
    for stand_in in &layout.stand_ins {
        substitute(stand_in).step(format_args!("copy {}", stand_in.path.display()))?;
    }
    for (path, _) in layout.mounts.iter().filter(|(_, mount)| mount.view == View::Hidden && mount.is_folder) {
        c_path(path).and_then(|path| Ok(freeze(&path, 0)?)).step(format_args!("hide {}", path.display()))?;
    }

    crate::powers::forbid_mount_namespaces()?;
    if rustix::process::getuid().is_root() {
        for path in KERNEL_CONTROLS.map(|name| Path::new("/proc").join(name)).iter().filter(|path| path.exists()) {
            c_path(path).and_then(|path| Ok(seal(&path, View::ReadOnly, true)?)).step("protect /proc")?;
        }
    }
    Seals::watch(&layout.watched).step("watch the protected files")
}

/// A mount point cannot be renamed or removed, even where the mount is out of sight. So the pins go on a top-level
/// folder's contents, and a clean copy of that folder goes over them. In sight, they would stop `rename` and hard
/// links between, say, a package cache and a project.
fn pin(layout: &Layout) -> io::Result<()> {
    let mut covers = Vec::new();
    for top in layout.pins.iter().filter(|pin| pin.parent() == Some(Path::new("/")) && !pin.is_symlink()) {
        let top = c_path(top)?;
        covers.push((detach_copy(&top)?, top));
    }
    for pin in layout.pins.iter().rev() {
        let (path, is_top) = (c_path(pin)?, pin.parent() == Some(Path::new("/")));
        match fs::symlink_metadata(pin) {
            Ok(found) if found.is_symlink() => attach(&detach_copy(&path)?, &path)?,
            Ok(found) if found.is_dir() && !is_top => bind(c"/proc/sys/user", &path)?,
            _ => {}
        }
    }
    Ok(covers.iter().try_for_each(|(cover, top)| attach(cover, top))?)
}

fn place(layout: &Layout, path: &Path, mount: &Mount, content: Option<OwnedFd>) -> io::Result<()> {
    if layout.view_around(path).is_empty() {
        make_parents(path)?;
        if mount.is_folder { fs::create_dir_all(path)? } else { drop(File::create(path)?) }
    }
    let path = c_path(path)?;
    match content {
        Some(content) => {
            attach(&content, &path)?;
            if mount.view == View::ReadOnly {
                freeze(&path, AT_RECURSIVE)?;
            }
        }
        // It stays writable until what is reopened inside it has its place.
        None if mount.view.is_empty() && mount.is_folder => empty_folder(&path, 0)?,
        None => seal(&path, mount.view, mount.is_folder)?,
    }
    Ok(())
}

fn make_parents(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// Terminals and shared memory of the session's own, so that it cannot read or write the owner's.
fn furnish_dev() -> io::Result<()> {
    fs::create_dir_all("/dev/shm")?;
    fs::create_dir_all("/dev/pts")?;
    mount(Some("devpts"), "/dev/pts", Some("devpts"), MsFlags::MS_NOSUID, Some("newinstance,ptmxmode=0666,mode=600"))?;
    let streams = [("stdin", "fd/0"), ("stdout", "fd/1"), ("stderr", "fd/2")];
    for (name, target) in [("fd", "/proc/self/fd"), ("ptmx", "pts/ptmx")].into_iter().chain(streams) {
        crate::reserve::made(symlink(target, Path::new("/dev").join(name)))?;
    }
    Ok(())
}

fn substitute(stand_in: &StandIn) -> io::Result<()> {
    let source = "/dev/shm/.ccr-copy";
    File::options().write(true).create_new(true).mode(0o600).open(source)?.write_all(&stand_in.content)?;
    let path = c_path(&stand_in.path)?;
    bind(&c_path(Path::new(source))?, &path)?;
    if !stand_in.writable {
        freeze(&path, 0)?;
    }
    fs::remove_file(source)
}
