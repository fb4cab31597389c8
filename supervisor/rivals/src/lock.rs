//! The claim on the pairing.

use ccr_config::Paths;
use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};

/// An `flock` on `whatsapp/lock`. It ends with the process, however that ends, and no child inherits it.
#[derive(Debug)]
pub struct PairingLock(File);

#[derive(Debug, thiserror::Error)]
pub enum LockError {
    #[error("another process is using the WhatsApp pairing")]
    Held,
    #[error("could not lock the WhatsApp pairing: {0}")]
    Io(#[from] io::Error),
}

impl PairingLock {
    pub fn try_take(paths: &Paths) -> Result<Self, LockError> {
        DirBuilder::new().recursive(true).mode(0o700).create(paths.pairing())?;
        // A restored backup may have come with wider permissions.
        fs::set_permissions(paths.pairing(), Permissions::from_mode(0o700))?;
        let file = File::options().append(true).create(true).mode(0o600).open(paths.pairing_lock())?;
        match file.try_lock() {
            Ok(()) => Ok(Self(file)),
            Err(TryLockError::WouldBlock) => Err(LockError::Held),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}

impl Drop for PairingLock {
    fn drop(&mut self) {
        // Closing is not enough while another thread is between `fork` and `exec`.
        let _ = self.0.unlock();
    }
}
