//! OpenAI's Chat Completions API, streamed.

use super::{
    Entry, Request,
    request::{content, list, string},
    script::Message,
    server::Api,
};
use serde_json::{Value, json};

pub(super) const API: Api = Api { path: "/v1/chat/completions", read, stream };

fn read(body: Value) -> Request {
    let mut entries = Vec::new();
    for message in list(&body["messages"]) {
        let text = match message["role"].as_str() {
            Some("user") => Entry::user,
            Some("assistant") => Entry::Said,
            Some("tool") => Entry::Result,
            _ => continue,
        };
        entries.extend(content(&message["content"], text));
        entries.extend(list(&message["tool_calls"]).map(|call| Entry::Called(string(&call["function"]["name"]))));
    }
    Request { entries, tools: list(&body["tools"]).map(|tool| string(&tool["function"]["name"])).collect(), body }
}

fn stream(Message { text, call }: Message, serial: u64) -> Vec<Value> {
    let mut delta = json!({"role": "assistant", "content": text});
    let stop = if call.is_some() { "tool_calls" } else { "stop" };
    if let Some((name, input)) = call {
        let function = json!({"name": name, "arguments": input.to_string()});
        delta["tool_calls"] =
            json!([{"index": 0, "id": format!("call_{serial}"), "type": "function", "function": function}]);
    }
    vec![json!({
        "id": format!("chatcmpl-{serial}"), "object": "chat.completion.chunk", "model": "scripted",
        "choices": [{"index": 0, "delta": delta, "finish_reason": stop}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    })]
}
