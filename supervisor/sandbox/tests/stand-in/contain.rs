//! Stands in for ccrd: `contain [OPTION VALUE]... -- COMMAND...` runs the command in the current folder.
//!
//! The pid of the tree goes to the file named by `--pid`, and a launch error to standard error, with status 99.

use ccr_sandbox::{Launch, Walls};
use std::process::exit;

fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    if args[0] == ccr_sandbox::ENTRY {
        ccr_sandbox::enter();
    }
    let paths = ccr_config::Paths::from_env().unwrap();
    let outcome = match args[0].as_str() {
        "check" => ccr_sandbox::check(&paths).map(|()| 0),
        "greet" => return println!("hello from inside"),
        "tidy" => return ccr_sandbox::tidy(&paths),
        _ => run(&args, Walls::standard(&paths)),
    };
    exit(outcome.unwrap_or_else(|error| {
        eprintln!("{error}");
        99
    }));
}

fn run(args: &[String], mut walls: Walls) -> Result<i32, ccr_sandbox::LaunchError> {
    let (options, command) = args.split_at(args.iter().position(|arg| arg == "--").unwrap());
    let mut launch = Launch { command: command[1..].to_vec(), dir: ".".into(), ..Launch::default() };
    let (mut sandbox, mut pid_file) = (true, None);
    for option in options.chunks(2) {
        let value = &option[1];
        match option[0].as_str() {
            "--hide" => walls.hidden.push(value.into()),
            "--read-only" => walls.read_only.push(value.into()),
            "--open" => walls.open.push(value.into()),
            "--sandbox" => sandbox = value == "true",
            "--dir" => launch.dir = value.into(),
            "--lock" => launch.lock = Some(value.into()),
            "--env" => launch.env.extend(value.split_once('=').map(|(name, value)| (name.into(), value.into()))),
            "--pid" => pid_file = Some(value),
            "--unlink" => std::fs::remove_file(value).unwrap(),
            other => panic!("unknown option {other}"),
        }
    }
    launch.walls = sandbox.then_some(walls);
    let (mut command, setup) = launch.command().unwrap();
    let mut tree = command.spawn().unwrap();
    let started = setup.wait();
    if let Some(file) = pid_file {
        std::fs::write(file, format!("{}\n", tree.id())).unwrap();
    }
    let status = tree.wait().unwrap();
    started.map(|()| status.code().unwrap_or(98))
}
