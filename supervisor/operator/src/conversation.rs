//! What has been said and done, in a form that suits either tool protocol and survives a restart.

use crate::{excerpt, state};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::path::{Path, PathBuf};

/// About 40,000 tokens. A model with less room is sent less.
pub const MOST_BYTES: usize = 160_000;
const FADED_BYTES: usize = 200;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Prompt(String),
    /// Results live inside their step, so no crash or trimming can part a call from its result.
    Step(Step),
    /// A reply that could not be used, and what the model was told about it.
    Slip {
        text: String,
        correction: String,
    },
    Answer(String),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Step {
    pub text: String,
    /// DeepSeek refuses a history in which a step lacks the thoughts that came with it.
    pub reasoning: Option<String>,
    pub calls: Vec<Call>,
}

/// One use of a tool, as the model asked for it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The model's own name for the call, if it gave one.
    pub id: Option<String>,
    pub tool: String,
    pub arguments: Map<String, Value>,
    /// Gemini signs a call here, and refuses a history without the signature.
    pub extra_content: Option<Value>,
    pub result: Option<String>,
}

impl Call {
    pub fn outcome(&self) -> &str {
        self.result.as_deref().unwrap_or(
            "Interrupted before it finished. If the task still needs it, call it again with the same arguments: \
             nothing is committed, pushed or opened twice.",
        )
    }
}

impl Entry {
    fn size(&self) -> usize {
        serde_json::to_vec(self).map_or(0, |bytes| bytes.len())
    }

    /// Cuts what the model can get again by calling a tool.
    fn fade(&mut self, bytes: usize) {
        let cut = |text: &mut String| {
            if text.len() > bytes + 100 {
                *text = format!("{} [cut to save room]", excerpt::head(text, bytes));
            }
        };
        match self {
            Entry::Step(Step { text, reasoning, calls }) => {
                cut(text);
                reasoning.iter_mut().for_each(cut);
                for call in calls {
                    call.result.iter_mut().for_each(cut);
                    for value in call.arguments.values_mut() {
                        if let Value::String(text) = value {
                            cut(text);
                        }
                    }
                }
            }
            Entry::Slip { text, .. } => cut(text),
            Entry::Prompt(_) | Entry::Answer(_) => {}
        }
    }
}

pub fn size(entries: &[Entry]) -> usize {
    entries.iter().map(Entry::size).sum()
}

/// Shrinks `entries` towards `budget`: old results fade first, then old entries go. The last prompt always stays.
pub fn fit(entries: &mut Vec<Entry>, budget: usize) {
    let mut total = size(entries);
    let Some((_, older)) = entries.split_last_mut().filter(|_| total > budget) else { return };
    // Going well under keeps the start unchanged for a while, which is what servers cache.
    let target = budget / 4 * 3;
    for entry in older {
        if total > target {
            total -= entry.size();
            entry.fade(FADED_BYTES);
            total += entry.size();
        }
    }
    let is_prompt = |entry: &Entry| matches!(entry, Entry::Prompt(_));
    while total > target
        && let Some(next_turn) = entries.iter().skip(1).position(is_prompt)
    {
        total -= entries.drain(..=next_turn).map(|entry| entry.size()).sum::<usize>();
    }
    while total > budget && entries.len() > 2 {
        total -= entries.remove(1).size();
    }
    if let Some(last) = entries.last_mut().filter(|_| total > budget) {
        let parts = if let Entry::Step(Step { calls, .. }) = last { calls.len() * 2 } else { 1 };
        last.fade(FADED_BYTES.max(budget / parts.max(1)));
    }
}

pub struct Conversation {
    path: PathBuf,
    pub entries: Vec<Entry>,
}

impl Conversation {
    /// Starts one and gives its id.
    pub fn create(folder: &Path) -> Result<String> {
        let id = crate::random_id()?;
        Self { path: file(folder, &id), entries: Vec::new() }.save()?;
        Ok(id)
    }

    pub fn load(folder: &Path, id: &str) -> Result<Option<Self>> {
        if id.len() > 64 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        let path = file(folder, id);
        Ok(state::load(&path)?.map(|entries| Self { path, entries }))
    }

    pub fn push(&mut self, entry: Entry) -> Result<()> {
        self.entries.push(entry);
        fit(&mut self.entries, MOST_BYTES);
        self.save()
    }

    /// Gives the next call of the last step its result.
    pub fn settle(&mut self, result: String) -> Result<()> {
        if let Some(Entry::Step(Step { calls, .. })) = self.entries.last_mut()
            && let Some(call) = calls.iter_mut().find(|call| call.result.is_none())
        {
            call.result = Some(result);
        }
        self.save()
    }

    fn save(&self) -> Result<()> {
        state::save(&self.path, &self.entries)
    }
}

fn file(folder: &Path, id: &str) -> PathBuf {
    folder.join(format!("conversation-{id}.json"))
}
