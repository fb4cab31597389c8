//! Cuts a file into the pieces that are ranked, and picks the lines of a piece to show.

use super::{Hit, words};
use crate::excerpt;

const FEWEST_LINES: u32 = 12;
const MOST_LINES: u32 = 60;
const MOST_BYTES: usize = 3000;
const SHOWN_LINES: usize = 10;
const SHOWN_LINE_BYTES: usize = 200;

pub struct Chunk<'a> {
    pub first_line: u32,
    pub last_line: u32,
    pub text: &'a str,
}

/// Cuts fall before a paragraph at the outer two levels, where definitions start in most languages. They depend on the
/// text around them and not on line numbers, so an edit leaves most pieces, and their embeddings, as they were.
pub fn chunks(text: &str) -> Vec<Chunk<'_>> {
    let mut chunks = Vec::new();
    let (mut start, mut end, mut first_line, mut lines, mut after_blank) = (0, 0, 1, 0, false);
    for line in text.split_inclusive('\n') {
        let blank = line.trim().is_empty();
        let outer = !line.starts_with("     ") && !line.starts_with("\t\t");
        let paragraph = after_blank && !blank && lines >= if outer { FEWEST_LINES } else { MOST_LINES / 2 };
        if lines > 0 && (paragraph || lines == MOST_LINES || end - start + line.len() > MOST_BYTES) {
            chunks.push(Chunk { first_line, last_line: first_line + lines - 1, text: &text[start..end] });
            (start, first_line, lines) = (end, first_line + lines, 0);
        }
        (end, lines, after_blank) = (end + line.len(), lines + 1, blank);
    }
    chunks.push(Chunk { first_line, last_line: first_line + lines - 1, text: &text[start..] });
    chunks.retain(|chunk| !chunk.text.trim().is_empty());
    chunks
}

/// The few lines between `first_line` and `last_line` of a file that hold most of `terms`.
pub fn hit(path: String, file: &str, first_line: u32, last_line: u32, terms: &[String]) -> Option<Hit> {
    let lines: Vec<_> = file.lines().take(last_line as usize).skip(first_line as usize - 1).collect();
    // Comparing starts stands in for the index's stemming: "parsing" finds "parser".
    let stems: Vec<_> =
        terms.iter().map(|term| &term[..term.ceil_char_boundary(term.len().saturating_sub(3).max(4))]).collect();
    let found = |line: &&str| {
        let words = words::of(line).to_lowercase();
        let has = |stem: &str| words.split(' ').any(|word| word.starts_with(stem));
        stems.iter().enumerate().fold(0u64, |set, (bit, stem)| set | u64::from(has(stem)) << bit)
    };
    let found: Vec<_> = lines.iter().map(found).collect();
    let window = |start: usize| start..lines.len().min(start + SHOWN_LINES);
    let score = |start: &usize| {
        let distinct = found[window(*start)].iter().fold(0, |all, set| all | set).count_ones();
        (distinct, found[*start].count_ones())
    };
    let start = (0..lines.len()).rev().filter(|start| !lines[*start].trim().is_empty()).max_by_key(score)?;
    let shown = &lines[window(start)];
    let shown = &shown[..=shown.iter().rposition(|line| !line.trim().is_empty())?];
    let first_line = first_line + start as u32;
    let snippet = shown.iter().map(|line| excerpt::head(line, SHOWN_LINE_BYTES)).collect::<Vec<_>>().join("\n");
    Some(Hit { path, first_line, last_line: first_line + shown.len() as u32 - 1, snippet })
}
