//! A file that holds some of the disk, and gives it up when the rest is full.

use ccr_config::Paths;
use std::{
    fs::{self, File},
    io,
    path::PathBuf,
};

const BYTES: u32 = 2 << 20;
/// With less room than this the disk counts as full.
const LEAST_ROOM: u64 = 256 << 10;

pub struct Ballast {
    path: PathBuf,
    held: bool,
}

impl Ballast {
    pub fn new(paths: &Paths) -> Self {
        let path = paths.state.join("ballast");
        Self { held: path.exists(), path }
    }

    pub fn is_needed(&self) -> bool {
        self.held && self.room() < LEAST_ROOM
    }

    /// True if that made room.
    pub fn release(&mut self) -> bool {
        std::mem::take(&mut self.held) && fs::remove_file(&self.path).is_ok()
    }

    /// Fails unless there is room to spare afterwards.
    pub fn restore(&mut self) -> io::Result<()> {
        if self.held {
            return Ok(());
        }
        if self.room() < u64::from(BYTES) + 2 * LEAST_ROOM {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let taken = nix::fcntl::posix_fallocate(File::create(&self.path)?, 0, BYTES.into());
        self.held = true;
        Ok(taken.inspect_err(|_| _ = self.release())?)
    }

    fn room(&self) -> u64 {
        let disk = self.path.parent().and_then(|folder| rustix::fs::statvfs(folder).ok());
        // Root may use the blocks that are kept from everyone else.
        let root = rustix::process::geteuid().is_root();
        let bytes =
            |disk: rustix::fs::StatVfs| disk.f_frsize.saturating_mul(if root { disk.f_bfree } else { disk.f_bavail });
        disk.filter(|disk| disk.f_blocks > 0).map_or(u64::MAX, bytes)
    }
}
