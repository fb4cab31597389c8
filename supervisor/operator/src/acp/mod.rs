//! The agent's side of the Agent Client Protocol, version 1: JSON-RPC, one message a line.

mod client;
mod peer;

pub use client::{Check, Client, Decision, Publication, ToolCallId, ToolKind};

use crate::conversation::{Conversation, Entry};
use crate::tools::Project;
use crate::{Brief, turn};
use peer::{Code, Fault, Peer};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::io;
use std::path::Path;
use std::sync::Arc;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

const LONGEST_LINE: u64 = 16 << 20;
const LONGEST_PROMPT: usize = 128 << 10;

#[derive(Deserialize)]
struct Incoming {
    id: Option<Value>,
    method: Option<String>,
    #[serde(default)]
    params: Value,
    #[serde(default)]
    result: Value,
    error: Option<Value>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text { text: String },
    ResourceLink { uri: String },
}

/// Serves one client for the workspace at `root`, until `input` ends. Turns run as tasks of the caller's runtime, which
/// needs a worker thread for messages to be answered whatever a turn is doing.
pub async fn serve(root: &Path, input: impl AsyncRead + Unpin, mut output: impl AsyncWrite + Unpin) -> io::Result<()> {
    let (peer, mut outgoing) = Peer::new();
    let server = Server { root, peer, project: None, turn: None, tasks: JoinSet::new() };
    let write = async {
        while let Some(line) = outgoing.recv().await {
            output.write_all(line.as_bytes()).await?;
            output.flush().await?;
        }
        Ok(())
    };
    tokio::try_join!(server.read(input), write).map(drop)
}

struct Server<'a> {
    root: &'a Path,
    peer: Peer,
    project: Option<Arc<Project>>,
    /// The last turn's session, and the way to cancel it, which closes when it ends.
    turn: Option<(String, mpsc::Sender<()>)>,
    tasks: JoinSet<()>,
}

impl Server<'_> {
    async fn read(mut self, input: impl AsyncRead + Unpin) -> io::Result<()> {
        let mut input = BufReader::new(input);
        let mut skipping = false;
        loop {
            let mut line = Vec::new();
            let length = (&mut input).take(LONGEST_LINE).read_until(b'\n', &mut line).await?;
            if length == 0 {
                return Ok(());
            }
            let too_long = length as u64 == LONGEST_LINE && !line.ends_with(b"\n");
            if std::mem::replace(&mut skipping, too_long) || line.trim_ascii().is_empty() {
                continue;
            }
            match serde_json::from_slice(&line) {
                Ok(message) => self.receive(message).await,
                Err(error) => {
                    let problem =
                        if too_long { format!("longer than {} MiB", LONGEST_LINE >> 20) } else { error.to_string() };
                    self.peer
                        .respond(Value::Null, Err(Fault(Code::Parse, format!("unreadable message: {problem}"))))
                        .await;
                }
            }
        }
    }

    async fn receive(&mut self, Incoming { id, method, params, result, error }: Incoming) {
        match (id, method.as_deref()) {
            (Some(id), Some(method)) => {
                let outcome = match method {
                    "initialize" => self.initialize(&params),
                    "session/new" => self.create(),
                    "session/load" => self.load(&params).await,
                    "session/prompt" => match self.prompt(id.clone(), &params) {
                        Ok(()) => return,
                        Err(fault) => Err(fault),
                    },
                    _ => Err(Fault(Code::MethodNotFound, "Method not found".to_owned())),
                };
                self.peer.respond(id, outcome).await;
            }
            (Some(id), None) => {
                let message = |error: Value| error["message"].as_str().unwrap_or("no reason given").to_owned();
                self.peer.answered(&id, error.map(message).map_or(Ok(result), Err));
            }
            (None, Some("session/cancel")) => {
                if let Some((_, cancel)) = self.turn.as_ref().filter(|(session, _)| params["sessionId"] == *session) {
                    // Full or closed, the turn is ending already.
                    let _ = cancel.try_send(());
                }
            }
            (None, _) => {}
        }
    }

    fn initialize(&mut self, params: &Value) -> Result<Value, Fault> {
        let brief: Brief = parse(&params["_meta"]["ccr"], "_meta.ccr (the operator is started by ccrd)")?;
        self.project = Some(Arc::new(Project::new(self.root, brief)?));
        Ok(json!({
            "protocolVersion": 1,
            "agentCapabilities": {"loadSession": true},
            "authMethods": [],
            "agentInfo": {"name": "ccr-operator", "version": env!("CARGO_PKG_VERSION")},
        }))
    }

    fn project(&self) -> Result<&Arc<Project>, Fault> {
        self.project.as_ref().ok_or_else(|| Fault(Code::InvalidRequest, "initialize comes first".to_owned()))
    }

    fn create(&self) -> Result<Value, Fault> {
        Ok(json!({"sessionId": Conversation::create(&self.project()?.brief.state_dir)?}))
    }

    fn session(&self, params: &Value) -> Result<(Client, Conversation), Fault> {
        let (project, session) = (self.project()?, parse::<String>(&params["sessionId"], "sessionId")?);
        let conversation = Conversation::load(&project.brief.state_dir, &session)?
            .ok_or_else(|| Fault(Code::NotFound, "That conversation does not exist. Clear the session.".to_owned()))?;
        Ok((Client { peer: self.peer.clone(), session, mask: project.mask.clone() }, conversation))
    }

    async fn load(&self, params: &Value) -> Result<Value, Fault> {
        let (client, conversation) = self.session(params)?;
        for entry in &conversation.entries {
            match entry {
                Entry::Prompt(text) => client.chunk("user_message_chunk", text).await,
                Entry::Answer(text) => client.say(text).await,
                Entry::Step(_) | Entry::Slip { .. } => {}
            }
        }
        Ok(json!({}))
    }

    fn prompt(&mut self, id: Value, params: &Value) -> Result<(), Fault> {
        if self.turn.as_ref().is_some_and(|(_, cancel)| !cancel.is_closed()) {
            return Err(Fault(Code::InvalidRequest, "A turn is running. Wait for it, or cancel it.".to_owned()));
        }
        let (client, conversation) = self.session(params)?;
        let blocks: Vec<Block> = parse(&params["prompt"], "prompt (the operator takes only text)")?;
        let texts = blocks.into_iter().map(|(Block::Text { text } | Block::ResourceLink { uri: text })| text);
        let prompt = texts.collect::<Vec<_>>().join("\n");
        if prompt.len() > LONGEST_PROMPT {
            let advice = format!("The message is longer than {} KiB. Send a shorter one.", LONGEST_PROMPT >> 10);
            return Err(Fault(Code::InvalidParams, advice));
        }
        let project = self.project()?.clone();
        let (cancel, mut cancelled) = mpsc::channel(1);
        self.turn = Some((client.session.clone(), cancel));
        while self.tasks.try_join_next().is_some() {}
        self.tasks.spawn(async move {
            // Dropping the receiver before the response lets the client's next prompt in.
            let cancelled = async move { cancelled.recv().await.unwrap_or(()) };
            let outcome = match turn::run(&project, &client, conversation, prompt, cancelled).await {
                Ok(stop) => Ok(json!({"stopReason": stop})),
                Err(error) => Err(Fault(Code::Internal, project.mask.apply(format!("{error:#}")))),
            };
            client.peer.respond(id, outcome).await;
        });
        Ok(())
    }
}

fn parse<T: DeserializeOwned>(value: &Value, what: &str) -> Result<T, Fault> {
    T::deserialize(value).map_err(|error| Fault(Code::InvalidParams, format!("bad {what}: {error}")))
}
