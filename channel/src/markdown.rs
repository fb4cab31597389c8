//! Turns an agent's Markdown into WhatsApp's formatting, and cuts it into messages.

use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd};
use std::{mem, ops::Range};
use unicode_width::UnicodeWidthStr;

const FENCE: &str = "```";
/// Deeper lists and quotes are indented no further: a phone is narrow.
const DEEPEST_INDENT: usize = 6;
/// A longer cell overhangs its column rather than widening every row.
const WIDEST_COLUMN: usize = 40;
/// Stands for `]:` while parsing. Markdown takes `[ERROR]: timeout` for a link's definition, and shows nothing of it.
const NO_DEFINITION: &str = "]\u{2060}:";

/// Rewrites Markdown with WhatsApp's marks. Tables become aligned monospace blocks.
pub fn to_whatsapp(markdown: &str) -> String {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let markdown = &markdown.replace("]:", NO_DEFINITION);
    let mut page = Page { source: markdown, ..Page::default() };
    for (event, span) in Parser::new_ext(markdown, options).into_offset_iter() {
        match event {
            Event::Start(tag) => page.open(tag, span),
            Event::End(tag) => page.close(tag, span),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => page.text.push_str(&text),
            Event::Code(code) if page.table.is_some() => page.text.push_str(&code),
            Event::Code(code) => page.text.extend(["`", &code, "`"]),
            Event::SoftBreak | Event::HardBreak => page.text.push('\n'),
            Event::TaskListMarker(done) => page.text.push_str(if done { "☑ " } else { "☐ " }),
            Event::Rule => {
                page.end_lines();
                page.text.push_str("———");
                page.end_block();
            }
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {
                page.text.push_str(&markdown[span]);
            }
        }
    }
    page.out.trim_end().replace(NO_DEFINITION, "]:")
}

#[derive(Default)]
struct Page<'a> {
    source: &'a str,
    out: String,
    /// The block being read, not yet indented.
    text: String,
    /// A blank line is due before the next block.
    gap: bool,
    margins: Vec<Margin>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    /// What ends each open span.
    closers: Vec<&'a str>,
    /// WhatsApp's marks do not nest in themselves.
    bold: usize,
    links: Vec<(usize, String)>,
    table: Option<(Vec<Alignment>, Vec<Vec<String>>)>,
    /// Where the last cell ended in the source.
    cell_end: usize,
}

enum Margin {
    Quote,
    /// Holds the bullet until the item's first line is written.
    Item(Option<String>),
}

impl<'a> Page<'a> {
    fn open(&mut self, tag: Tag, span: Range<usize>) {
        match tag {
            Tag::Emphasis => self.open_span("_", 1, span),
            Tag::Strikethrough => {
                self.open_span("~", 1 + usize::from(self.source[span.clone()].starts_with("~~")), span)
            }
            Tag::Strong => {
                self.open_span(if self.bold == 0 { "*" } else { "" }, 2, span);
                self.bold += 1;
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((self.text.len(), dest_url.into_string()));
            }
            Tag::Heading { .. } => {
                self.end_lines();
                self.bold += 1;
            }
            Tag::BlockQuote(_) => {
                self.end_lines();
                self.margins.push(Margin::Quote);
            }
            Tag::List(first) => {
                self.end_lines();
                self.lists.push(first);
            }
            Tag::Item => {
                let bullet = match self.lists.last_mut() {
                    Some(Some(next)) => format!("{}. ", mem::replace(next, *next + 1)),
                    // It may be a line of a diff.
                    _ if self.source[span].trim_start().starts_with('+') => "+ ".to_owned(),
                    _ => "- ".to_owned(),
                };
                self.margins.push(Margin::Item(Some(bullet)));
            }
            Tag::Table(alignments) => {
                self.end_lines();
                self.table = Some((alignments, Vec::new()));
            }
            Tag::TableHead | Tag::TableRow => self.table.iter_mut().for_each(|(_, rows)| rows.push(Vec::new())),
            _ => self.end_lines(),
        }
    }

    fn open_span(&mut self, mark: &'a str, written: usize, span: Range<usize>) {
        let (before, inside) = (self.source[..span.start].chars().next_back(), &self.source[span.clone()]);
        // `2*3*4`, `src/*.rs and tests/*.rs` and `__init__` are code that Markdown takes for emphasis.
        let mid_word = before.is_some_and(|c| c.is_alphanumeric() || "/\\.=".contains(c));
        let dunder = inside.starts_with("__") && inside.bytes().all(|byte| byte == b'_' || byte.is_ascii_lowercase());
        let mark = match () {
            () if mid_word || dunder => inside.get(..written).unwrap_or(mark),
            () if self.table.is_some() => "",
            () => mark,
        };
        self.text.push_str(mark);
        self.closers.push(mark);
    }

    fn close(&mut self, tag: TagEnd, span: Range<usize>) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strikethrough | TagEnd::Strong => {
                self.bold -= usize::from(tag == TagEnd::Strong);
                self.text.extend(self.closers.pop());
            }
            TagEnd::Link | TagEnd::Image => match self.links.pop() {
                Some((start, url)) if start == self.text.len() => self.text.push_str(&url),
                Some((start, url)) if !url.is_empty() && self.text[start..] != url => {
                    self.text.extend([" (", &url, ")"]);
                }
                _ => {}
            },
            TagEnd::Heading(_) => {
                self.bold -= 1;
                if !self.text.is_empty() {
                    self.text = format!("*{}*", self.text);
                }
                self.end_block();
            }
            TagEnd::CodeBlock => {
                let code = mem::take(&mut self.text);
                self.monospace(&code);
            }
            TagEnd::Item => {
                self.end_lines();
                self.write_bullet();
                self.margins.pop();
                self.gap = false;
            }
            TagEnd::BlockQuote(_) => {
                self.end_block();
                self.margins.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.gap = self.lists.is_empty();
            }
            TagEnd::TableCell => {
                let row = self.table.as_mut().and_then(|(_, rows)| rows.last_mut());
                row.into_iter().for_each(|row| row.push(mem::take(&mut self.text)));
                self.cell_end = span.end;
            }
            // A pipe in a cell makes more cells than the table has columns, and the parser leaves those out.
            TagEnd::TableRow => {
                let rest = self.source.get(self.cell_end..span.end).unwrap_or_default();
                let rest = rest.trim_end_matches(|c: char| c == '|' || c.is_whitespace());
                let cell = self.table.as_mut().and_then(|(_, rows)| rows.last_mut()?.last_mut());
                cell.filter(|_| !rest.is_empty()).into_iter().for_each(|cell| cell.extend([" ", rest]));
            }
            TagEnd::Table => {
                let (alignments, rows) = self.table.take().unwrap_or_default();
                self.monospace(&aligned(&alignments, &rows));
            }
            TagEnd::TableHead => {}
            _ => self.end_block(),
        }
    }

    fn end_block(&mut self) {
        self.end_lines();
        self.gap = true;
    }

    fn end_lines(&mut self) {
        for line in defuse(&mem::take(&mut self.text)).lines() {
            self.write_line(line);
        }
    }

    /// Writes a bullet that no text has followed.
    fn write_bullet(&mut self) {
        if matches!(self.margins.last(), Some(Margin::Item(Some(_)))) {
            self.write_line("");
        }
    }

    fn write_line(&mut self, line: &str) {
        self.write_gap();
        let hidden = self.margins.len().saturating_sub(DEEPEST_INDENT);
        for margin in &mut self.margins[hidden..] {
            match margin {
                Margin::Quote => self.out.push_str("> "),
                Margin::Item(bullet) => self.out.push_str(bullet.take().as_deref().unwrap_or("   ")),
            }
        }
        self.out.extend([line, "\n"]);
    }

    fn write_gap(&mut self) {
        if mem::take(&mut self.gap) && !self.out.is_empty() {
            self.out.push('\n');
        }
    }

    /// Has no margin, so that copied code is unchanged.
    fn monospace(&mut self, text: &str) {
        self.write_bullet();
        self.write_gap();
        self.out.extend([FENCE, "\n", defuse(text).trim_end_matches('\n'), "\n", FENCE, "\n"]);
        self.gap = true;
    }
}

/// WhatsApp has no escapes, so a zero-width space keeps backticks in the text from ending a block.
fn defuse(text: &str) -> String {
    text.replace(FENCE, "`\u{200b}`\u{200b}`\u{200b}")
}

fn aligned(alignments: &[Alignment], rows: &[Vec<String>]) -> String {
    let widest = |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.width()).max();
    let widths: Vec<_> = (0..alignments.len()).map(|column| widest(column).unwrap_or(0).min(WIDEST_COLUMN)).collect();
    let rule: Vec<_> = widths.iter().map(|&width| "-".repeat(width)).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).zip(alignments).map(|((cell, width), alignment)| {
            let spare = width.saturating_sub(cell.width());
            let left = match alignment {
                Alignment::Right => spare,
                Alignment::Center => spare / 2,
                Alignment::Left | Alignment::None => 0,
            };
            format!("{}{cell}{}", " ".repeat(left), " ".repeat(spare - left))
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().take(1).chain([&rule]).chain(rows.iter().skip(1)).map(line).collect::<Vec<_>>().join("\n")
}

/// Cuts the output of [`to_whatsapp`] into parts of at most `max_chars`: between blocks, or else between lines
/// or words. Gives `None` when a code block or table is too long for one part, and no parts for blank text.
pub fn split(whatsapp_text: &str, max_chars: usize) -> Option<Vec<String>> {
    let text = whatsapp_text.trim_end();
    let fences: Vec<_> = text.match_indices(FENCE).map(|(at, _)| at).collect();
    let blocks: Vec<_> = fences.chunks_exact(2).map(|pair| pair[0]..pair[1] + FENCE.len()).collect();
    let block_around =
        |at: usize| blocks.get(blocks.partition_point(|block| block.end <= at)).filter(|block| block.start < at);
    let (mut parts, mut start) = (Vec::new(), 0);
    loop {
        start = text.len() - text[start..].trim_start_matches('\n').len();
        let rest = &text[start..];
        let Some((limit, next)) = rest.char_indices().nth(max_chars) else {
            parts.extend((!rest.is_empty()).then(|| rest.to_owned()));
            return Some(parts);
        };
        let window = &rest[..limit + next.len_utf8()];
        let seam = ["\n\n", "\n", " "].into_iter().find_map(|seam| {
            let mut seams = window.rmatch_indices(seam).map(|(at, _)| (at, seam.len()));
            seams.find(|&(at, _)| at > 0 && block_around(start + at).is_none())
        });
        let (cut, skipped) =
            seam.unwrap_or_else(|| (block_around(start + limit).map_or(limit, |block| block.start - start), 0));
        if cut == 0 {
            return None;
        }
        let part = rest[..cut].trim_end();
        parts.extend((!part.is_empty()).then(|| part.to_owned()));
        start += cut + skipped;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_become_whatsapps() {
        let markdown =
            "## A **big** plan\n\n**Bold**, *soft*, ~~gone~~, `a*b`\n[docs](https://x.test) <https://y.test>";
        assert_eq!(
            to_whatsapp(markdown),
            "*A big plan*\n\n*Bold*, _soft_, ~gone~, `a*b`\ndocs (https://x.test) https://y.test"
        );
    }

    #[test]
    fn code_written_as_prose_is_unchanged() {
        for text in ["2*3*4", "src/*.rs and tests/*.rs", "see __init__.py", "Vec<String> & a_b_c", "one\ntwo"] {
            assert_eq!(to_whatsapp(text), text);
        }
    }

    #[test]
    fn a_line_that_looks_like_a_link_definition_is_kept() {
        for text in
            ["[ERROR]: timeout", "Done.\n\n- [db]: down", "See [it][1].\n\n[1]: https://x.test", "```\na[i]: b\n```"]
        {
            assert_eq!(to_whatsapp(text), text);
        }
    }

    #[test]
    fn an_added_line_does_not_become_a_removed_one() {
        assert_eq!(to_whatsapp("- old\n+ new"), "- old\n\n+ new");
    }

    #[test]
    fn a_row_with_too_many_cells_keeps_them() {
        let markdown = "| Run | Why |\n|---|---|\n| a | b | to count |\n| c |\n| d | e";
        assert_eq!(to_whatsapp(markdown), "```\nRun  Why\n---  ------------\na    b | to count\nc\nd    e\n```");
    }

    #[test]
    fn lists_and_quotes_keep_their_shape() {
        let markdown = "Steps:\n\n3. one\n   * [x] inner\n4. two\n   ```sh\n   ls *\n   ```\n\n> a\n> b\n\nEnd";
        assert_eq!(to_whatsapp(markdown), "Steps:\n\n3. one\n   - ☑ inner\n4. two\n```\nls *\n```\n\n> a\n> b\n\nEnd");
    }

    #[test]
    fn a_table_is_an_aligned_block() {
        let markdown = "| File | Lines |\n|---|--:|\n| `main.rs` | **7** |\n| 日本 | 120 |";
        assert_eq!(to_whatsapp(markdown), "```\nFile     Lines\n-------  -----\nmain.rs      7\n日本       120\n```");
    }

    #[test]
    fn a_fence_inside_code_does_not_end_the_block() {
        assert_eq!(to_whatsapp("````\n```sh\nls\n```\n````").matches(FENCE).count(), 2);
    }

    #[test]
    fn deep_nesting_costs_no_more_than_its_length() {
        let markdown = format!("{}{}", "> ".repeat(2000), "word\n".repeat(2000));
        assert!(to_whatsapp(&markdown).len() < 4 * markdown.len());
    }

    #[test]
    fn text_is_cut_between_blocks_and_never_inside_code() {
        let text = "First part.\n\n```\na\n\nb\n```\n\nLast.";
        assert_eq!(split(text, 18).unwrap(), ["First part.", "```\na\n\nb\n```", "Last."]);
        assert_eq!(split(text, 100).unwrap(), [text]);
        assert_eq!(split(text, 11), None);
    }

    #[test]
    fn long_prose_is_cut_at_words_or_else_at_characters() {
        assert_eq!(split("one two three", 7).unwrap(), ["one two", "three"]);
        assert_eq!(split("ééééé", 2).unwrap(), ["éé", "éé", "é"]);
        assert_eq!(split("x", 0), None);
    }
}
