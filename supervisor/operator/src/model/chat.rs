//! The chat completions format, under either tool protocol.

use super::json_protocol;
use crate::conversation::{Call, Entry, Step};
use crate::tools::CATALOGUE;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

const MOST_CALLS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    Native,
    Json,
}

pub enum Reply {
    Step(Step),
    Answer(String),
    Unusable { text: String, problem: String },
}

#[derive(Deserialize)]
pub struct Completion {
    choices: Vec<Choice>,
}

#[derive(Deserialize)]
struct Choice {
    message: Message,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Message {
    content: Option<String>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    tool_calls: Option<Vec<ToolCall>>,
}

#[derive(Deserialize)]
struct ToolCall {
    id: Option<String>,
    function: Function,
    extra_content: Option<Value>,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    #[serde(default)]
    arguments: Value,
}

pub fn request(model: &str, protocol: Protocol, instructions: &str, entries: &[Entry]) -> Value {
    let tools =
        CATALOGUE.iter().map(|tool| json!({"name": tool.name, "description": tool.about, "parameters": tool.schema()}));
    let mut messages = Messages(Vec::new());
    match protocol {
        Protocol::Native => {
            messages.say("system", instructions);
            entries.iter().enumerate().for_each(|(place, entry)| messages.native(place, entry));
            messages.complete_reasoning();
            let tools: Vec<_> = tools.map(|function| json!({"type": "function", "function": function})).collect();
            json!({"model": model, "messages": messages.0, "tools": tools})
        }
        Protocol::Json => {
            let tools: String = tools.map(|tool| format!("\n{tool}")).collect();
            messages.say("system", &format!("{instructions}\n\nTools:{tools}\n\n{}", json_protocol::FORM));
            entries.iter().for_each(|entry| messages.json(entry));
            json!({"model": model, "messages": messages.0})
        }
    }
}

struct Messages(Vec<Value>);

impl Messages {
    /// Joins neighbours of one role, since several chat templates demand that roles alternate.
    fn say(&mut self, role: &str, text: &str) {
        match self.0.last_mut() {
            Some(last) if last["role"] == role => {
                last["content"] = json!(format!("{}\n\n{text}", last["content"].as_str().unwrap_or_default()));
            }
            _ => self.0.push(json!({"role": role, "content": text})),
        }
    }

    fn slip(&mut self, text: &str, correction: &str) {
        self.say("assistant", if text.is_empty() { "(nothing)" } else { text });
        self.say("user", correction);
    }

    fn native(&mut self, place: usize, entry: &Entry) {
        match entry {
            Entry::Prompt(text) => self.say("user", text),
            Entry::Answer(text) => self.say("assistant", text),
            Entry::Slip { text, correction } => self.slip(text, correction),
            Entry::Step(Step { text, reasoning, calls }) => {
                let (mut asked, mut results) = (Vec::new(), Vec::new());
                for (n, call) in calls.iter().enumerate() {
                    let id = call.id.clone().unwrap_or_else(|| format!("c{place:06}{n:02}"));
                    let function = json!({"name": call.tool, "arguments": json!(call.arguments).to_string()});
                    let wire = json!({"id": id, "type": "function", "function": function});
                    asked.push(with(wire, "extra_content", &call.extra_content));
                    results.push(json!({"role": "tool", "tool_call_id": id, "content": call.outcome()}));
                }
                let message = json!({"role": "assistant", "content": text, "tool_calls": asked});
                self.0.push(with(message, "reasoning_content", reasoning));
                self.0.extend(results);
            }
        }
    }

    /// A server that sends thoughts wants the field on every message of the model's.
    fn complete_reasoning(&mut self) {
        if self.0.iter().any(|message| message["reasoning_content"].is_string()) {
            for message in self.0.iter_mut().filter(|m| m["role"] == "assistant" && m["reasoning_content"].is_null()) {
                message["reasoning_content"] = json!("");
            }
        }
    }

    fn json(&mut self, entry: &Entry) {
        match entry {
            Entry::Prompt(text) => self.say("user", text),
            Entry::Answer(text) => {
                self.say(
                    "assistant",
                    &json_protocol::write("finish", &Map::from_iter([("answer".into(), json!(text))])),
                );
            }
            Entry::Slip { text, correction } => self.slip(text, &format!("{correction} {}", json_protocol::FORM)),
            Entry::Step(Step { calls, .. }) => {
                for call in calls {
                    self.say("assistant", &json_protocol::write(&call.tool, &call.arguments));
                    self.say("user", &format!("Result of {}:\n{}", call.tool, call.outcome()));
                }
            }
        }
    }
}

/// Strict servers refuse a field that they do not know, even as null.
fn with(mut object: Value, field: &str, value: &Option<impl Serialize>) -> Value {
    if let Some(value) = value {
        object[field] = json!(value);
    }
    object
}

pub fn reply(protocol: Protocol, completion: Completion) -> Reply {
    let Some(Choice { message, finish_reason }) = completion.choices.into_iter().next() else {
        return Reply::Unusable { text: String::new(), problem: "The reply was empty.".to_owned() };
    };
    let text = without_thoughts(&message.content.or(message.refusal).unwrap_or_default()).to_owned();
    let native = message.tool_calls.unwrap_or_default();
    let calls = match finish_reason.as_deref() {
        Some("length") => {
            Err("The reply was cut off at the length limit. Say less, and make smaller edits.".to_owned())
        }
        Some("content_filter") => Err("The server's content filter stopped the reply.".to_owned()),
        _ if native.len() > MOST_CALLS => Err(format!("Make at most {MOST_CALLS} tool calls at a time. None was run.")),
        _ if !native.is_empty() => native.into_iter().map(call).collect(),
        _ if text.is_empty() => Err("The reply was empty.".to_owned()),
        _ => {
            let call = match (protocol, json_protocol::read_bare(&text)) {
                (_, Some(call)) => Ok(call),
                (Protocol::Json, None) => json_protocol::read(&text),
                (Protocol::Native, None) => return Reply::Answer(text),
            };
            match call {
                Ok(call) => return Reply::Step(Step { calls: vec![call], ..Step::default() }),
                Err(problem) => Err(problem),
            }
        }
    };
    match calls {
        Ok(calls) => Reply::Step(Step { text, reasoning: message.reasoning_content, calls }),
        Err(problem) => Reply::Unusable { text, problem },
    }
}

fn call(ToolCall { id, function, extra_content }: ToolCall) -> Result<Call, String> {
    let arguments = arguments(&function.name, function.arguments)?;
    Ok(Call { id: id.filter(|id| !id.is_empty()), tool: function.name, arguments, extra_content, result: None })
}

/// OpenAI sends an object written as a string, and some servers the object itself.
pub fn arguments(tool: &str, given: Value) -> Result<Map<String, Value>, String> {
    let parsed = match given {
        Value::Null => Ok(Map::new()),
        Value::String(text) if text.trim().is_empty() => Ok(Map::new()),
        Value::String(text) => serde_json::from_str(&text),
        other => serde_json::from_value(other),
    };
    parsed.map_err(|error| format!("The arguments of {tool} are not a JSON object: {error}. Nothing was run."))
}

/// Reasoning models open with their thoughts, which may rehearse calls that they do not mean to make.
fn without_thoughts(text: &str) -> &str {
    match text.trim().strip_prefix("<think>") {
        Some(thoughts) => thoughts.split_once("</think>").map_or("", |(_, reply)| reply.trim()),
        // Some chat templates write the opening tag themselves. JSON has no line break inside a string.
        None => text.split_once("\n</think>").map_or(text, |(_, reply)| reply).trim(),
    }
}
