//! A request to the model, whichever API carried it.

use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    Prompt(String),
    /// What the agent adds of its own, which no rule is matched against.
    Context(String),
    /// A picture's media type, in a prompt or a tool's result.
    Image(String),
    Said(String),
    /// The name of a tool that the model called.
    Called(String),
    /// What a tool gave back.
    Result(String),
}

impl Entry {
    /// Agents wrap in tags what they add in the user's name.
    pub(super) fn user(text: String) -> Self {
        if text.trim_start().starts_with('<') { Self::Context(text) } else { Self::Prompt(text) }
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    /// The conversation so far.
    pub entries: Vec<Entry>,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    pub body: Value,
}

impl Request {
    /// Whether a prompt or a tool's result contains `words`.
    pub fn mentions(&self, words: &str) -> bool {
        self.entries
            .iter()
            .any(|entry| matches!(entry, Entry::Prompt(text) | Entry::Context(text) | Entry::Result(text) if text.contains(words)))
    }

    /// Whether the history holds this text from the model.
    pub fn remembers(&self, said: &str) -> bool {
        self.entries.iter().any(|entry| matches!(entry, Entry::Said(text) if text == said))
    }

    pub fn has_image(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry, Entry::Image(_)))
    }
}

pub(super) fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub(super) fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// The text and pictures of a message whose content is a string or a list of blocks.
pub(super) fn content(value: &Value, text: fn(String) -> Entry) -> Vec<Entry> {
    let block = |block: &Value| {
        let url = block["image_url"].as_str().or(block["image_url"]["url"].as_str());
        let mime = url.and_then(|url| url.strip_prefix("data:")?.split(';').next());
        let image = mime.or(block["source"]["media_type"].as_str()).map(|mime| Entry::Image(mime.to_owned()));
        image.or_else(|| block["text"].as_str().map(|words| text(words.to_owned())))
    };
    match value.as_str() {
        Some(words) => vec![text(words.to_owned())],
        None => list(value).filter_map(block).collect(),
    }
}
