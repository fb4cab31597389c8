//! Google's Gemini API.

use super::{
    Entry, Request,
    request::{list, string},
    script::Message,
    server::Api,
};
use serde_json::{Value, json};

pub(super) const API: Api = Api { path: ":streamGenerateContent", read, stream };

fn read(body: Value) -> Request {
    let mut entries = Vec::new();
    for message in list(&body["contents"]) {
        let text = if message["role"] == "model" { Entry::Said } else { Entry::user };
        for part in list(&message["parts"]) {
            entries.extend(part["text"].as_str().map(|words| text(words.to_owned())));
            entries.extend(part.get("inlineData").map(|data| Entry::Image(string(&data["mimeType"]))));
            entries.extend(part.get("functionCall").map(|call| Entry::Called(string(&call["name"]))));
            entries.extend(part.get("functionResponse").map(|result| Entry::Result(result["response"].to_string())));
        }
    }
    let tools = list(&body["tools"]).flat_map(|tool| list(&tool["functionDeclarations"]));
    Request { entries, tools: tools.map(|tool| string(&tool["name"])).collect(), body }
}

fn stream(Message { text, call }: Message, _: u64) -> Vec<Value> {
    let text = text.map(|text| json!({"text": text}));
    let call = call.map(|(name, input)| json!({"functionCall": {"name": name, "args": input}}));
    let parts: Vec<_> = text.into_iter().chain(call).collect();
    vec![json!({
        "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110},
    })]
}
