//! The copies of ssh's files that keep git over ssh working behind the walls.

use crate::walls::View;
use std::fs;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

/// A file that the session sees in place of the real one.
pub struct StandIn {
    pub path: PathBuf,
    pub content: Vec<u8>,
    pub writable: bool,
}

pub fn stand_ins(home: &Path, view: impl Fn(&Path) -> View) -> Vec<StandIn> {
    let copy = |path: &Path, writable| {
        let path = path.canonicalize().ok().filter(|path| path.is_file() && !view(path).is_empty())?;
        Some(StandIn { content: fs::read(&path).ok()?, path, writable })
    };
    let mut stand_ins = Vec::new();

    // Root's files seem to be nobody's in the namespace, and ssh refuses to include such a file.
    if !rustix::process::getuid().is_root() {
        let folders = ["/etc/ssh/ssh_config.d", "/usr/etc/ssh/ssh_config.d"];
        let included = folders.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let included = included.chain(["/etc/crypto-policies/back-ends/openssh.config".into()]);
        let included: std::collections::BTreeSet<_> = included.flat_map(fs::canonicalize).collect();
        stand_ins.extend(included.iter().filter_map(|path| copy(path, false)));
    }

    let Some(folder) = home.join(".ssh").canonicalize().ok().filter(|folder| view(folder) == View::ReadOnly) else {
        return stand_ins;
    };
    // The session may learn new hosts, but the owner's ssh never trusts what it learned.
    let known_hosts = folder.join("known_hosts");
    let _ = fs::File::options().write(true).create_new(true).mode(0o600).open(&known_hosts);
    stand_ins.extend(copy(&known_hosts, true).filter(|copy| view(&copy.path) != View::Open));

    // ssh gives up when it cannot make its control socket in the read-only folder. The first value of a key wins.
    if let Some(mut config) = copy(&folder.join("config"), false).filter(|copy| view(&copy.path) != View::Open)
        && String::from_utf8_lossy(&config.content).to_lowercase().contains("controlpath")
    {
        config.content.splice(..0, *b"ControlPath none\n");
        stand_ins.push(config);
    }
    stand_ins
}
