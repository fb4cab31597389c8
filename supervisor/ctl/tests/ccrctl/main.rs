//! ccrctl through its library entry point, against a scripted control socket.

mod chat;
mod daemon;
mod installation;
mod login;
mod offline;
mod requests;
mod waiting;

use ccr_config::Paths;
use ccr_ctl::Streams;
use std::{
    fs::{self, File},
    path::PathBuf,
};
use tempfile::TempDir;

struct Home {
    root: TempDir,
    paths: Paths,
}

#[derive(Debug)]
struct Ran {
    code: u8,
    output: String,
    errors: String,
}

impl Ran {
    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.output).unwrap_or_else(|_| panic!("{self:?}"))
    }
}

impl Home {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let paths = Paths::under(root.path(), root.path().join("home"));
        for dir in [&paths.home, &paths.config, &paths.run] {
            fs::create_dir(dir).unwrap();
        }
        Self { root, paths }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// Splits `line` at its spaces.
    fn run(&self, line: &str) -> Ran {
        self.run_with(&line.split(' ').collect::<Vec<_>>(), "", |_| {})
    }

    fn run_with(&self, args: &[&str], input: &str, adjust: impl FnOnce(&mut Streams)) -> Ran {
        fs::write(self.file("input"), input).unwrap();
        let mut streams = Streams {
            input: Some(File::open(self.file("input")).unwrap().into()),
            output: Box::new(File::create(self.file("output")).unwrap()),
            errors: Box::new(File::create(self.file("errors")).unwrap()),
            interactive: false,
            screen: false,
            colour: false,
            spinners: false,
        };
        adjust(&mut streams);
        let code = ccr_ctl::run(["ccrctl"].iter().chain(args), &self.paths, streams);
        let [output, errors] = ["output", "errors"].map(|name| fs::read_to_string(self.file(name)).unwrap());
        Ran { code, output, errors }
    }
}
