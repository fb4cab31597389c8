//! A control socket that answers from a script, and the values that scripts answer with.

use crate::Home;
use ccr_config::{AgentKind, TransportKind};
use ccr_core::*;
use std::{
    io::{BufRead, BufReader, Write},
    os::unix::net::UnixListener,
    sync::{Arc, Mutex},
    thread,
};

pub enum Step {
    Send(Box<Frame>),
    HangUp,
}

pub struct Daemon(Arc<Mutex<Vec<Request>>>);

impl Daemon {
    /// Serves one connection at a time. `Watch` is answered without the script.
    pub fn start(home: &Home, mut script: impl FnMut(&Request) -> Vec<Step> + Send + 'static) -> Self {
        let _ = std::fs::remove_file(home.paths.control_socket());
        let listener = UnixListener::bind(home.paths.control_socket()).unwrap();
        let heard = Arc::new(Mutex::new(Vec::new()));
        let daemon = Self(heard.clone());
        thread::spawn(move || {
            'connections: for stream in listener.incoming().flatten() {
                for line in BufReader::new(&stream).lines().map_while(Result::ok) {
                    let request: Request = serde_json::from_str(&line).unwrap();
                    heard.lock().unwrap().push(request.clone());
                    for step in if request == Request::Watch { vec![reply(Reply::Watching)] } else { script(&request) }
                    {
                        let Step::Send(frame) = step else { continue 'connections };
                        let _ = writeln!(&stream, "{}", serde_json::to_string(&frame).unwrap());
                    }
                }
            }
        });
        daemon
    }

    pub fn answering(home: &Home, answer: Reply) -> Self {
        Self::start(home, move |_| vec![reply(answer.clone())])
    }

    pub fn heard(&self) -> Vec<Request> {
        self.0.lock().unwrap().clone()
    }

    pub fn prompts(&self) -> Vec<String> {
        self.heard()
            .into_iter()
            .filter_map(|it| if let Request::Say { text, .. } = it { Some(text) } else { None })
            .collect()
    }
}

pub fn reply(reply: Reply) -> Step {
    Step::Send(Box::new(Frame::Replied(reply)))
}

pub fn refuse(refusal: Refusal) -> Step {
    Step::Send(Box::new(Frame::Refused(refusal)))
}

pub fn update(update: Update) -> Step {
    Step::Send(Box::new(Frame::Updated(update)))
}

pub fn message(text: &str) -> Step {
    update(Update::Message { text: text.to_owned() })
}

pub fn session(state: SessionState) -> SessionView {
    SessionView {
        id: SessionId::main(),
        state,
        kind: AgentKind::Claude,
        project: None,
        dir: "/code/shop".into(),
        selected: true,
        sandbox: true,
        pid: None,
        up_since: None,
        restarts: 0,
        next_attempt: None,
        doing: None,
        queued: 0,
        problem: None,
    }
}

pub fn status() -> Status {
    let link = LinkView {
        state: LinkState::Up,
        transport: TransportKind::Native,
        number: "+15550001111".parse().ok(),
        since: Time(0),
        next_attempt: None,
        reconnects: 0,
        outbox: 0,
        problem: None,
    };
    Status {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        // No process has this number.
        pid: i32::MAX as u32,
        started_at: Time(0),
        link,
        sessions: vec![session(SessionState::Idle)],
        approvals: Vec::new(),
        web: None,
        agents: Vec::new(),
        problems: Vec::new(),
    }
}

pub fn told(status: Status) -> Step {
    reply(Reply::Status(Box::new(status)))
}

pub fn approval() -> ApprovalView {
    ApprovalView {
        id: "k7m2q".parse().unwrap(),
        session: Some(SessionId::main()),
        who: "main".to_owned(),
        action: "git push origin fix".to_owned(),
        ask: Ask::Action {
            verb: "push".into(),
            reason: "It publishes.".into(),
            consequences: vec![],
            reversible: true,
        },
        asked_at: Time(0),
        expires_at: Time(0),
    }
}

pub fn queued() -> Step {
    reply(Reply::Queued { session: session(SessionState::Working), task: TaskId(7), created: false })
}

pub fn task(id: i64, state: TaskState, answer: &str) -> TaskView {
    TaskView {
        id: TaskId(id),
        session: SessionId::main(),
        project: None,
        by: None,
        prompt: String::new(),
        state,
        answer: Some(answer.to_owned()),
        cost_usd: None,
        pull_request: None,
        created_at: Time(0),
        ended_at: None,
    }
}

pub fn task_is(state: TaskState, answer: &str) -> Step {
    reply(Reply::Task { task: task(7, state, answer), steps: Vec::new() })
}

pub fn ended(id: i64, state: TaskState, answer: &str) -> Step {
    update(Update::TaskEnded { task: task(id, state, answer) })
}
