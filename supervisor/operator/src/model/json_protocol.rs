//! Tool calls written as JSON in a reply's text, for models that have no native ones.

use crate::conversation::Call;
use serde_json::{Deserializer, Map, Value, json};

pub const FORM: &str =
    r#"Reply with exactly one JSON object: {"tool": "NAME", "arguments": {...}}. To answer the owner, call finish."#;

/// A call in the form that [`read`] gives back unchanged.
pub fn write(tool: &str, arguments: &Map<String, Value>) -> String {
    format!(r#"{{"tool": {}, "arguments": {}}}"#, json!(tool), json!(arguments))
}

/// The one call in `text`, whatever fences or prose surround it, or what is wrong. Nothing is guessed or repaired.
pub fn read(text: &str) -> Result<Call, String> {
    let mut calls = Vec::new();
    let mut rest = text;
    while let Some(brace) = rest.find('{') {
        rest = &rest[brace..];
        let mut values = Deserializer::from_str(rest).into_iter::<Map<String, Value>>();
        let used = match values.next() {
            Some(Ok(object)) => {
                calls.extend(call(object)?);
                values.byte_offset()
            }
            // Looking further would find objects inside the broken call's strings, and take them for calls.
            Some(Err(error)) if opens_a_call(rest) => return Err(format!("The JSON is not valid: {error}.")),
            _ => 1,
        };
        rest = &rest[used..];
    }
    calls.dedup();
    match calls.len() {
        0 => Err("The reply held no tool call.".to_owned()),
        1 => Ok(calls.remove(0)),
        several => Err(format!("The reply held {several} tool calls, and none was run.")),
    }
}

/// The call, if `text` is nothing else. Some servers take native tools and then leave the call in the text.
pub fn read_bare(text: &str) -> Option<Call> {
    let text = text.trim_start_matches("<tool_call>").trim_end_matches("</tool_call>").trim();
    call(serde_json::from_str(text.trim_start_matches("```json").trim_matches('`')).ok()?).ok()?
}

fn opens_a_call(text: &str) -> bool {
    let key = text[1..].trim_start().trim_start_matches(['"', '\'']);
    let after = ["tool", "name", "arguments"].iter().find_map(|name| key.strip_prefix(name));
    // Other keys, such as the model's thoughts, may come before the tool's.
    let names_a_tool = || text[1..].split('{').next().is_some_and(|keys| keys.contains(r#""tool":"#));
    after.is_some_and(|after| after.trim_start_matches(['"', '\'', ' ']).starts_with(':')) || names_a_tool()
}

/// Models that were trained on other formats say `name` for `tool`, and `parameters` or `args` for `arguments`.
fn call(mut object: Map<String, Value>) -> Result<Option<Call>, String> {
    let arguments = ["arguments", "parameters", "args"].iter().find_map(|key| object.remove(*key));
    let named = object.remove("tool").or_else(|| object.remove("name").filter(|_| arguments.is_some()));
    let Some(Value::String(tool)) = named else { return Ok(None) };
    let arguments = super::chat::arguments(&tool, arguments.unwrap_or(Value::Object(object)))?;
    Ok(Some(Call { tool, arguments, ..Call::default() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_found_among_fences_prose_and_other_objects() {
        for text in [
            r#"{"tool": "read_file", "arguments": {"path": "a}{\"b"}}"#,
            "Sure!\n```json\n{\"tool\": \"read_file\", \"arguments\": {\"path\": \"a}{\\\"b\"}}\n```\nThen {more}.",
            r#"In fn f() { g({name}) } or {"name": "x"}: {"name": "read_file", "parameters": {"path": "a}{\"b"}}"#,
            r#"{"tool": "read_file", "path": "a}{\"b"}"#,
        ] {
            let call = read(text).unwrap();
            assert_eq!((call.tool.as_str(), json!(call.arguments)), ("read_file", json!({"path": "a}{\"b"})), "{text}");
        }
    }

    #[test]
    fn a_missing_broken_or_second_call_is_refused() {
        for (text, problem) in [
            ("All done.", "no tool call"),
            (r#"{"tool": "run_checks"} {"tool": "list_files"}"#, "2 tool calls"),
            (r#"{"tool": "write_file", "arguments": {"content": "{"tool": "run_checks"}"}}"#, "not valid"),
            (r#"{"why": "x", "tool": "write_file", "content": "{"tool": "run_checks"}"}"#, "not valid"),
            (r#"{"tool": "read_file", "arguments": {"path": "a"#, "not valid"),
            (r#"{"tool": "read_file", "arguments": [1]}"#, "not a JSON object"),
        ] {
            assert!(read(text).unwrap_err().contains(problem), "{text}");
        }
    }
}
