//! `ccr-guard`: an agent's hook event in, its decision out.

mod dialect;
mod wire;

pub use wire::{Agent, Decision, Question, UnknownAgent};

use crate::{Judgement, Policy, Verdict, judge};
use ccr_config::Paths;
use dialect::{Event, Reply};
use std::{
    io::{self, BufRead, BufReader, IsTerminal, Read, Write},
    os::unix::net::UnixStream,
    process::ExitCode,
    time::Duration,
};

/// The timeout that `install` gives the hook. An agent runs the tool when its hook times out.
pub(crate) const HOOK_TIMEOUT: Duration = Duration::from_secs(3600);
const MARGIN: Duration = Duration::from_secs(10);
/// Room for a tool call that writes a large file.
const LARGEST_EVENT: u64 = 64 << 20;
/// All three agents take this as a refusal, and any other failure as consent.
const REFUSED: u8 = 2;

const USAGE: &str = "Usage: ccr-guard [claude|codex|gemini] [--timeout SECONDS]

Reads an agent's hook event on standard input and prints the decision. The timeout is the one that
the agent gives this hook. Set it up with `ccrctl guard install`; try it with `ccrctl guard check`.";

pub fn main() -> ExitCode {
    std::panic::set_hook(Box::new(|panic| {
        let _ = writeln!(io::stderr(), "ccr-guard failed, so the action is blocked: {panic}");
        std::process::exit(REFUSED.into());
    }));
    match run().and_then(|reply| io::stdout().write_all(reply.as_bytes()).map_err(|error| error.to_string())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(problem) => {
            let _ = writeln!(io::stderr(), "ccr-guard blocked this: {problem}");
            REFUSED.into()
        }
    }
}

fn run() -> Result<String, String> {
    let (mut agent, mut timeout) = (None, None);
    let mut args = std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned());
    while let Some(arg) = args.next() {
        match arg.as_str() {
            "-h" | "--help" => return Ok(format!("{USAGE}\n")),
            "-V" | "--version" => return Ok(format!("ccr-guard {}\n", env!("CARGO_PKG_VERSION"))),
            "--timeout" => {
                let seconds =
                    args.next().and_then(|it| it.parse().ok()).ok_or("--timeout takes a number of seconds")?;
                timeout = Some(Duration::from_secs(seconds));
            }
            name => agent = Some(name.parse::<Agent>().map_err(|error| error.to_string())?),
        }
    }
    if io::stdin().is_terminal() {
        return Err(format!("it expects a hook event.\n\n{USAGE}"));
    }
    let mut input = Vec::with_capacity(16 << 10);
    io::stdin().take(LARGEST_EVENT + 1).read_to_end(&mut input).map_err(|error| error.to_string())?;
    if input.len() as u64 > LARGEST_EVENT {
        return Err("the hook event is larger than 64 MiB".into());
    }
    respond(&input, agent, timeout, &Paths::from_env().map_err(|error| error.to_string())?)
}

/// What to print for a hook event, or why it is blocked unread. `timeout` is the one that the agent gives the hook.
pub fn respond(input: &[u8], agent: Option<Agent>, timeout: Option<Duration>, paths: &Paths) -> Result<String, String> {
    let event: Event =
        serde_json::from_slice(input).map_err(|error| format!("the hook event is not valid: {error}"))?;
    let agent = agent.unwrap_or_else(|| event.agent());

    let policy = Policy::load(paths).map_err(|error| format!("{error}. Nothing runs until the owner corrects it."))?;
    let (action, context) = event.read(agent)?;
    let judgement = judge(&action, &context, &policy);
    let why = explained(&judgement);
    let reply = match judgement.verdict {
        Verdict::Pass => Reply::NoObjection,
        Verdict::Block => Reply::Deny(format!("Blocked by ccr's guard. {why}")),
        Verdict::Ask => {
            let timeout = timeout.unwrap_or(agent.default_timeout());
            let wait_secs = timeout.saturating_sub(MARGIN.min(timeout / 2)).as_secs().max(1);
            match UnixStream::connect(paths.hook_socket()) {
                Ok(daemon) => ask(&daemon, &Question { agent, cwd: context.cwd, action, judgement, wait_secs }),
                Err(_) => Reply::Prompt(why),
            }
        }
    };
    Ok(reply.spoken_to(agent))
}

fn explained(judgement: &Judgement) -> String {
    let strictest = judgement.findings.iter().filter(|finding| finding.verdict == judgement.verdict).take(3);
    strictest.map(|it| format!("{} [{}: {}]", it.reason, it.rule, it.part)).collect::<Vec<_>>().join(" ")
}

fn ask(mut daemon: &UnixStream, question: &Question) -> Reply {
    let mut exchange = || -> io::Result<Decision> {
        let wait = Some(Duration::from_secs(question.wait_secs));
        daemon.set_write_timeout(Some(MARGIN / 4))?;
        daemon.set_read_timeout(wait)?;
        daemon.write_all((serde_json::to_string(question)? + "\n").as_bytes())?;
        let mut line = String::new();
        BufReader::new(daemon.take(1 << 20)).read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    };
    let why = explained(&question.judgement);
    match exchange() {
        Ok(Decision::Allowed) => Reply::Approved,
        Ok(Decision::Denied { reason }) => Reply::Deny(format!("Not allowed: {reason}")),
        Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) => {
            Reply::Deny(format!("The owner did not answer in {} seconds. {why}", question.wait_secs))
        }
        Err(_) => Reply::Prompt(why),
    }
}
