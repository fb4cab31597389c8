//! A push in words: the commits that it sends, and those that it drops.

use super::{HEADS, Push, Source, TAGS, Update};
use crate::{
    changes::{Stat, uncommitted},
    git::Error,
    words::{count, short},
};
use ccr_config::is_secret_path;
use std::path::PathBuf;

const MAX_COMMITS: usize = 10_000;
/// Refs past this many are only counted.
const MAX_REFS: usize = 4;

/// The commits on each side of a range, newest first.
#[derive(Default)]
struct Range {
    sent: Vec<String>,
    dropped: Vec<String>,
    /// The newest commit that both sides have.
    base: Option<String>,
    cut: bool,
}

impl Range {
    /// `2 commits, last: "Fix it"`.
    fn tell(&self, subjects: &[String]) -> String {
        let amount = format!("{}{}", if self.cut { "at least " } else { "" }, count(subjects.len(), "commit"));
        match subjects {
            [] if self.cut => "too many commits to count".to_owned(),
            [] => "no new commits".to_owned(),
            [only] => format!("{amount}: \"{only}\""),
            [newest, ..] => format!("{amount}, last: \"{newest}\""),
        }
    }
}

impl Update {
    fn name(&self) -> String {
        short(self.target.trim_start_matches(HEADS).trim_start_matches(TAGS))
    }

    fn is_tag(&self) -> bool {
        self.target.starts_with(TAGS)
    }
}

impl Push {
    /// `among_others` makes each line name its ref.
    pub fn describe(&self, among_others: bool) -> Vec<String> {
        let (tags, mut shown): (Vec<_>, Vec<_>) = self.updates.iter().partition(|update| update.is_tag());
        let bulk_tags = tags.len() > MAX_REFS;
        shown.extend(tags.iter().filter(|_| !bulk_tags));
        let named = among_others || self.updates.len() > 1;
        if shown.len() > 1 {
            shown.retain(|update| !self.changes_nothing(update));
        }
        // What destroys must not be among the refs that are only counted.
        shown.sort_by_key(|update| (!matches!(update.source, Source::Deletion), !update.forced));
        let mut lines = Vec::new();
        for update in shown.iter().take(MAX_REFS) {
            if let Err(error) = self.describe_update(update, named, &mut lines) {
                lines.push(short(&format!("Cannot tell all that happens to {}: {error}", update.name())));
            }
        }
        lines.extend(in_bulk("more ref", shown.get(MAX_REFS..).unwrap_or_default()));
        lines.extend(in_bulk("tag", if bulk_tags { &tags } else { &[] }));
        if lines.is_empty() {
            lines.push("Nothing to push as things stand".to_owned());
        }
        let remarks = [
            (self.options.force && !self.options.delete, "Overwrites anything pushed since the last fetch"),
            (self.options.mirror || self.options.prune, "Deletes what only the remote has"),
            (self.options.follow_tags, "Also sends annotated tags on these commits"),
        ];
        lines.extend(remarks.into_iter().filter(|(applies, _)| *applies).map(|(_, remark)| remark.to_owned()));
        lines.extend(self.describe_uncommitted());
        lines
    }

    fn changes_nothing(&self, update: &Update) -> bool {
        matches!(&update.source, Source::Object(new) if self.seen_at_remote(&update.target) == Some(new))
    }

    fn describe_update(&self, update: &Update, named: bool, lines: &mut Vec<String>) -> Result<(), Error> {
        let name = update.name();
        let old = self.seen_at_remote(&update.target);
        let new = match &update.source {
            Source::Object(new) => new,
            Source::Deletion => return self.describe_deletion(update, lines),
            Source::Unknown(written) => {
                lines.push(format!("{} does not exist here yet", short(written)));
                if self.branch.is_some() {
                    let range = self.unpushed("HEAD")?;
                    lines.push(format!("The current branch has {}", range.tell(&range.sent)));
                }
                return Ok(());
            }
        };
        let range = match old {
            Some(old) if old == new => Range::default(),
            Some(old) => self.range(&["--left-right", &format!("{old}...{new}")])?,
            None => self.unpushed(new)?,
        };
        // The command may not say where it goes: `git push`, `git push origin HEAD`.
        let plain = !named && self.options.refspecs.iter().any(|spec| spec.rsplit([':', '+']).next() == Some(&name));
        let label = if plain { String::new() } else { format!(" {name}") };
        let sent = range.tell(&range.sent);
        lines.push(match old {
            _ if update.is_tag() => format!("Tag {name}, {sent}"),
            Some(old) if old == new => format!("Nothing to push to {name} as things stand"),
            Some(_) if plain => sent[..1].to_uppercase() + &sent[1..],
            Some(_) => format!("To {name}, {sent}"),
            None if self.mapped("fetch", &update.target).is_some() => format!("New branch{label}, {sent}"),
            None => format!("To {name} (never fetched), {sent}"),
        });
        if !range.dropped.is_empty() {
            let dropped = range.tell(&range.dropped);
            lines.push(if update.forced {
                format!("Drops {dropped}")
            } else {
                format!("Behind the remote by {dropped}")
            });
        }
        if !range.sent.is_empty() && !range.cut {
            let base = match old.filter(|_| range.dropped.is_empty()).map(str::to_owned).or(range.base) {
                Some(base) => base,
                None => self.git.empty_tree()?,
            };
            let stat = Stat::between(&self.git, &base, new)?;
            lines.push(format!("{stat}{}", including(stat.secrets.first())));
        }
        Ok(())
    }

    fn describe_deletion(&self, update: &Update, lines: &mut Vec<String>) -> Result<(), Error> {
        let noun = if update.is_tag() { "tag" } else { "branch" };
        lines.push(format!("Deletes {noun} {} from the remote", update.name()));
        if let (Some(old), Some(tracking)) = (self.seen_at_remote(&update.target), self.mapped("fetch", &update.target))
        {
            let leave_out = |name: &str| format!("--exclude={}", name.trim_start_matches("refs/remotes/"));
            let remotes = format!("--remotes={}", self.remote);
            let range = self.range(&[old, "--not", &leave_out(&tracking), &leave_out("*/HEAD"), &remotes])?;
            lines.push(match range.sent.len() {
                0 => "Its commits are on other branches there".to_owned(),
                _ => format!("Drops {}", range.tell(&range.sent)),
            });
        }
        Ok(())
    }

    /// The same command line may commit before it pushes.
    fn describe_uncommitted(&self) -> Option<String> {
        if self.updates.iter().all(|update| matches!(update.source, Source::Deletion)) {
            return None;
        }
        let Ok(files) = uncommitted(&self.git, &[]) else {
            return Some("Plus anything that it commits first".to_owned());
        };
        let secret = including(files.iter().find(|file| is_secret_path(file)));
        (!files.is_empty())
            .then(|| format!("Plus {}{secret}, if committed first", count(files.len(), "uncommitted file")))
    }

    fn unpushed(&self, tip: &str) -> Result<Range, Error> {
        self.range(&[tip, "--not", &format!("--remotes={}/*", self.remote)])
    }

    fn range(&self, revisions: &[&str]) -> Result<Range, Error> {
        let limit = format!("--max-count={MAX_COMMITS}");
        let command = ["rev-list", "--boundary", "--format=%m%H %s", &limit];
        let listing = self.git.text([&command[..], revisions, &["--"]].concat())?;
        let mut range = Range::default();
        for line in listing.lines() {
            let (marked, subject) = line.split_once(' ').unwrap_or((line, ""));
            match marked.split_at_checked(1) {
                Some((">", _)) => range.sent.push(short(subject)),
                Some(("<", _)) => range.dropped.push(short(subject)),
                Some(("-", commit)) if range.base.is_none() => range.base = Some(commit.to_owned()),
                _ => {}
            }
        }
        range.cut = range.sent.len() + range.dropped.len() >= MAX_COMMITS;
        Ok(range)
    }
}

fn including(secret: Option<&PathBuf>) -> String {
    secret.map(|file| format!(", including {}", short(&file.to_string_lossy()))).unwrap_or_default()
}

fn in_bulk(noun: &str, updates: &[&Update]) -> Vec<String> {
    let verb = |update: &Update| match update.source {
        Source::Deletion => "Deletes",
        _ if update.forced => "Force-pushes",
        _ => "Pushes",
    };
    let line = |wanted| {
        let number = updates.iter().filter(|update| verb(update) == wanted).count();
        (number > 0).then(|| format!("{wanted} {}", count(number, noun)))
    };
    ["Deletes", "Force-pushes", "Pushes"].into_iter().filter_map(line).collect()
}
