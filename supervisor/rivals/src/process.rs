//! What `/proc` says about one process. A process that ends meanwhile gives empty answers.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    /// In clock ticks since boot. With the pid it names one process for good.
    pub started: u64,
}

pub struct Descriptor {
    number: u32,
    pub target: PathBuf,
}

impl Process {
    pub fn all() -> Vec<Self> {
        numbered(Path::new("/proc")).filter_map(Self::read).collect()
    }

    pub fn read(pid: u32) -> Option<Self> {
        let stat = text(format!("/proc/{pid}/stat"));
        // The name before the last bracket may hold anything.
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        Some(Self { pid, parent: fields.get(1)?.parse().ok()?, started: fields.get(19)?.parse().ok()? })
    }

    fn file(&self, name: impl std::fmt::Display) -> PathBuf {
        format!("/proc/{}/{name}", self.pid).into()
    }

    /// Whether its real and effective user are both this one.
    pub fn belongs_to(&self, user: u32) -> bool {
        let status = text(self.file("status"));
        let ids = status.lines().find_map(|line| line.strip_prefix("Uid:"));
        ids.is_some_and(|ids| ids.split_whitespace().take(2).all(|id| id.parse() == Ok(user)))
    }

    pub fn executable(&self) -> Option<PathBuf> {
        let path = fs::read_link(self.file("exe")).ok()?;
        Some(path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map_or_else(|| path.clone(), PathBuf::from))
    }

    /// The kernel's short name, which for a script is the script's.
    pub fn short_name(&self) -> String {
        text(self.file("comm")).trim_end().to_owned()
    }

    /// The first word of the command line, and the rest with spaces between.
    pub fn command_line(&self) -> (String, String) {
        let line = text(self.file("cmdline"));
        let line = line.trim_end_matches('\0');
        // A process that sets its title leaves one string.
        let (program, arguments) = line.split_once('\0').or_else(|| line.split_once(' ')).unwrap_or((line, ""));
        (program.to_owned(), arguments.replace('\0', " "))
    }

    pub fn descriptors(&self) -> Vec<Descriptor> {
        let folder = self.file("fd");
        let describe =
            |number: u32| Some(Descriptor { number, target: fs::read_link(folder.join(number.to_string())).ok()? });
        numbered(&folder).filter_map(describe).collect()
    }

    /// Whether the path means the same file here. In a container it may not.
    pub fn shares(&self, descriptor: &Descriptor) -> bool {
        let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
        identity(&descriptor.target)
            .is_some_and(|ours| identity(&self.file(format!("fd/{}", descriptor.number))) == Some(ours))
    }

    /// Unlike `/proc/locks`, this also names a process that inherited the lock from one that has ended.
    pub fn has_flock(&self, descriptor: &Descriptor) -> bool {
        self.details(descriptor).lines().any(|line| line.starts_with("lock:") && line.contains("FLOCK"))
    }

    pub fn can_write(&self, descriptor: &Descriptor) -> bool {
        const ACCESS_MODE: u32 = 0o3;
        let details = self.details(descriptor);
        let flags = details.lines().find_map(|line| u32::from_str_radix(line.strip_prefix("flags:")?.trim(), 8).ok());
        flags.is_some_and(|flags| flags & ACCESS_MODE != 0)
    }

    fn details(&self, descriptor: &Descriptor) -> String {
        text(self.file(format!("fdinfo/{}", descriptor.number)))
    }

    /// Whether it has a TCP connection that it opened: not one it accepted, nor one given as a standard stream.
    pub fn is_network_client(&self, descriptors: &[Descriptor]) -> bool {
        const LISTENING: &str = "0A";
        let own = descriptors.iter().filter(|descriptor| descriptor.number > 2);
        let sockets: HashSet<_> =
            own.filter_map(|it| it.target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')).collect();
        let tables = text(self.file("net/tcp")) + &text(self.file("net/tcp6"));
        let rows: Vec<_> = tables
            .lines()
            .filter_map(|row| match row.split_whitespace().collect::<Vec<_>>()[..] {
                [_, local, _, state, _, _, _, _, _, inode, ..] => Some((local.rsplit_once(':')?.1, state, inode)),
                _ => None,
            })
            .collect();
        let served: HashSet<_> =
            rows.iter().filter(|(_, state, _)| *state == LISTENING).map(|(port, ..)| port).collect();
        rows.iter().any(|(port, _, inode)| sockets.contains(inode) && !served.contains(port))
    }
}

fn numbered(folder: &Path) -> impl Iterator<Item = u32> {
    fs::read_dir(folder).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

fn text(path: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}
