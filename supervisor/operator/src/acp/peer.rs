//! JSON-RPC towards the client: what is sent, and the answers that are awaited.

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tokio::sync::{mpsc, oneshot};

#[derive(Clone, Copy)]
pub enum Code {
    Parse = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    Internal = -32603,
    NotFound = -32002,
}

pub struct Fault(pub Code, pub String);

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        Self(Code::Internal, format!("{error:#}"))
    }
}

#[derive(Default)]
struct Awaited {
    last_id: u64,
    answers: HashMap<u64, oneshot::Sender<Result<Value, String>>>,
}

#[derive(Clone)]
pub struct Peer {
    lines: mpsc::Sender<String>,
    awaited: Arc<Mutex<Awaited>>,
}

impl Peer {
    /// The receiver yields whole lines, so a cancelled turn cannot leave half of one on the wire.
    pub fn new() -> (Self, mpsc::Receiver<String>) {
        let (lines, outgoing) = mpsc::channel(64);
        (Self { lines, awaited: Arc::default() }, outgoing)
    }

    fn awaited(&self) -> MutexGuard<'_, Awaited> {
        self.awaited.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn send(&self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        // The receiver goes only when the process is about to.
        let _ = self.lines.send(format!("{message}\n")).await;
    }

    pub async fn respond(&self, id: Value, outcome: Result<Value, Fault>) {
        let message = match outcome {
            Ok(result) => json!({"id": id, "result": result}),
            Err(Fault(code, message)) => json!({"id": id, "error": {"code": code as i32, "message": message}}),
        };
        self.send(message).await;
    }

    pub async fn notify(&self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params})).await;
    }

    /// Waits as long as it takes: the owner may answer hours later.
    pub async fn request<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<T> {
        let (sender, answer) = oneshot::channel();
        let id = {
            let mut awaited = self.awaited();
            awaited.answers.retain(|_, sender| !sender.is_closed());
            let id = awaited.last_id + 1;
            awaited.last_id = id;
            awaited.answers.insert(id, sender);
            id
        };
        self.send(json!({"id": id, "method": method, "params": params})).await;
        let result = answer.await?.map_err(|message| anyhow!("{method} failed: {message}"))?;
        serde_json::from_value(result).map_err(|error| anyhow!("the answer to {method} cannot be read: {error}"))
    }

    /// Hands over the client's answer. One that comes after its turn was cancelled is dropped.
    pub fn answered(&self, id: &Value, outcome: Result<Value, String>) {
        if let Some(sender) = id.as_u64().and_then(|id| self.awaited().answers.remove(&id)) {
            let _ = sender.send(outcome);
        }
    }
}
