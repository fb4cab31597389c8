//! Judges reading, changing and deleting by the real path that each reaches. Paths given here are absolute.

mod disk;
mod index;
mod loss;
mod names;

pub use disk::{Disk, LONGEST_PATH, main_worktree, shared_git_folder, within};
pub use names::is_secret;

use crate::{
    Subject,
    rules::{Rule, ccr, files, reading, secrets, system},
    scene::Scene,
    text::{self, ANY, SECRET, UNKNOWN, is_glob, is_unknown, known},
};

/// What one path counts for, against the allowance of work.
const JUDGING_A_PATH: usize = 96;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// Makes something new, and leaves alone what is there.
    Create,
    Edit,
    Overwrite,
    /// Changes the mode or the owner, of all below it if `recursive`.
    Permit {
        recursive: bool,
    },
    /// Moves it to another place in the project.
    Rename,
    /// Deletes a file or an empty folder.
    Unlink,
    /// Deletes it with all below it.
    Delete,
}

impl Change {
    fn removes(self) -> bool {
        matches!(self, Self::Rename | Self::Unlink | Self::Delete)
    }

    fn reaches_below(self) -> bool {
        matches!(self, Self::Rename | Self::Delete | Self::Permit { recursive: true })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Zone {
    Ccr,
    Project,
    Temp,
    /// `/dev/null`, a terminal or a pipe.
    Stream,
    Outside,
}

impl Scene<'_> {
    pub fn zone(&self, real: &str) -> Zone {
        let roots = self.roots();
        if !self.remote && roots.private.iter().any(|folder| within(real, folder)) {
            Zone::Ccr
        } else if !self.remote && roots.project.as_ref().is_some_and(|project| within(real, project)) {
            Zone::Project
        } else if names::is_stream(real) {
            Zone::Stream
        } else if names::is_temp(real) && !within(real, &roots.home) {
            Zone::Temp
        } else {
            Zone::Outside
        }
    }

    pub fn zone_of(&mut self, path: &str) -> Zone {
        let real = self.resolve(path, true);
        self.zone(&real)
    }

    /// Judges a path that a program is given, for a use that is not known.
    pub fn mention(&mut self, path: &str) {
        // Most paths are plainly not ccr's, and are let by without a look at the disk.
        let plain = self.logical(path);
        let may_be =
            plain.contains("ccr") || self.policy.paths.private().iter().any(|it| within(&plain, &it.to_string_lossy()));
        if may_be && self.zone_of(path) == Zone::Ccr {
            self.raise(&ccr::FILES);
        }
    }

    /// Judges reading a path, and gives what is known of its contents without opening it.
    pub fn read(&mut self, path: &str, recursive: bool) -> String {
        let mut contents = String::new();
        let matches = if path.contains(text::DEEP) { Vec::new() } else { self.matches(path) };
        for path in matches.iter().map(String::as_str).chain([path]) {
            if !self.spend(JUDGING_A_PATH) {
                break;
            }
            let real = self.resolve(path, true);
            let outer = self.allowed;
            let roots = self.roots();
            let project = roots.project.as_deref().unwrap_or(&roots.home);
            let recursive = recursive || path.contains(text::DEEP);
            let (zone, folder) = (self.zone(&real), names::emptied(&real));
            // A search of the whole project is everyday work, whatever the project holds.
            let below = recursive && roots.project.as_deref() != Some(folder);
            self.allowed |= self.apply_own("read a protected file", |rule| rule.covers_reading(&real, project, below));
            let holds_keys = recursive && (within(&roots.home, folder) || names::holds_secrets(&real));
            let holds_ccr = recursive
                && !self.remote
                && zone == Zone::Outside
                && !within(&roots.home, folder)
                && roots.private.iter().any(|it| within(it, folder));
            if zone == Zone::Ccr || holds_ccr {
                self.raise(&ccr::FILES);
                contents.push(SECRET);
            } else if let Some(written) = self.disk.written(&real) {
                // A secret that the command only added to still holds what it held.
                let written = written.to_owned();
                if written.contains(SECRET) && self.is_secret_file(&real) {
                    self.raise(&secrets::READ);
                }
                contents += &written;
            } else if holds_keys || self.is_secret_file(&real) || (real != path && self.is_secret_file(path)) {
                self.raise(&secrets::READ);
                contents.push(SECRET);
            }
            self.allowed = outer;
        }
        self.spend(contents.len());
        if contents.is_empty() { UNKNOWN.into() } else { contents }
    }

    fn is_secret_file(&self, path: &str) -> bool {
        // A virtual environment may be called `.env`, and a project's `.npmrc` seldom holds a token.
        if text::file_name(path) == ".npmrc" && self.zone(path) == Zone::Project {
            return disk::read_text(path).is_some_and(|text| text.contains("_auth") && !text.contains("${"));
        }
        is_secret(path) && !(path.ends_with("env") && std::path::Path::new(path).is_dir())
    }

    pub fn change(&mut self, path: &str, change: Change) {
        if path == "/dev/null" && !change.removes() {
            return;
        }
        if path.starts_with(is_unknown) {
            return self.change_somewhere(path, change);
        }
        // An unknown part is taken for any name, but what may be so is no ground for a block.
        let (pattern, certain) = (path.replace(is_unknown, &ANY.to_string()), known(path));
        let mut targets = if certain || change.removes() { self.matches(&pattern) } else { Vec::new() };
        let matched = targets.len();
        // A pattern that matches nothing is passed on as it stands, and `[id]` is a common name for a folder.
        targets.push(if matched == 0 { pattern.replace(text::CLASS, "[") } else { pattern });
        for (n, target) in targets.iter().enumerate() {
            if !self.spend(JUDGING_A_PATH) {
                break;
            }
            let real = self.resolve(target, !change.removes() || target.ends_with('/'));
            let outer = self.allowed;
            let verb = if change.removes() { "delete a protected file" } else { "change a protected file" };
            let roots = self.roots();
            let project = roots.project.as_deref().unwrap_or(&roots.home);
            self.allowed |= self.apply_own(verb, |rule| rule.covers_changing(&real, project, change.reaches_below()));
            if let Some(rule) = self.rule_for(&real, target, change) {
                let is_guess =
                    !certain && (rule.id == files::WIPE.id || rule.id == files::DELETE_PROJECT.id || n < matched);
                let paths = if n == matched && matched > 0 { Vec::new() } else { vec![text::shown(&real).into()] };
                let is_delete = certain && !self.remote && matches!(change, Change::Unlink | Change::Delete);
                let subject = if is_delete { Subject::Delete { paths } } else { Subject::Other };
                self.raise_about(if is_guess { &reading::UNKNOWN_TARGET } else { rule }, subject);
            }
            self.allowed = outer;
        }
    }

    /// A change under a folder that is not known.
    fn change_somewhere(&mut self, path: &str, change: Change) {
        let is_nameless = !known(text::file_name(path));
        if let Some(rule) = names::runs_later(path, "") {
            self.raise(rule);
        } else if self.remote && names::is_build_output(text::file_name(path), true) {
            // Build output is the same on any machine.
        } else if matches!(change, Change::Unlink | Change::Delete | Change::Permit { recursive: true })
            || (change == Change::Overwrite && is_nameless)
        {
            self.raise(&reading::UNKNOWN_TARGET);
        }
    }

    fn rule_for(&mut self, real: &str, written: &str, change: Change) -> Option<&'static Rule> {
        let (zone, roots, folder) = (self.zone(real), self.roots(), names::emptied(real));
        let holds = |inner: &str| !self.remote && within(inner, folder);
        let deletes = matches!(change, Change::Unlink | Change::Delete);
        if deletes && (within(&roots.home, folder) || names::is_system_folder(folder)) && zone != Zone::Project {
            return Some(if folder != real && zone == Zone::Temp { &files::DELETE_OUTSIDE } else { &files::WIPE });
        }
        let holds_ccr = change.removes() && change.reaches_below() && roots.private.iter().any(|it| holds(it));
        if zone == Zone::Ccr || holds_ccr || (zone != Zone::Project && zone != Zone::Temp && names::is_ccr_part(real)) {
            return Some(&ccr::FILES);
        }
        if names::is_disk(real) && matches!(change, Change::Edit | Change::Overwrite) {
            return Some(&files::OVERWRITE_DISK);
        }
        if change.removes() && roots.project.as_deref().is_some_and(holds) {
            return (change != Change::Rename || folder == real).then_some(&files::DELETE_PROJECT);
        }
        let later = names::runs_later(real, &roots.home).or_else(|| names::runs_later(written, &roots.home));
        let is_folder_of_settings = change.removes() && names::holds_agent_settings(real);
        match zone {
            Zone::Stream | Zone::Temp | Zone::Ccr => None,
            _ if later.is_some() && !(change == Change::Create && names::is_bare_folder(real)) => later,
            _ if is_folder_of_settings => Some(&system::AGENT_SETTINGS),
            Zone::Project => self.rule_in_project(real, change),
            Zone::Outside if change == Change::Create || names::is_agents_notes(real, &roots.home) => None,
            Zone::Outside if change.removes() => Some(&files::DELETE_OUTSIDE),
            Zone::Outside if matches!(change, Change::Permit { .. }) => Some(&system::PERMISSIONS),
            Zone::Outside => Some(&files::WRITE_OUTSIDE),
        }
    }

    fn rule_in_project(&mut self, real: &str, change: Change) -> Option<&'static Rule> {
        let inside = real.get(self.roots().project.as_ref()?.len()..)?;
        if names::is_git_data(inside) && !matches!(change, Change::Create | Change::Permit { .. }) {
            let is_own = inside != "/.git" && inside.ends_with("/.git") && !self.would_lose(real, true);
            return (!is_own).then_some(&files::GIT_FOLDER);
        }
        let lost = match change {
            Change::Unlink | Change::Delete => {
                let moved_in = self.disk.moved_into(real);
                self.spend(moved_in.len() * disk::LOOK);
                self.would_lose(real, change == Change::Delete) || moved_in.iter().any(|old| self.would_lose(old, true))
            }
            Change::Overwrite => is_secret(real) && !real.contains(is_glob) && self.would_lose(real, false),
            _ => false,
        };
        lost.then_some(&files::DELETE_UNSAVED)
    }
}
