//! The file system as a command would find it: the real one, overlaid with what the command has done so far.

use super::index::Index;
use crate::{
    scene::Scene,
    text::{self, DEEP, UNKNOWN, glob_fits, is_glob, known},
};
use std::{cell::OnceCell, collections::BTreeMap, fs, io::Read, path::Path, rc::Rc};

/// What one look at the disk counts for, against the allowance of work.
pub const LOOK: usize = 48;
pub const LONGEST_PATH: usize = 4096;
const MOST_LINKS: usize = 40;
const LARGEST_SCRIPT: u64 = 1 << 20;

#[derive(Default)]
pub struct Disk {
    roots: OnceCell<Rc<Roots>>,
    written: BTreeMap<String, String>,
    links: BTreeMap<String, String>,
    /// The old path of each file that has been moved, by its new one.
    moves: BTreeMap<String, String>,
    pub(super) indexes: BTreeMap<String, Rc<Index>>,
}

/// The folders that rules name, with their links resolved.
pub struct Roots {
    pub home: String,
    pub project: Option<String>,
    pub private: [String; 3],
}

pub fn within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder.trim_end_matches('/')).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The contents of a regular file of a script's size. Opening a pipe or a device could wait for ever.
pub fn read_text(path: &str) -> Option<String> {
    fs::metadata(path).ok().filter(|meta| meta.is_file() && meta.len() <= LARGEST_SCRIPT)?;
    let mut bytes = Vec::new();
    fs::File::open(path).ok()?.take(LARGEST_SCRIPT).read_to_end(&mut bytes).ok()?;
    (!bytes.contains(&0)).then(|| String::from_utf8_lossy(&bytes).into_owned())
}

pub fn names_in(folder: &str) -> impl Iterator<Item = (String, bool)> + use<> {
    let entries = fs::read_dir(if folder.is_empty() { "/" } else { folder }).into_iter().flatten().flatten();
    entries.map(|it| (it.file_name().to_string_lossy().into_owned(), it.file_type().is_ok_and(|kind| kind.is_dir())))
}

/// The project that a linked worktree belongs to. Git's own record there must point back, since the `.git` file
/// of a worktree is anyone's to write.
pub fn main_worktree(folder: &str) -> Option<String> {
    let link = read_text(&format!("{folder}/.git"))?;
    let record = Disk::default().real(link.strip_prefix("gitdir:")?.trim(), true);
    let back = read_text(&format!("{record}/gitdir"))?;
    let (main, _) = record.split_once("/.git/worktrees/")?;
    (Disk::default().real(back.trim(), true) == format!("{folder}/.git")).then(|| main.to_owned())
}

/// Where a repository keeps the settings and branches that its worktrees share.
pub fn shared_git_folder(git_folder: &str) -> String {
    let link = read_text(&format!("{git_folder}/commondir"));
    link.map_or(git_folder.to_owned(), |link| Path::new(git_folder).join(link.trim()).to_string_lossy().into_owned())
}

impl Disk {
    /// The old paths of what has been moved to `real`, or below it.
    pub(super) fn moved_into(&self, real: &str) -> Vec<String> {
        let from_here = self.moves.range(real.to_owned()..).take_while(|(new, _)| new.starts_with(real));
        from_here.filter(|(new, _)| within(new, real)).map(|(_, old)| old.clone()).collect()
    }

    pub fn written(&self, real: &str) -> Option<&str> {
        self.written.get(real).map(String::as_str)
    }

    /// `path` without `.`, `..` and links. A link at its end is followed only if `follow_last`.
    pub fn real(&self, path: &str, follow_last: bool) -> String {
        walk(path, |real, is_last| {
            // Links in these lead to the guard's own process, not the command's.
            let is_own = real.starts_with("/proc/") || (real.starts_with("/dev/") && !real.starts_with("/dev/shm/"));
            if is_own || (is_last && !follow_last) {
                return (real.starts_with("/proc/") && real.ends_with("/root")).then(|| "/".to_owned());
            }
            self.links.get(real).cloned().or_else(|| Some(fs::read_link(real).ok()?.to_string_lossy().into_owned()))
        })
    }
}

fn walk(path: &str, link_at: impl Fn(&str, bool) -> Option<String>) -> String {
    if !path.starts_with('/') || path.len() > LONGEST_PATH {
        return path.to_owned();
    }
    let (mut real, mut rest, mut at, mut links) = (String::new(), path.to_owned(), 0, 0);
    while at < rest.len() {
        let name = rest[at..].split('/').next().unwrap_or_default();
        at = rest.len().min(at + name.len() + 1);
        if name == ".." {
            real.truncate(real.rfind('/').unwrap_or(0));
        } else if !name.is_empty() && name != "." {
            let folder = real.len();
            real.extend(["/", name]);
            if let Some(target) = link_at(&real, at == rest.len()).filter(|_| links < MOST_LINKS) {
                real.truncate(if target.starts_with('/') { 0 } else { folder });
                (rest, at, links) = (format!("{target}/{}", &rest[at..]), 0, links + 1);
            }
        }
    }
    if real.is_empty() { "/".into() } else { real }
}

impl Scene<'_> {
    pub fn roots(&self) -> Rc<Roots> {
        let roots = self.disk.roots.get_or_init(|| {
            let (paths, disk) = (&self.policy.paths, Disk::default());
            let real = |path: &Path| disk.real(&path.to_string_lossy(), true);
            let (home, project) = (real(&paths.home), real(&self.context.project));
            let project = (!within(&home, &project) && !super::names::is_system_root(&project)).then_some(project);
            Rc::new(Roots { project, private: paths.private().map(real), home })
        });
        Rc::clone(roots)
    }

    pub fn resolve(&mut self, path: &str, follow_last: bool) -> String {
        let looks = path.bytes().filter(|&byte| byte == b'/').count();
        if !self.spend(path.len() + looks * (4 + path.len() / 64)) || self.remote {
            return self.logical(path);
        }
        self.disk.real(path, follow_last)
    }

    /// `path` without `.` and `..`, as `cd` reads it.
    pub fn logical(&self, path: &str) -> String {
        walk(path, |_, _| None)
    }

    pub fn exists(&self, path: &str) -> bool {
        self.remote
            || !known(path)
            || path.contains(is_glob)
            || self.disk.written.contains_key(path)
            || Path::new(path).exists()
    }

    pub fn is_folder(&self, path: &str) -> bool {
        !self.remote && Path::new(path).is_dir()
    }

    pub fn remember(&mut self, path: &str, contents: &str, append: bool) {
        if path.starts_with("/dev/") && !path.starts_with("/dev/shm/") || !self.spend(contents.len()) {
            return;
        }
        let real = self.resolve(path, true);
        match self.disk.written.get_mut(&real) {
            Some(old) if append => *old += contents,
            None if append => {
                let old =
                    if super::is_secret(&real) { text::SECRET.into() } else { read_text(&real).unwrap_or_default() };
                self.spend(old.len());
                self.disk.written.insert(real, old + contents);
            }
            _ => drop(self.disk.written.insert(real, contents.to_owned())),
        }
    }

    pub fn remember_move(&mut self, from: &str, to: &str) {
        let (from, to) = (self.resolve(from, false), self.resolve(to, false));
        let first = self.disk.moves.get(&from).cloned().unwrap_or(from);
        self.disk.moves.insert(to, first);
    }

    pub fn remember_link(&mut self, path: &str, target: &str) {
        let real = self.resolve(path, false);
        if target.len() <= LONGEST_PATH {
            self.spend(target.len() * MOST_LINKS);
            self.disk.links.insert(real, target.to_owned());
        }
    }

    /// The path of a pipe that gives `contents`.
    pub fn pipe(&mut self, contents: &str) -> String {
        let path = format!("/dev/fd/{}", 63 + self.disk.written.len());
        self.disk.written.insert(path.clone(), if contents.is_empty() { "\n" } else { contents }.to_owned());
        path
    }

    /// The text of a script or a recipe, as it will be when it runs.
    pub fn contents(&mut self, path: &str) -> Option<String> {
        let real = self.resolve(path, true);
        let written = self.disk.written(&real).map(str::to_owned);
        let text = written.or_else(|| (!self.remote && !real.starts_with("/proc/")).then(|| read_text(&real))?)?;
        Some(if self.spend(LOOK + text.len()) { text } else { UNKNOWN.into() })
    }

    /// The files that a pattern matches. Empty for a plain path.
    pub fn matches(&mut self, pattern: &str) -> Vec<String> {
        if self.remote || !pattern.contains(is_glob) || !pattern.starts_with('/') || pattern.len() > LONGEST_PATH {
            return Vec::new();
        }
        let (mut found, mut sees_hidden) = (vec![String::new()], false);
        for name in pattern.split('/').filter(|name| !name.is_empty()) {
            if name.starts_with(DEEP) {
                (found, sees_hidden) = (self.folders_below(found), true);
            } else if name.contains(is_glob) {
                let mut matched = Vec::new();
                for folder in &found {
                    let entries = names_in(folder).take_while(|_| self.spend(LOOK / 4 + name.len()));
                    let visible =
                        entries.filter(|(it, _)| sees_hidden || !it.starts_with('.') || name.starts_with('.'));
                    matched
                        .extend(visible.filter(|(it, _)| glob_fits(name, it)).map(|(it, _)| format!("{folder}/{it}")));
                }
                found = matched;
            } else {
                found.iter_mut().for_each(|path| path.extend(["/", name]));
                found.retain(|path| self.spend(LOOK) && fs::symlink_metadata(path).is_ok());
            }
        }
        found.sort();
        if pattern.ends_with('/') {
            found.iter_mut().for_each(|path| path.push('/'));
        }
        found
    }

    /// Only the project is searched, less its build output: elsewhere the folder decides, whatever is in it.
    fn folders_below(&mut self, mut folders: Vec<String>) -> Vec<String> {
        folders.retain(|folder| self.zone_of(folder) == super::Zone::Project);
        let mut next = 0;
        while let Some(folder) = folders.get(next).cloned().filter(|_| self.spend(LOOK)) {
            let is_searched = |name: &str| name != ".git" && !super::names::is_build_output(name, true);
            let inner = names_in(&folder).filter(|(name, is_folder)| *is_folder && is_searched(name));
            folders.extend(inner.map(|(name, _)| format!("{folder}/{name}")));
            next += 1;
        }
        folders
    }

    /// The top of the git repository that holds `path`, and its git folder.
    pub fn repository(&self, path: &str) -> Option<(String, String)> {
        let top = Path::new(path).ancestors().find(|folder| folder.is_absolute() && folder.join(".git").exists())?;
        let dot_git = top.join(".git").to_string_lossy().into_owned();
        let linked = read_text(&dot_git).and_then(|text| Some(top.join(text.strip_prefix("gitdir:")?.trim())));
        Some((top.to_string_lossy().into_owned(), linked.map_or(dot_git, |it| it.to_string_lossy().into_owned())))
    }
}
