//! Which refs a `git push` would change, worked out as git does but from local knowledge alone.

mod account;
mod options;

use crate::git::{Error, Git};
use options::Options;
use std::collections::BTreeMap;

const HEADS: &str = "refs/heads/";
const TAGS: &str = "refs/tags/";

pub struct Push {
    git: Git,
    options: Options,
    config: Vec<(String, String)>,
    /// Each ref's full name, and its object.
    refs: BTreeMap<String, String>,
    /// The branch that is checked out.
    branch: Option<String>,
    remote: String,
    updates: Vec<Update>,
}

struct Update {
    source: Source,
    /// The full name at the remote.
    target: String,
    forced: bool,
}

enum Source {
    Object(String),
    Deletion,
    /// An earlier part of the command line may make it, or the shell may fill it in.
    Unknown(String),
}

/// Carries `name` across a refspec whose sides may each hold one `*`.
fn carry(name: &str, from: &str, to: &str) -> Option<String> {
    let Some((start, end)) = from.split_once('*') else { return (name == from).then(|| to.to_owned()) };
    Some(to.replacen('*', name.strip_prefix(start)?.strip_suffix(end)?, 1))
}

impl Push {
    pub fn resolve(git: Git, args: &[String]) -> Result<Self, Error> {
        let format = "--format=%(HEAD)%(objectname) %(refname)";
        let listing = git.text(["for-each-ref", format, HEADS, TAGS, "refs/remotes/"])?;
        let config = git.text(["config", "--list", "-z"])?;
        let entries = || listing.lines().filter_map(|line| Some((line.starts_with('*'), line[1..].split_once(' ')?)));
        let config = config.split('\0').map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
        let mut push = Self {
            options: Options::read(args),
            config: config.map(|(key, value)| (key.to_owned(), value.to_owned())).collect(),
            refs: entries().map(|(_, (object, name))| (name.to_owned(), object.to_owned())).collect(),
            branch: entries().find(|(current, _)| *current).map(|(_, (_, name))| name.to_owned()),
            remote: String::new(),
            updates: Vec::new(),
            git,
        };
        push.remote = push.options.remote.as_deref().unwrap_or_else(|| push.default_remote()).to_owned();
        push.options.mirror |= push.is_on(&format!("remote.{}.mirror", push.remote));
        push.options.follow_tags |= push.is_on("push.followtags");
        for refspec in push.refspecs() {
            let updates = push.expand(&refspec)?;
            push.updates.extend(updates);
        }
        Ok(push)
    }

    /// The objects that it would send.
    pub fn tips(&self) -> impl Iterator<Item = &str> {
        self.updates.iter().filter_map(|update| match &update.source {
            Source::Object(object) => Some(object.as_str()),
            Source::Deletion | Source::Unknown(_) => None,
        })
    }

    fn settings(&self, key: &str) -> Vec<&str> {
        self.config.iter().filter(|(name, _)| name == key).map(|(_, value)| value.as_str()).collect()
    }

    fn is_on(&self, key: &str) -> bool {
        self.settings(key).pop().is_some_and(|value| ["true", "yes", "on", "1"].contains(&&*value.to_lowercase()))
    }

    fn branch_setting(&self, branch: Option<&str>, key: &str) -> Option<&str> {
        self.settings(&format!("branch.{}.{key}", branch?.strip_prefix(HEADS)?)).pop()
    }

    fn default_remote(&self) -> &str {
        let of_branch = |key| self.branch_setting(self.branch.as_deref(), key);
        let remotes = self.config.iter().filter_map(|(key, _)| key.strip_prefix("remote.")?.strip_suffix(".url"));
        let only = <[&str; 1]>::try_from(remotes.collect::<Vec<_>>()).ok().map(|[only]| only);
        let chosen = of_branch("pushremote").or(self.settings("remote.pushdefault").pop()).or(of_branch("remote"));
        chosen.or(only).unwrap_or("origin")
    }

    fn refspecs(&self) -> Vec<String> {
        let Options { refspecs, delete, all, mirror, tags, .. } = &self.options;
        let mut specs: Vec<_> =
            refspecs.iter().map(|spec| if *delete { format!(":{spec}") } else { spec.clone() }).collect();
        specs.extend((*all || *mirror).then(|| format!("{HEADS}*")));
        specs.extend((*tags || *mirror).then(|| format!("{TAGS}*")));
        if specs.is_empty() {
            specs.extend(self.settings(&format!("remote.{}.push", self.remote)).into_iter().map(str::to_owned));
        }
        if specs.is_empty() {
            let matching = self.settings("push.default").pop() == Some("matching");
            specs.push(if matching { ":" } else { self.branch.as_deref().unwrap_or("HEAD") }.to_owned());
        }
        specs
    }

    fn expand(&self, refspec: &str) -> Result<Vec<Update>, Error> {
        let forced = self.options.force || self.options.lease || self.options.mirror || refspec.starts_with('+');
        let refspec = refspec.trim_start_matches('+');
        let (from, to) = refspec.split_once(':').map_or((refspec, None), |(from, to)| (from, Some(to)));
        let update = |source, target| Update { source, target, forced };
        let each = |target_of: &dyn Fn(&str) -> Option<String>| {
            let refs = self.refs.iter();
            refs.filter_map(|(name, object)| Some(update(Source::Object(object.clone()), target_of(name)?))).collect()
        };
        Ok(match (from, to) {
            ("", Some("")) => each(&|name| self.seen_at_remote(name).map(|_| name.to_owned())),
            ("", Some(to)) => vec![update(Source::Deletion, self.full_target(to, self.full_name(to).as_deref()))],
            _ if from.contains('*') => each(&|name| carry(name, from, to.unwrap_or(from))),
            _ => {
                let name = self.full_name(from);
                let object = match name.as_ref().and_then(|name| self.refs.get(name)) {
                    Some(object) => Some(object.clone()),
                    None => self.git.resolve(from)?,
                };
                let target = match (to, &name) {
                    (Some(to), _) => self.full_target(to, name.as_deref()),
                    (None, Some(name)) if matches!(from, "HEAD" | "@") => name.clone(),
                    (None, Some(name)) => self.configured_target(name),
                    (None, None) => self.full_target(from, None),
                };
                vec![update(object.map_or_else(|| Source::Unknown(from.to_owned()), Source::Object), target)]
            }
        })
    }

    fn full_name(&self, short: &str) -> Option<String> {
        if matches!(short, "HEAD" | "@") {
            return self.branch.clone();
        }
        let names = ["", "refs/", TAGS, HEADS].map(|prefix| format!("{prefix}{short}"));
        names.into_iter().find(|name| self.refs.contains_key(name))
    }

    fn full_target(&self, written: &str, source: Option<&str>) -> String {
        let branch = format!("{HEADS}{}", written.trim_start_matches("heads/"));
        if written.starts_with("refs/") {
            written.to_owned()
        } else if source.is_some_and(|name| name.starts_with(TAGS)) && self.seen_at_remote(&branch).is_none() {
            format!("{TAGS}{}", written.trim_start_matches("tags/"))
        } else {
            branch
        }
    }

    /// Where a ref goes when its refspec names no target.
    fn configured_target(&self, name: &str) -> String {
        let upstream = matches!(self.settings("push.default").pop(), Some("upstream" | "tracking"));
        let merge = self.branch_setting(Some(name), "merge").filter(|_| upstream);
        self.mapped("push", name).unwrap_or_else(|| merge.unwrap_or(name).to_owned())
    }

    /// `name` carried across the remote's `fetch` or `push` refspecs.
    fn mapped(&self, direction: &str, name: &str) -> Option<String> {
        self.settings(&format!("remote.{}.{direction}", self.remote)).into_iter().find_map(|refspec| {
            let (from, to) = refspec.trim_start_matches('+').split_once(':')?;
            carry(name, from, to)
        })
    }

    /// What `target` held at the last fetch.
    fn seen_at_remote(&self, target: &str) -> Option<&str> {
        self.refs.get(&self.mapped("fetch", target)?).map(String::as_str)
    }
}
