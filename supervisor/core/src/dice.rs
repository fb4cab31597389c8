//! Ids, tokens and jitter, all drawn from a seed that the caller supplies.

use crate::ApprovalId;
use ccr_channel::MessageId;
use ccr_config::Secret;
use sha2::{Digest, Sha256};
use std::time::Duration;
use uuid::Uuid;

const LETTERS: &[u8] = b"acdefhjkmnpqrtuvwxy";
const DIGITS: &[u8] = b"234679";
/// Letters and digits take turns, so an id is never a word that a phone would correct.
const ID_SHAPE: [&[u8]; 5] = [LETTERS, DIGITS, LETTERS, DIGITS, LETTERS];

impl ApprovalId {
    pub(crate) fn is_exact(&self) -> bool {
        self.0.len() == ID_SHAPE.len() && self.0.bytes().zip(ID_SHAPE).all(|(byte, set)| set.contains(&byte))
    }

    /// True also for an id with a slip in it, so that the slip is reported.
    pub(crate) fn is_well_formed(&self) -> bool {
        self.0.len() == ID_SHAPE.len() && self.0.contains(|c: char| c.is_ascii_digit()) && !self.0.contains(['-', '_'])
    }
}

/// SHA-256 in counter mode: as unguessable as the seed.
pub struct Dice {
    seed: [u8; 32],
    throws: u64,
}

impl Dice {
    pub fn new(seed: [u8; 32]) -> Self {
        Self { seed, throws: 0 }
    }

    fn bytes<const N: usize>(&mut self) -> [u8; N] {
        self.throws += 1;
        let block = Sha256::new().chain_update(self.seed).chain_update(self.throws.to_le_bytes()).finalize();
        std::array::from_fn(|index| block[index])
    }

    pub fn approval_id(&mut self) -> ApprovalId {
        let picks = self.bytes::<5>().into_iter().zip(ID_SHAPE);
        ApprovalId(picks.map(|(byte, set)| char::from(set[usize::from(byte) % set.len()])).collect())
    }

    pub fn message_id(&mut self) -> MessageId {
        MessageId(format!("3EB0{}", hex::encode_upper(self.bytes::<9>())))
    }

    pub fn uuid(&mut self) -> Uuid {
        uuid::Builder::from_random_bytes(self.bytes()).into_uuid()
    }

    pub fn token(&mut self) -> Secret {
        Secret::new(hex::encode(self.bytes::<24>()))
    }

    /// Between three quarters of `wait` and all of it.
    pub fn jitter(&mut self, wait: Duration) -> Duration {
        wait.mul_f64(1.0 - f64::from(self.bytes::<1>()[0]) / 1024.0)
    }
}

/// Stands for a token or a tool call wherever the thing itself must not be stored.
pub(crate) fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}
