//! OpenAI's Responses API.

use super::{
    Entry, Request,
    request::{content, list, string},
    script::Message,
    server::Api,
};
use serde_json::{Value, json};

pub(super) const API: Api = Api { path: "/v1/responses", read, stream };

fn read(body: Value) -> Request {
    let entry = |item: &Value| match (item["type"].as_str(), item["role"].as_str()) {
        (Some("function_call"), _) => vec![Entry::Called(string(&item["name"]))],
        (Some("function_call_output"), _) => content(&item["output"], Entry::Result),
        (_, Some("assistant")) => content(&item["content"], Entry::Said),
        (_, Some("user")) => content(&item["content"], Entry::user),
        _ => Vec::new(),
    };
    // Codex offers its tools even when it asks for a title, which it wants as JSON.
    let tools = list(&body["tools"]).filter(|_| body["text"]["format"].is_null());
    let tools = tools.map(|tool| string(&tool["name"])).collect();
    Request { entries: list(&body["input"]).flat_map(entry).collect(), tools, body }
}

fn stream(Message { text, call }: Message, serial: u64) -> Vec<Value> {
    let id = format!("resp_{serial}");
    let mut events = vec![json!({"type": "response.created", "response": {"id": id}})];
    if let Some(text) = text {
        let item = |content| json!({"type": "message", "id": format!("msg_{serial}"), "role": "assistant", "content": content});
        events.push(json!({"type": "response.output_item.added", "item": item(json!([]))}));
        events.push(json!({"type": "response.output_text.delta", "delta": text}));
        events.push(
            json!({"type": "response.output_item.done", "item": item(json!([{"type": "output_text", "text": text}]))}),
        );
    }
    if let Some((name, input)) = call {
        let item = json!({"type": "function_call", "call_id": format!("call_{serial}"), "name": name, "arguments": input.to_string()});
        events.push(json!({"type": "response.output_item.done", "item": item}));
    }
    let usage = json!({"input_tokens": 100, "output_tokens": 10, "total_tokens": 110});
    events.push(json!({"type": "response.completed", "response": {"id": id, "usage": usage}}));
    events
}
