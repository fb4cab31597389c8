//! Anthropic's Messages API.

use super::{
    Entry, Request,
    request::{content, list, string},
    script::Message,
    server::Api,
};
use serde_json::{Value, json};

pub(super) const API: Api = Api { path: "/v1/messages", read, stream };

fn read(body: Value) -> Request {
    let mut entries = Vec::new();
    for message in list(&body["messages"]) {
        let text = match message["role"].as_str() {
            Some("assistant") => Entry::Said,
            Some("user") => Entry::user,
            _ => Entry::Context,
        };
        if message["content"].is_string() {
            entries.extend(content(&message["content"], text));
        }
        for block in list(&message["content"]) {
            entries.extend(match block["type"].as_str() {
                Some("tool_use") => vec![Entry::Called(string(&block["name"]))],
                Some("tool_result") => content(&block["content"], Entry::Result),
                _ => content(&json!([block]), text),
            });
        }
    }
    Request { entries, tools: list(&body["tools"]).map(|tool| string(&tool["name"])).collect(), body }
}

fn stream(Message { text, call }: Message, serial: u64) -> Vec<Value> {
    let stop = if call.is_some() { "tool_use" } else { "end_turn" };
    let text = text.map(|text| (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text})));
    let call = call.map(|(name, input)| {
        let block = json!({"type": "tool_use", "id": format!("toolu_{serial}"), "name": name, "input": {}});
        (block, json!({"type": "input_json_delta", "partial_json": input.to_string()}))
    });
    let mut events = vec![json!({"type": "message_start", "message": {
        "id": format!("msg_{serial}"), "type": "message", "role": "assistant", "model": "scripted", "content": [],
        "usage": {"input_tokens": 100, "output_tokens": 1},
    }})];
    for (index, (block, delta)) in text.into_iter().chain(call).enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 10}}));
    events.push(json!({"type": "message_stop"}));
    events
}
