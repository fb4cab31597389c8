//! A scripted OpenAI-compatible server: chat completions, embeddings and transcriptions.
//!
//! It answers under `/v1` and under Azure's `/openai/deployments/NAME`, and refuses what OpenAI refuses: a missing
//! model, a tool call without its result, audio in a file of an unknown type.

pub use crate::endpoint::Received;

use crate::endpoint::{Endpoint, json_response, with_header};
use axum::response::Response;
use serde_json::{Value, json};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

const AUDIO_TYPES: [&str; 10] = ["flac", "m4a", "mp3", "mp4", "mpeg", "mpga", "oga", "ogg", "wav", "webm"];

/// One answer to a chat or a transcription.
#[derive(Debug, Clone)]
pub enum Reply {
    /// Native calls if the request offers tools, and otherwise fenced JSON with prose around it.
    Calls(Vec<(String, Value)>),
    /// The message's whole content, or the transcript.
    Text(String),
    /// One element of `choices`, as given.
    Choice(Value),
    Error {
        status: u16,
        message: String,
        retry_after: Option<u64>,
    },
    /// No answer, however long the client waits.
    Silence,
}

impl Reply {
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::Calls(vec![(tool.to_owned(), arguments)])
    }

    pub fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::Error { status, message: message.to_owned(), retry_after: None }
    }

    pub fn rate_limit(seconds: u64) -> Self {
        Self::Error { status: 429, message: "Rate limit reached for requests".to_owned(), retry_after: Some(seconds) }
    }
}

/// A file that was sent to be transcribed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Upload {
    pub model: String,
    pub file_name: String,
    pub audio: Vec<u8>,
}

#[derive(Default)]
struct State {
    chat: VecDeque<Reply>,
    transcripts: VecDeque<Reply>,
    key: Option<String>,
    lacks_tools: bool,
    context_bytes: Option<usize>,
    topics: Vec<String>,
    calls_made: usize,
}

pub struct OpenAi {
    endpoint: Endpoint,
    state: Arc<Mutex<State>>,
}

impl OpenAi {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let served = state.clone();
        Self { endpoint: Endpoint::start(move |request| served.lock().unwrap().answer(request)), state }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The value for `base_url`.
    pub fn url(&self) -> String {
        format!("{}/v1", self.endpoint.origin)
    }

    /// Queues the answers to the next chats. A chat beyond the script is refused with a 400.
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        self.state().chat.extend(replies);
    }

    /// Queues the answers to the next transcriptions.
    pub fn script_transcripts(&self, replies: impl IntoIterator<Item = Reply>) {
        self.state().transcripts.extend(replies);
    }

    pub fn require_key(&self, key: &str) {
        self.state().key = Some(key.to_owned());
    }

    /// Refuses chats that offer tools, as Ollama does for a model without them.
    pub fn lack_tools(&self) {
        self.state().lacks_tools = true;
    }

    /// Refuses chats whose messages are larger than this.
    pub fn limit_context(&self, bytes: usize) {
        self.state().context_bytes = Some(bytes);
    }

    /// Turns embeddings on. Each topic is one dimension, and a list of the words that count towards it.
    pub fn know_topics(&self, topics: &[&str]) {
        self.state().topics = topics.iter().map(|topic| topic.to_lowercase()).collect();
    }

    /// Every request so far, refused ones too.
    pub fn requests(&self) -> Vec<Received> {
        self.endpoint.received()
    }

    fn requests_to(&self, operation: &str) -> impl Iterator<Item = Received> {
        self.requests().into_iter().filter(move |request| request.path.ends_with(operation))
    }

    /// The body of each chat request.
    pub fn chats(&self) -> Vec<Value> {
        self.requests_to("/chat/completions").map(|request| request.json()).collect()
    }

    /// The last message of each chat request: a prompt, or what a tool gave.
    pub fn told(&self) -> Vec<String> {
        let last = |chat: &Value| Some(chat["messages"].as_array()?.last()?["content"].as_str()?.to_owned());
        self.chats().iter().filter_map(last).collect()
    }

    /// Each text that was sent to be embedded.
    pub fn embedded(&self) -> Vec<String> {
        self.requests_to("/embeddings").flat_map(|request| inputs(&request.json())).collect()
    }

    pub fn uploads(&self) -> Vec<Upload> {
        self.requests_to("/audio/transcriptions").filter_map(|request| upload(&request)).collect()
    }
}

impl State {
    fn answer(&mut self, request: &Received) -> Option<Response> {
        let azure =
            request.path.strip_prefix("/openai/deployments/").filter(|_| request.query.contains("api-version="));
        let (operation, key) = match azure.and_then(|rest| rest.split_once('/')) {
            Some((_, operation)) => (Some(operation), request.header("api-key")),
            None => {
                let key = request.header("authorization").and_then(|value| value.strip_prefix("Bearer "));
                (request.path.strip_prefix("/v1/"), key)
            }
        };
        if self.key.is_some() && key != self.key.as_deref() {
            return Some(error(401, &format!("Incorrect API key provided: {}.", key.unwrap_or_default())));
        }
        match (request.method.as_str(), operation) {
            ("POST", Some("chat/completions")) => self.chat(&request.json()),
            ("POST", Some("embeddings")) => Some(self.embeddings(&request.json())),
            ("POST", Some("audio/transcriptions")) => self.transcription(request),
            _ => Some(error(404, &format!("Invalid URL ({} {})", request.method, request.path))),
        }
    }

    fn chat(&mut self, request: &Value) -> Option<Response> {
        let native = request["tools"].is_array();
        if let Some(problem) = self.problem(request, native) {
            return Some(error(400, &problem));
        }
        let said = |text: String| json!({"message": {"role": "assistant", "content": text}, "finish_reason": "stop"});
        let mut choice = match self.chat.pop_front() {
            Some(Reply::Text(text)) => said(text),
            Some(Reply::Choice(choice)) => choice,
            Some(Reply::Calls(calls)) if native => {
                let call = |(name, arguments): (String, Value)| {
                    self.calls_made += 1;
                    let function = json!({"name": name, "arguments": arguments.to_string()});
                    json!({"id": format!("call_{}", self.calls_made), "type": "function", "function": function})
                };
                let calls: Vec<_> = calls.into_iter().map(call).collect();
                let message = json!({"role": "assistant", "content": null, "refusal": null, "tool_calls": calls});
                json!({"message": message, "finish_reason": "tool_calls"})
            }
            Some(Reply::Calls(calls)) => {
                let fenced = |(tool, arguments): &(String, Value)| {
                    format!("```json\n{:#}\n```\n", json!({"tool": tool, "arguments": arguments}))
                };
                said(format!(
                    "Next, {{one}} step:\n{}That should do it }}",
                    calls.iter().map(fenced).collect::<String>()
                ))
            }
            other => return failure(other),
        };
        choice["index"] = json!(0);
        let completion = json!({
            "id": "chatcmpl-1", "object": "chat.completion", "created": 1_700_000_000, "model": request["model"],
            "choices": [choice], "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        });
        Some(json_response(200, &completion))
    }

    fn problem(&self, request: &Value, native: bool) -> Option<String> {
        let (Some(model), Some(messages)) = (request["model"].as_str(), request["messages"].as_array()) else {
            return Some("A request needs a model and messages.".to_owned());
        };
        if native && self.lacks_tools {
            return Some(format!("{model} does not support tools"));
        }
        if self.context_bytes.is_some_and(|most| request["messages"].to_string().len() > most) {
            return Some("This model's maximum context length is exceeded. Reduce the messages.".to_owned());
        }
        let mut open: Vec<&Value> = Vec::new();
        for message in messages {
            let answers = open.iter().position(|id| **id == message["tool_call_id"]);
            match (message["role"] == "tool", answers) {
                (true, Some(call)) => drop(open.remove(call)),
                (true, None) => return Some("A message with role 'tool' must answer a tool call.".to_owned()),
                (false, _) if !open.is_empty() => break,
                (false, _) => {
                    open.extend(message["tool_calls"].as_array().into_iter().flatten().map(|call| &call["id"]))
                }
            }
        }
        open.first().map(|id| format!("The tool call {id} has no response message."))
    }

    fn embeddings(&self, request: &Value) -> Response {
        if self.topics.is_empty() {
            return error(404, &format!("The model {} does not exist.", request["model"]));
        }
        let embed = |(index, text): (usize, &String)| {
            let text = text.to_lowercase();
            let weight = |topic: &String| topic.split(' ').filter(|word| text.contains(word)).count() as f32;
            // The last dimension gives a text on no topic a direction too.
            let embedding: Vec<_> = self.topics.iter().map(weight).chain([0.1]).collect();
            json!({"object": "embedding", "index": index, "embedding": embedding})
        };
        let data: Vec<_> = inputs(request).iter().enumerate().map(embed).collect();
        json_response(200, &json!({"object": "list", "model": request["model"], "data": data}))
    }

    fn transcription(&mut self, request: &Received) -> Option<Response> {
        let Some(Upload { file_name, .. }) = upload(request) else {
            return Some(error(400, "A multipart form with a file and a model is required."));
        };
        if !file_name.rsplit_once('.').is_some_and(|(_, kind)| AUDIO_TYPES.contains(&kind)) {
            return Some(error(400, &format!("Invalid file format. Supported formats: {AUDIO_TYPES:?}")));
        }
        match self.transcripts.pop_front() {
            Some(Reply::Text(text)) => Some(json_response(200, &json!({"text": text}))),
            other => failure(other),
        }
    }
}

fn failure(reply: Option<Reply>) -> Option<Response> {
    match reply {
        Some(Reply::Silence) => None,
        Some(Reply::Error { status, message, retry_after: None }) => Some(error(status, &message)),
        Some(Reply::Error { status, message, retry_after: Some(seconds) }) => {
            Some(with_header(error(status, &message), "retry-after", seconds))
        }
        _ => Some(error(400, "The script has no reply to this request.")),
    }
}

fn error(status: u16, message: &str) -> Response {
    let kind = if status >= 500 { "server_error" } else { "invalid_request_error" };
    json_response(status, &json!({"error": {"message": message, "type": kind, "param": null, "code": null}}))
}

fn inputs(request: &Value) -> Vec<String> {
    let input = &request["input"];
    let texts = input.as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
    texts.iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

fn upload(request: &Received) -> Option<Upload> {
    let (headers, audio) = field(request, "file")?;
    let file_name = headers.split("filename=\"").nth(1)?.split('"').next()?.to_owned();
    Some(Upload { model: String::from_utf8_lossy(field(request, "model")?.1).into(), file_name, audio: audio.into() })
}

/// The headers and the content of one part of a multipart form.
fn field<'a>(request: &'a Received, name: &str) -> Option<(String, &'a [u8])> {
    let boundary = format!("\r\n--{}", request.header("content-type")?.split_once("boundary=")?.1);
    let split = |bytes: &'a [u8], mark: &str| {
        let at = bytes.windows(mark.len()).position(|window| window == mark.as_bytes())?;
        Some((&bytes[..at], &bytes[at + mark.len()..]))
    };
    let mut rest = &request.body[..];
    loop {
        let part;
        (part, rest) = split(rest, &boundary)?;
        let (headers, content) = split(part, "\r\n\r\n")?;
        let headers = String::from_utf8_lossy(headers);
        if headers.contains(&format!("; name=\"{name}\"")) {
            return Some((headers.into_owned(), content));
        }
    }
}
