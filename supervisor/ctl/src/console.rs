//! Input and output. Data goes to standard output and everything else to standard error.

use crate::{
    colour,
    failure::{Failure, Outcome},
};
use ccr_core::{
    MAX_TEXT, Reply, Time,
    text::harmless,
    wording::{Front, Voice},
};
use jiff::{Timestamp, tz::TimeZone};
use serde::Serialize;
use std::{
    env,
    fs::{self, File},
    io::{self, BufRead, BufReader, BufWriter, IsTerminal, Read, Write},
    os::fd::{AsFd, OwnedFd},
};

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];

/// Where a command reads and writes.
pub struct Streams {
    pub input: Option<OwnedFd>,
    pub output: Box<dyn Write + Send>,
    pub errors: Box<dyn Write + Send>,
    /// Someone can be asked questions.
    pub interactive: bool,
    /// The output is a terminal that understands escapes.
    pub screen: bool,
    pub colour: bool,
    /// The errors go to a terminal that understands escapes.
    pub spinners: bool,
}

impl Streams {
    pub fn standard() -> Self {
        let capable = env::var_os("TERM").is_none_or(|term| term != "dumb");
        let screen = capable && io::stdout().is_terminal();
        Self {
            input: io::stdin().as_fd().try_clone_to_owned().ok(),
            output: Box::new(io::stdout()),
            errors: Box::new(io::stderr()),
            interactive: io::stdin().is_terminal() && io::stderr().is_terminal(),
            screen,
            colour: screen && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
            spinners: screen && io::stderr().is_terminal(),
        }
    }
}

pub struct Console {
    pub input: Option<BufReader<File>>,
    output: BufWriter<Box<dyn Write + Send>>,
    errors: Box<dyn Write + Send>,
    pub interactive: bool,
    pub screen: bool,
    pub colour: bool,
    pub json: bool,
    pub zone: TimeZone,
    spinners: bool,
    /// How often the spinner now on the screen has turned.
    turns: usize,
}

pub fn now() -> Time {
    Time(Timestamp::now().as_millisecond())
}

/// `TimeZone::system` lists the whole zone database, which takes longer than all the rest of `status`.
fn local_zone() -> TimeZone {
    let file = env::var_os("TZ").is_none().then(|| fs::read("/etc/localtime").ok()).flatten();
    file.and_then(|data| TimeZone::tzif("Local", &data).ok()).unwrap_or_else(TimeZone::system)
}

fn unwritten(error: io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::PipeClosed,
        _ => Failure::Failed(format!("The output cannot be written: {error}")),
    }
}

impl Console {
    pub fn new(streams: Streams) -> Self {
        let Streams { input, output, errors, interactive, screen, colour, spinners } = streams;
        let (input, output) = (input.map(|input| BufReader::new(input.into())), BufWriter::new(output));
        Self { input, output, errors, interactive, screen, colour, json: false, zone: local_zone(), spinners, turns: 0 }
    }

    pub fn voice(&self) -> Voice {
        Voice::new(Front::Terminal, now(), self.zone.clone())
    }

    /// Text that ccrctl made, escapes and all. It is buffered until `flush`.
    pub fn write(&mut self, text: &str) -> Outcome {
        self.stop_spinner();
        self.output.write_all(text.as_bytes()).map_err(unwritten)
    }

    pub fn line(&mut self, text: &str) -> Outcome {
        self.write(&harmless(text))?;
        self.write("\n")
    }

    pub fn flush(&mut self) -> Outcome {
        self.output.flush().map_err(unwritten)
    }

    pub fn data(&mut self, value: &impl Serialize) -> Outcome {
        self.write(&(serde_json::to_string(value).map_err(Failure::of)? + "\n"))
    }

    /// `value` under `--json`, and `words` otherwise.
    pub fn either(&mut self, value: &impl Serialize, words: &str) -> Outcome {
        if self.json { self.data(value) } else { self.line(words) }
    }

    pub fn reply(&mut self, reply: &Reply) -> Outcome {
        if self.json {
            let whole = serde_json::to_value(reply).map_err(Failure::of)?;
            return self.data(whole.get("data").unwrap_or(&serde_json::json!({})));
        }
        let words = harmless(&self.voice().reply(reply)).into_owned();
        self.write(&(if self.colour { colour::paint(reply, &words) } else { words } + "\n"))
    }

    /// A line on standard error, where a failure to write has nowhere to be told.
    pub fn remark(&mut self, text: &str) {
        self.stop_spinner();
        let _ = self.output.flush();
        let _ = writeln!(self.errors, "{}", harmless(text));
    }

    /// Shows help, the version or a mistake on the command line.
    pub fn usage(&mut self, error: &clap::Error) -> Outcome {
        let styled = error.render();
        let coloured = self.colour && (self.spinners || !error.use_stderr());
        let text = if coloured { styled.ansi().to_string() } else { styled.to_string() };
        if !error.use_stderr() {
            return self.write(&text);
        }
        let _ = self.errors.write_all(text.as_bytes());
        Err(Failure::Usage)
    }

    pub fn spin(&mut self, label: &str) {
        if self.spinners {
            let _ = write!(self.errors, "\r{} {}\x1b[K", SPINNER[self.turns % SPINNER.len()], harmless(label));
            self.turns += 1;
        }
    }

    pub fn stop_spinner(&mut self) {
        if std::mem::take(&mut self.turns) > 0 {
            let _ = self.errors.write_all(b"\r\x1b[K");
        }
    }

    /// `None` at the end of the input.
    pub fn ask(&mut self, question: &str) -> Outcome<Option<String>> {
        self.flush()?;
        let _ = write!(self.errors, "{question} ");
        Ok(self.read_line()?.map(|answer| answer.trim().to_owned()))
    }

    pub fn read_line(&mut self) -> Outcome<Option<String>> {
        let Some(input) = &mut self.input else { return Ok(None) };
        let mut line = Vec::new();
        input.take(MAX_TEXT as u64 + 1).read_until(b'\n', &mut line).map_err(unread)?;
        if line.is_empty() {
            self.input = None;
            return Ok(None);
        }
        typed(line).map(Some)
    }

    pub fn read_all(&mut self) -> Outcome<String> {
        let mut text = Vec::new();
        if let Some(input) = self.input.take() {
            input.take(MAX_TEXT as u64 + 1).read_to_end(&mut text).map_err(unread)?;
        }
        typed(text)
    }
}

fn unread(error: impl std::fmt::Display) -> Failure {
    Failure::Failed(format!("The input cannot be read: {error}"))
}

fn typed(bytes: Vec<u8>) -> Outcome<String> {
    if bytes.len() > MAX_TEXT {
        return Err(unread(format!("a message can be {} KiB at most", MAX_TEXT / 1024)));
    }
    Ok(String::from_utf8(bytes).map_err(unread)?.trim_end_matches(['\r', '\n']).to_owned())
}
