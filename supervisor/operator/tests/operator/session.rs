//! A project, its operator, and the client's side of the protocol.

use ccr_config::{OperatorSettings, Secret};
use ccr_operator::Brief;
use ccr_testkit::github::{GitHub, TOKEN};
use ccr_testkit::openai::{OpenAi, Reply};
use serde_json::{Value, json};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;
use tempfile::TempDir;

pub const API_KEY: &str = "sk-loopback-0000000000000000";
pub const CART: &str = "def cartTotal(items):\n    return sum(items) - 1\n";
const FILES: &[(&str, &str)] = &[("src/cart.py", CART), ("README.md", "# Shop\n"), (".gitignore", "build/\n")];
/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Session {
    process: Option<Process>,
    id: Value,
    pub home: TempDir,
    pub root: PathBuf,
    pub brief: Brief,
    pub model: OpenAi,
    pub github: GitHub,
    /// Every message from the operator.
    pub heard: Vec<Value>,
    /// Runs as the project's one check, and gives its output when it fails.
    pub check: fn(&Path) -> Option<String>,
}

struct Process {
    child: Child,
    lines: Receiver<String>,
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

/// Where a turn has got to.
#[derive(Debug)]
pub enum Pause {
    Question(Question),
    Ended { stop: String, said: String },
    Failed(String),
}

#[derive(Debug)]
pub struct Question {
    id: Value,
    pub summary: String,
    pub details: String,
}

impl Pause {
    #[track_caller]
    pub fn question(self) -> Question {
        let Self::Question(question) = self else { panic!("expected a question, got {self:?}") };
        question
    }

    #[track_caller]
    pub fn answer(self) -> String {
        match self {
            Self::Ended { stop, said } if stop == "end_turn" => said,
            other => panic!("expected an answer, got {other:?}"),
        }
    }

    #[track_caller]
    pub fn failure(self) -> String {
        let Self::Failed(message) = self else { panic!("expected a failure, got {self:?}") };
        message
    }
}

impl Session {
    /// A fresh clone of the shop. The operator starts at the first prompt, so `brief` can be changed until then.
    pub fn new() -> Self {
        let (home, model, github) = (tempfile::tempdir().unwrap(), OpenAi::start(), GitHub::start(FILES));
        let (root, token) = (home.path().join("shop"), Some(Secret::new(TOKEN)));
        ccr_operator::clone(&github.clone_url(), &root, token.as_ref(), &github.api_url()).unwrap();
        model.require_key(API_KEY);
        let settings = OperatorSettings {
            base_url: Some(model.url()),
            model: Some("scripted".into()),
            api_key: Some(Secret::new(API_KEY)),
            github_url: github.api_url(),
            github_token: token,
            ..OperatorSettings::default()
        };
        let brief = Brief {
            model: settings,
            github_token: None,
            remote_url: Some(github.clone_url()),
            default_branch: None,
            has_checks: true,
            state_dir: home.path().join("state"),
            index: home.path().join("state/index.db"),
        };
        Self { process: None, id: Value::Null, home, root, brief, model, github, heard: Vec::new(), check: |_| None }
    }

    /// Programs in the home's `bin` come first in the operator's `PATH`, and its standard error goes to `log`.
    fn start(&mut self) {
        let home = self.home.path();
        let mut operator = Command::new(env!("CARGO_BIN_EXE_ccr-operator-stand-in"));
        operator.env_clear().env("HOME", home).current_dir(&self.root);
        operator.env("PATH", format!("{}/bin:{}", home.display(), std::env::var("PATH").unwrap()));
        operator.stderr(File::options().create(true).append(true).open(home.join("log")).unwrap());
        let mut child = operator.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let ((sender, lines), output) = (channel(), BufReader::new(child.stdout.take().unwrap()));
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        self.process = Some(Process { child, lines });
        self.request("initialize", json!({"protocolVersion": 1, "_meta": {"ccr": self.brief}}));
        if self.id.is_null() {
            self.id = self.request("session/new", json!({"cwd": self.root, "mcpServers": []}))["sessionId"].take();
        } else {
            self.request("session/load", json!({"sessionId": self.id, "cwd": self.root, "mcpServers": []}));
        }
    }

    /// `kill -9`. The next prompt starts another operator, which loads the conversation.
    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        writeln!(self.process.as_mut().unwrap().child.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    pub fn receive(&mut self) -> Value {
        let line = self.process.as_ref().unwrap().lines.recv_timeout(PATIENCE);
        let line =
            line.unwrap_or_else(|error| panic!("{error}: {:?}", fs::read_to_string(self.home.path().join("log"))));
        self.heard.push(serde_json::from_str(&line).unwrap());
        self.heard.last().unwrap().clone()
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"id": method, "method": method, "params": params}));
        let mut response = std::iter::repeat_with(|| self.receive()).find(|message| message["id"] == method).unwrap();
        assert!(response["error"].is_null(), "{response}");
        response["result"].take()
    }

    /// Sends a prompt and waits for nothing.
    pub fn begin(&mut self, text: &str) {
        if self.process.is_none() {
            self.start();
        }
        let params = json!({"sessionId": self.id, "prompt": [{"type": "text", "text": text}]});
        self.send(json!({"id": "turn", "method": "session/prompt", "params": params}));
    }

    pub fn prompt(&mut self, text: &str, script: impl IntoIterator<Item = Reply>) -> Pause {
        self.model.script(script);
        self.begin(text);
        self.wait()
    }

    pub fn cancel(&mut self) -> Pause {
        self.send(json!({"method": "session/cancel", "params": {"sessionId": self.id}}));
        self.wait()
    }

    pub fn allow(&mut self, question: Question) -> Pause {
        self.send(json!({"id": question.id, "result": {"outcome": {"outcome": "selected", "optionId": "allow"}}}));
        self.wait()
    }

    pub fn deny(&mut self, question: Question, reason: &str) -> Pause {
        let result = json!({"outcome": {"outcome": "selected", "optionId": "reject"}, "_meta": {"reason": reason}});
        self.send(json!({"id": question.id, "result": result}));
        self.wait()
    }

    fn wait(&mut self) -> Pause {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let mut said = String::new();
        loop {
            let message = self.receive();
            let (id, params) = (message["id"].clone(), &message["params"]);
            match message["method"].as_str() {
                Some("session/update") if params["update"]["sessionUpdate"] == "agent_message_chunk" => {
                    said += &text(&params["update"]["content"]["text"]);
                }
                Some("_ccr/run_checks") => {
                    let output = (self.check)(&self.root);
                    let check = json!({"command": "make test", "passed": output.is_none(), "output": output.unwrap_or_default()});
                    self.send(json!({"id": id, "result": {"checks": [check]}}));
                }
                Some("session/request_permission") => {
                    let shown = &params["toolCall"]["rawInput"]["ccr_publish"];
                    let details = shown["details"].as_array().unwrap().iter().map(text).collect::<Vec<_>>().join("\n");
                    return Pause::Question(Question { id, summary: text(&shown["summary"]), details });
                }
                Some(_) => {}
                None if message["error"].is_object() => return Pause::Failed(text(&message["error"]["message"])),
                None => return Pause::Ended { stop: text(&message["result"]["stopReason"]), said },
            }
        }
    }

    /// One turn of one call that asks the owner nothing. Gives what the model is told.
    #[track_caller]
    pub fn tool(&mut self, name: &str, arguments: Value) -> String {
        self.prompt("Go on", [Reply::call(name, arguments), finish("Done.")]).answer();
        self.last_told()
    }

    /// The same for a call that asks the owner, who says yes.
    #[track_caller]
    pub fn allowed_tool(&mut self, name: &str, arguments: Value) -> String {
        let question = self.prompt("Go on", [Reply::call(name, arguments), finish("Done.")]).question();
        self.allow(question).answer();
        self.last_told()
    }

    pub fn last_told(&self) -> String {
        self.model.told().pop().unwrap()
    }

    /// Leaves the fix uncommitted on the branch `fix/total`.
    pub fn prepare_fix(&mut self) {
        self.prompt("Fix the total", [branch(), edit(), finish("Fixed.")]).answer();
    }

    pub fn push_fix(&mut self) {
        self.prepare_fix();
        crate::assert_has(&self.allowed_tool("commit_and_push", json!({"message": "Fix the total"})), &["Pushed"]);
    }

    /// Git in the workspace, as the owner would run it.
    pub fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(&self.root);
        let output =
            git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(args).output().unwrap();
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        write(&self.root.join(path), content);
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, content)).unwrap();
}

/// Written by a child, since a file that this process has open for writing while another test forks cannot be run.
pub fn write_script(path: &Path, body: &str) {
    let install = r#"mkdir -p "${1%/*}" && printf '#!/bin/sh\n%s\n' "$2" > "$1" && chmod +x "$1""#;
    assert!(Command::new("sh").args(["-c", install, "sh"]).arg(path).arg(body).status().unwrap().success());
}

pub fn branch() -> Reply {
    Reply::call("create_branch", json!({"name": "fix/total"}))
}

pub fn edit() -> Reply {
    Reply::call("edit_file", json!({"path": "src/cart.py", "old_text": "sum(items) - 1", "new_text": "sum(items)"}))
}

pub fn push() -> Reply {
    Reply::call("commit_and_push", json!({"message": "Fix the total"}))
}

pub fn open_pull() -> Reply {
    Reply::call("create_pull_request", json!({"title": "Fix the total", "body": "It was {one} short."}))
}

pub fn finish(answer: &str) -> Reply {
    Reply::call("finish", json!({"answer": answer}))
}
