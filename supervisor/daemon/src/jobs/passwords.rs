//! Argon2id, one password at a time, since each takes 19 MiB.

use crate::daemon::blocking;
use anyhow::{Result, anyhow};
use argon2::{Argon2, PasswordHasher, PasswordVerifier, password_hash::phc::PasswordHash};
use ccr_config::Secret;
use tokio::sync::Mutex;

static TURN: Mutex<()> = Mutex::const_new(());

pub async fn hash(password: Secret) -> Result<String> {
    let _turn = TURN.lock().await;
    let hashed = blocking(move || Argon2::default().hash_password(password.expose().as_bytes())).await;
    hashed.map(|hash: PasswordHash| hash.to_string()).map_err(|error| anyhow!("Cannot hash the password: {error}"))
}

/// With no hash it takes as long, so that the time does not tell which users exist.
pub async fn verify(password: Secret, stored: Option<String>) -> Result<bool> {
    let Some(stored) = stored else { return hash(password).await.map(|_| false) };
    let stored = PasswordHash::new(&stored).map_err(|error| anyhow!("The stored password is damaged: {error}"))?;
    let _turn = TURN.lock().await;
    Ok(blocking(move || Argon2::default().verify_password(password.expose().as_bytes(), &stored).is_ok()).await)
}
