//! The control socket: one JSON request a line out, frames in.

use crate::{
    console::Console,
    failure::{Failure, Outcome},
};
use ccr_config::Paths;
use ccr_core::{Frame, MAX_FRAME, Reply, Request, Status, Update};
use rustix::event::{PollFd, PollFlags, poll};
use std::{
    collections::VecDeque,
    io::{self, BufRead, BufReader, ErrorKind, Write},
    os::unix::net::UnixStream,
    thread,
    time::{Duration, Instant},
};

/// One turn of the spinner.
const TICK: Duration = Duration::from_millis(120);
const RETRY: Duration = Duration::from_millis(20);
/// How long ccrd may take to come back.
const ABSENCE: Duration = Duration::from_mins(1);
const MAX_HELD: usize = 4096;

pub struct Connection {
    stream: BufReader<UnixStream>,
    /// The start of a frame whose end has yet to come.
    partial: Vec<u8>,
    /// Updates that came ahead of a reply.
    held: VecDeque<Update>,
}

/// What the spinner says, and how long ccrd may take. A clone or a stop's grace has no bound known here.
fn expectation(request: &Request) -> (&'static str, Option<Duration>) {
    match request {
        Request::AddProject { .. } => ("Adding the project", None),
        Request::IndexProject { .. } | Request::SearchProject { .. } => ("Indexing", None),
        Request::New { .. } | Request::Say { .. } | Request::Start { .. } => ("Sending", None),
        Request::Stop { .. } | Request::Remove { .. } | Request::Shutdown => ("Stopping", None),
        Request::Restart { .. } | Request::Clear { .. } | Request::RestartDaemon => ("Restarting", None),
        Request::Health | Request::Status { .. } | Request::Sessions | Request::Approvals | Request::Watch => {
            ("Waiting for ccrd", Some(Duration::from_secs(15)))
        }
        _ => ("Waiting for ccrd", Some(Duration::from_mins(2))),
    }
}

fn broken(_: io::Error) -> Failure {
    Failure::Disconnected
}

impl Connection {
    pub fn open(paths: &Paths) -> Outcome<Self> {
        let socket = paths.control_socket();
        let stream = UnixStream::connect(&socket).map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::ConnectionRefused => Failure::NotRunning,
            _ => Failure::file(&socket, error),
        })?;
        stream.set_read_timeout(Some(TICK)).map_err(broken)?;
        Ok(Self { stream: BufReader::new(stream), partial: Vec::new(), held: VecDeque::new() })
    }

    pub fn watching(paths: &Paths, console: &mut Console) -> Outcome<Self> {
        let mut connection = Self::open(paths)?;
        connection.call(&Request::Watch, console)?;
        Ok(connection)
    }

    /// Like `watching`, for a ccrd that is about to start.
    pub fn awaited(paths: &Paths, console: &mut Console) -> Outcome<Self> {
        let (start, mut turns) = (Instant::now(), 1);
        loop {
            match Self::watching(paths, console) {
                Err(Failure::NotRunning | Failure::Disconnected) if start.elapsed() < ABSENCE => thread::sleep(RETRY),
                Err(Failure::Disconnected) => return Err(Failure::NotRunning),
                outcome => return outcome,
            }
            if start.elapsed() > TICK * turns {
                console.spin("Waiting for ccrd to start");
                turns += 1;
            }
        }
    }

    pub fn call(&mut self, request: &Request, console: &mut Console) -> Outcome<Reply> {
        let line = serde_json::to_string(request).map_err(Failure::of)? + "\n";
        if line.len() > MAX_FRAME {
            return Err(Failure::of("That is too long to send."));
        }
        self.stream.get_ref().write_all(line.as_bytes()).map_err(broken)?;
        let (label, patience) = expectation(request);
        let (mut label, start) = (label.to_owned(), Instant::now());
        loop {
            match self.frame()? {
                Some(Frame::Replied(reply)) => return Ok(reply),
                Some(Frame::Refused(refusal)) => return Err(Failure::Refused(refusal)),
                Some(Frame::Updated(Update::Changed)) => {}
                Some(Frame::Updated(Update::Indexing { project, done, total })) => {
                    label = format!("Indexing {project}: {done} of {total}");
                    console.spin(&label);
                }
                Some(Frame::Updated(update)) => {
                    self.held.drain(..self.held.len().saturating_sub(MAX_HELD));
                    self.held.push_back(update);
                }
                None => console.spin(&label),
            }
            if patience.is_some_and(|patience| start.elapsed() > patience) {
                return Err(Failure::of("ccrd is running but does not answer. See `ccrctl logs`."));
            }
        }
    }

    pub fn status(&mut self, console: &mut Console) -> Outcome<Status> {
        match self.call(&Request::Status { session: None }, console)? {
            Reply::Status(status) => Ok(*status),
            other => Err(Failure::unexpected(other)),
        }
    }

    /// `None` when none comes within a turn of the spinner.
    pub fn update(&mut self) -> Outcome<Option<Update>> {
        if let Some(update) = self.held.pop_front() {
            return Ok(Some(update));
        }
        Ok(self.frame()?.and_then(|frame| if let Frame::Updated(update) = frame { Some(update) } else { None }))
    }

    /// Waits for the next update, with a spinner.
    pub fn next_update(&mut self, label: &str, console: &mut Console) -> Outcome<Update> {
        console.flush()?;
        loop {
            match self.update()? {
                Some(update) => return Ok(update),
                None => console.spin(label),
            }
        }
    }

    /// Whether an update that came ahead of the last reply has yet to be taken.
    pub fn has_held(&self) -> bool {
        !self.held.is_empty()
    }

    /// Sleeps until ccrd or the console has something to read. True when only the console has.
    pub fn wait_beside(&self, console: &Console) -> bool {
        if self.has_held() || !self.stream.buffer().is_empty() {
            return false;
        }
        if console.input.as_ref().is_some_and(|input| !input.buffer().is_empty()) {
            return true;
        }
        let mut sources = vec![PollFd::new(self.stream.get_ref(), PollFlags::IN)];
        sources.extend(console.input.as_ref().map(|input| PollFd::new(input.get_ref(), PollFlags::IN)));
        poll(&mut sources, None).is_ok() && sources[0].revents().is_empty()
    }

    /// Sends a request that ends ccrd, and waits for it to close the connection.
    pub fn see_off(mut self, request: &Request, console: &mut Console) -> Outcome {
        let mut outcome = self.call(request, console).map(drop);
        let start = Instant::now();
        while outcome.is_ok() {
            if start.elapsed() > ABSENCE {
                return Err(Failure::of("ccrd has not stopped after a minute. See `ccrctl logs`."));
            }
            console.spin("Waiting for ccrd to stop");
            outcome = self.frame().map(drop);
        }
        if matches!(outcome, Err(Failure::Disconnected)) { Ok(()) } else { outcome }
    }

    fn frame(&mut self) -> Outcome<Option<Frame>> {
        match self.stream.read_until(b'\n', &mut self.partial) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            Ok(_) if self.partial.ends_with(b"\n") => serde_json::from_slice(&std::mem::take(&mut self.partial))
                .map(Some)
                .map_err(|_| Failure::of("ccrd and ccrctl are of different versions. Run `ccrctl restart --daemon`.")),
            _ => Err(Failure::Disconnected),
        }
    }
}
