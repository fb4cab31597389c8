//! A pairing folder, and shells that play other programs around it.

use ccr_config::{Paths, RivalRule};
use ccr_rivals::Why;
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, PipeWriter};
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

pub struct Scene {
    pub paths: Paths,
    server: TcpListener,
    root: TempDir,
}

/// A process that ends when this is dropped.
pub struct Actor {
    pub pid: u32,
    pidfd: OwnedFd,
    _input: PipeWriter,
}

impl Scene {
    pub fn new() -> Self {
        let root = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let paths = Paths::under(root.path(), root.path().to_owned());
        fs::create_dir_all(paths.pairing()).unwrap();
        fs::write(paths.pairing().join("store.db"), "").unwrap();
        Self { paths, server: TcpListener::bind("127.0.0.1:0").unwrap(), root }
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// Runs `script` in a shell called `name`, which then waits with `held` as its descriptor 3.
    ///
    /// The shell is orphaned, because the searcher's own descendants are never rivals.
    pub fn start(&self, name: &str, script: &str, held: impl Into<Stdio>) -> Actor {
        let (waiting, input) = io::pipe().unwrap();
        let mut parent = Command::new("/bin/sh")
            .args(["-c", r#"[ -e "$0" ] || cp /bin/sh "$0"; exec 3<&0; "$0" -c "$1" <&2 2>/dev/null &"#])
            .arg(self.program(name))
            .arg(format!("{script}\necho $$; read line"))
            .env("PAIRING", self.paths.pairing())
            .stdin(held)
            .stdout(Stdio::piped())
            .stderr(waiting)
            .spawn()
            .unwrap();
        let pid = BufReader::new(parent.stdout.take().unwrap()).lines().next().unwrap().unwrap().parse().unwrap();
        parent.wait().unwrap();
        let pidfd = pidfd_open(Pid::from_raw(pid).unwrap(), PidfdFlags::empty()).unwrap();
        Actor { pid: pid.cast_unsigned(), pidfd, _input: input }
    }

    pub fn lock(&self) -> File {
        let file = File::create(self.paths.pairing_lock()).unwrap();
        file.lock().unwrap();
        file
    }

    pub fn listener(&self) -> OwnedFd {
        self.server.try_clone().unwrap().into()
    }

    /// The client's end, and the server's.
    pub fn connection(&self) -> (OwnedFd, OwnedFd) {
        let client = TcpStream::connect(self.server.local_addr().unwrap()).unwrap();
        (client.into(), self.server.accept().unwrap().0.into())
    }

    pub fn accused(&self, rules: &[RivalRule]) -> Vec<(u32, Why)> {
        ccr_rivals::find(&self.paths, rules).iter().map(|rival| (rival.pid, rival.why)).collect()
    }
}

impl Actor {
    pub fn signal(&self, signal: Signal) {
        pidfd_send_signal(&self.pidfd, signal).unwrap();
    }
}

pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "waited a minute in vain");
        std::thread::sleep(Duration::from_millis(5));
    }
}
