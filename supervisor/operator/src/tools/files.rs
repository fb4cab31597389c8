//! The tools that search, read and change files.

use super::Project;
use crate::excerpt::{self, count};
use crate::secrets::MASK;
use crate::{search, workspace::Place};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::PoisonError;

const PAGE_BYTES: usize = 16 << 10;
const LONGEST_LINE: usize = 4000;
const MOST_LISTED: usize = 200;

impl Project {
    pub(super) async fn search(&self, query: &str, limit: usize) -> Result<String> {
        let found = search::find(self.workspace.root(), &self.brief.index, &self.brief.model, query, limit).await?;
        let mut parts: Vec<_> = found
            .hits
            .iter()
            .map(|hit| format!("{}:{}-{}\n{}", hit.path, hit.first_line, hit.last_line, hit.snippet))
            .collect();
        if parts.is_empty() {
            parts.push("Nothing matched. Try other words, or list_files.".to_owned());
        }
        if let Some(caveat) = found.caveat {
            parts.insert(0, caveat);
            self.embed_in_background();
        }
        Ok(parts.join("\n\n"))
    }

    fn embed_in_background(&self) {
        let mut task = self.embedding.lock().unwrap_or_else(PoisonError::into_inner);
        if task.as_ref().is_none_or(|task| task.is_finished()) {
            let (root, brief) = (self.workspace.root().to_owned(), self.brief.clone());
            *task = Some(tokio::spawn(async move {
                if let Err(error) = search::index(&root, &brief.index, &brief.model, |_| ()).await {
                    eprintln!("Embedding the project stopped. {error:#}");
                }
            }));
        }
    }

    pub(super) fn list(&self, path: &str) -> Result<String> {
        let folder = self.workspace.place(path)?;
        let mut files: Vec<_> = self
            .workspace
            .files()
            .map(|(file, _)| file)
            .filter(|file| Path::new(file).starts_with(folder.path()))
            .collect();
        ensure!(!files.is_empty(), "There are no files under {path:?}, or git ignores them. List the folder above it.");
        files.sort();
        if files.len() <= MOST_LISTED {
            return Ok(files.join("\n"));
        }
        let mut children = BTreeMap::<String, usize>::new();
        for file in &files {
            let depth = folder.path().iter().count();
            let child = file.match_indices('/').nth(depth).map_or(file.as_str(), |(slash, _)| &file[..=slash]);
            *children.entry(child.to_owned()).or_default() += 1;
        }
        let describe = |(child, files): (String, usize)| match child.ends_with('/') {
            true => format!("{child} ({})", count(files, "file")),
            false => child,
        };
        Ok(children.into_iter().map(describe).collect::<Vec<_>>().join("\n"))
    }

    pub(super) fn read(&self, path: &str, first: Option<usize>, last: Option<usize>) -> Result<String> {
        let text = self.mask.apply(self.workspace.read_text(&self.workspace.place(path)?)?);
        let (total, first) = (text.lines().count(), first.unwrap_or(1).max(1));
        if total == 0 {
            return Ok("The file is empty.".to_owned());
        }
        let last = last.unwrap_or(total).min(total);
        ensure!(first <= last, "There are no lines in that range: {path} has {}.", count(total, "line"));
        let mut page = String::new();
        for (number, line) in (1..=last).zip(text.lines()).skip(first - 1) {
            if page.len() > PAGE_BYTES {
                return Ok(format!("{page}[The file has {total} lines. Read on with first_line {number}.]"));
            }
            page += &format!("{number}\t{}\n", excerpt::head(line, LONGEST_LINE));
        }
        Ok(page)
    }

    pub(super) fn write(&self, path: &str, content: &str) -> Result<String> {
        let place = self.workspace.place(path)?;
        let before = self.workspace.read_text(&place).unwrap_or_default();
        let hidden = content.contains(MASK) && self.mask.apply(before.clone()) != before;
        ensure!(!hidden, "That would overwrite a secret with {MASK}. Use edit_file on the other lines.");
        self.save(&place, &with_line_ends_of(&before, content))?;
        Ok(format!("Wrote {place}: {}.", count(content.lines().count(), "line")))
    }

    pub(super) fn delete(&self, path: &str) -> Result<String> {
        Ok(format!("Deleted {}.", self.workspace.remove(path)?))
    }

    pub(super) fn edit(&self, path: &str, old: &str, new: &str, all: bool) -> Result<String> {
        let place = self.workspace.place(path)?;
        let text = String::from_utf8(self.workspace.read(&place)?).ok();
        let text = text.with_context(|| format!("{place} is not UTF-8, and an edit would damage it."))?;
        ensure!(!old.is_empty(), "old_text is empty. Give the text to replace, or use write_file.");
        ensure!(old != new, "old_text and new_text are the same.");
        // read_file shows no carriage returns, so the model cannot be expected to send them.
        let crlf = old.replace('\n', "\r\n");
        let old = if text.contains(old) && !(old.starts_with('\n') && text.contains(&crlf)) { old } else { &crlf };
        let Some(start) = text.find(old) else {
            anyhow::bail!("old_text is not in {place}. {}", near_miss(&text, old))
        };
        let line = |offset: usize| text[..offset].matches('\n').count() + 1;
        let again = text.rfind(old).filter(|last| *last != start);
        if let Some(last) = again.filter(|_| !all) {
            let (first, last) = (line(start), line(last));
            anyhow::bail!(
                "old_text occurs more than once, from line {first} to line {last}. Add nearby lines to it, or set all."
            );
        }
        self.save(&place, &text.replace(old, &with_line_ends_of(&text, new)))?;
        Ok(format!("Edited {place}: {}, from line {}.", count(text.matches(old).count(), "place"), line(start)))
    }

    /// Recorded just before the file changes, so that a crash cannot leave a new file that a commit would pass over,
    /// and a refusal cannot mark one of the owner's to be committed.
    fn save(&self, place: &Place, text: &str) -> Result<()> {
        self.workspace.write(place, text, || self.record(|ledger| ledger.written.extend([place.to_string()])))
    }
}

fn with_line_ends_of(file: &str, text: &str) -> String {
    let is_crlf = file.matches("\r\n").count() * 2 > file.matches('\n').count();
    if is_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.to_owned() }
}

fn near_miss(text: &str, old: &str) -> String {
    let opening = old.lines().map(str::trim).find(|line| !line.is_empty());
    match text.lines().position(|line| Some(line.trim()) == opening) {
        Some(index) => format!("Its first line is like line {}: read from there and copy the text exactly.", index + 1),
        None => "Read the file again and copy the text exactly, without line numbers.".to_owned(),
    }
}
