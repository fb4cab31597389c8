//! Lines of bounded length, from a peer that is not trusted to end them.

use serde::Serialize;
use std::io;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};

#[derive(Debug, PartialEq)]
pub enum Line {
    Whole(Vec<u8>),
    /// Told as soon as the limit is passed. The rest of that line is skipped.
    TooLong,
}

pub struct Lines<R> {
    reader: BufReader<R>,
    limit: usize,
    line: Vec<u8>,
    skipping: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(reader: R, limit: usize) -> Self {
        Self { reader: BufReader::new(reader), limit, line: Vec::new(), skipping: false }
    }

    /// `None` once the stream ends or breaks. Safe to cancel.
    pub async fn next(&mut self) -> Option<Line> {
        loop {
            let chunk = self.reader.fill_buf().await.unwrap_or_default();
            if chunk.is_empty() {
                return (!self.line.is_empty()).then(|| Line::Whole(std::mem::take(&mut self.line)));
            }
            let end = memchr::memchr(b'\n', chunk);
            let piece = &chunk[..end.unwrap_or(chunk.len())];
            let taken = piece.len() + usize::from(end.is_some());
            if !self.skipping {
                self.line.extend_from_slice(piece);
            }
            self.reader.consume(taken);
            if self.line.len() > self.limit {
                (self.line, self.skipping) = (Vec::new(), end.is_none());
                return Some(Line::TooLong);
            }
            if end.is_some() && !std::mem::take(&mut self.skipping) {
                return Some(Line::Whole(std::mem::take(&mut self.line)));
            }
        }
    }
}

pub async fn write_json(writer: &mut (impl AsyncWrite + Unpin), value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    writer.write_all(&line).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_long_line_is_reported_once_and_the_next_is_whole() {
        let stream = [b"one\n".as_slice(), &[b'x'; 50_000], b"\n\nlast"].concat();
        let mut lines = Lines::new(stream.as_slice(), 100);
        let whole = |text: &str| Some(Line::Whole(text.into()));
        for expected in [whole("one"), Some(Line::TooLong), whole(""), whole("last"), None] {
            assert_eq!(lines.next().await, expected);
        }
    }
}
