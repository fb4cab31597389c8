//! Turns rules about names into mounts on real paths: follows links, fills gaps and settles which rule wins.

use crate::error::{LaunchError, Step};
use crate::reserve::{Reserve, made};
use crate::ssh::{self, StandIn};
use crate::walls::{IfAbsent, Rank, Rule, Rules, View};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Component, Path, PathBuf};

/// The kernel's own limit on links in one path.
const MAX_LINKS: usize = 40;

#[derive(Default)]
pub struct Layout {
    /// Parents come before their children.
    pub mounts: BTreeMap<PathBuf, Mount>,
    /// Folders and links on the way to a rule's path, which must not be renamed or removed.
    pub pins: BTreeSet<PathBuf>,
    /// Links to make again inside an emptied folder, with their targets.
    pub links: BTreeMap<PathBuf, PathBuf>,
    /// Names to protect again if the owner replaces or creates them while the session runs.
    pub watched: BTreeMap<PathBuf, View>,
    pub stand_ins: Vec<StandIn>,
}

#[derive(Clone, Copy)]
pub struct Mount {
    pub view: View,
    pub is_folder: bool,
    /// It lies under a stricter mount, so its content must be fetched before that one is made.
    pub reopens: bool,
    rank: Rank,
}

/// A rule, and where its path leads.
struct Traced<'a> {
    rule: &'a Rule,
    real: PathBuf,
    links: Vec<(PathBuf, PathBuf)>,
    /// `None` if nothing is there.
    is_folder: Option<bool>,
}

impl View {
    pub fn is_empty(self) -> bool {
        matches!(self, View::Hidden | View::Scratch)
    }
}

impl Layout {
    pub fn prepare(rules: &Rules, reserve: &Reserve) -> Result<Self, LaunchError> {
        let own =
            Rule { path: reserve.folder.clone(), view: View::ReadOnly, rank: Rank::Guard, if_absent: IfAbsent::Skip };
        let mut tracer = Tracer::default();
        let mut traced = Vec::new();
        for rule in rules.list.iter().chain([&own]) {
            let mut found = tracer.trace(rule);
            if found.is_folder.is_none()
                && fill(&found, reserve).step(format_args!("protect {}", rule.path.display()))?
            {
                found = tracer.trace(rule);
            }
            traced.push(found);
        }
        traced.sort_by(|a, b| {
            let strength = |it: &Traced| (it.rule.rank, it.rule.view.is_empty());
            a.real.cmp(&b.real).then(strength(b).cmp(&strength(a)))
        });

        let mut layout = Self::default();
        for rivals in traced.chunk_by(|a, b| a.real == b.real) {
            let admitted: Vec<_> = rivals.iter().filter(|one| !is_lured(one, &traced)).collect();
            if let Some(winner) = admitted.first() {
                layout.place(winner);
                admitted.iter().for_each(|one| layout.secure_way(one, winner.rule.view));
            }
        }
        let links = std::mem::take(&mut layout.links);
        layout.links = links.into_iter().filter(|(link, _)| layout.view_around(link).is_empty()).collect();
        let pins = std::mem::take(&mut layout.pins);
        layout.pins = pins.into_iter().filter(|pin| layout.view_around(pin) == View::Open).collect();
        let watched = std::mem::take(&mut layout.watched);
        layout.watched = watched.into_iter().filter(|(name, _)| layout.view_around(name) == View::Open).collect();
        layout.stand_ins = ssh::stand_ins(&rules.home, |path| layout.view_at(path));
        Ok(layout)
    }

    fn around(&self, path: &Path) -> Option<&Mount> {
        path.ancestors().skip(1).find_map(|parent| self.mounts.get(parent))
    }

    pub fn view_around(&self, path: &Path) -> View {
        self.around(path).map_or(View::Open, |mount| mount.view)
    }

    fn view_at(&self, path: &Path) -> View {
        self.mounts.get(path).map_or_else(|| self.view_around(path), |mount| mount.view)
    }

    fn place(&mut self, traced: &Traced) {
        let Rule { view, rank, .. } = *traced.rule;
        let Some(is_folder) = traced.is_folder.filter(|_| traced.real.parent().is_some()) else { return };
        let (outer, outer_rank) = self.around(&traced.real).map_or((View::Open, Rank::Work), |it| (it.view, it.rank));
        let reopens = !view.is_empty() && outer != View::Open && outer != view;
        let wanted = match rank {
            _ if outer_rank == Rank::Private => false,
            Rank::Work => reopens && outer_rank <= Rank::System,
            Rank::Owner => view != outer,
            // An empty folder inside another still counts: it decides what may be reopened below it.
            _ if outer.is_empty() => view.is_empty() && is_folder,
            _ => view.is_empty() || outer == View::Open,
        };
        if wanted {
            self.mounts.insert(traced.real.clone(), Mount { view, is_folder, reopens, rank });
        }
    }

    fn secure_way(&mut self, traced: &Traced, view: View) {
        let Rule { rank, .. } = *traced.rule;
        if matches!(rank, Rank::Work | Rank::Owner) && traced.is_folder.is_some() {
            self.links.extend(traced.links.iter().cloned());
        }
        if view == View::Open && !self.mounts.contains_key(&traced.real) {
            return;
        }
        let links = || traced.links.iter().map(|(link, _)| link.as_path());
        if traced.is_folder.is_some() || traced.rule.if_absent == IfAbsent::Reserve {
            let parents = traced.real.ancestors().skip(1).chain(links().flat_map(Path::ancestors));
            self.pins.extend(parents.filter(|path| path.parent().is_some()).map(Path::to_owned));
        }
        if matches!(rank, Rank::Guard | Rank::Private) && view != View::Open {
            let own_links = links().filter(|link| link.file_name() == traced.rule.path.file_name());
            self.watched.extend(own_links.chain([traced.real.as_path()]).map(|path| (path.to_owned(), view)));
        }
    }
}

/// Whether an opening is led into a protected place by a link that an earlier session could have planted.
fn is_lured(opening: &Traced, all: &[Traced]) -> bool {
    let is_opening = |it: &Traced| matches!(it.rule.rank, Rank::Work | Rank::Owner);
    let nearest = |path: &Path, skip_openings: bool| {
        let covering = all.iter().filter(|it| path.starts_with(&it.real) && !(skip_openings && is_opening(it)));
        covering.max_by_key(|it| (it.real.as_os_str().len(), !is_opening(it)))
    };
    let could_be_planted = |link: &Path| {
        !link.parent().is_some_and(|parent| ["/", "/var", "/etc"].map(Path::new).contains(&parent))
            && link.parent().and_then(|parent| nearest(parent, false)).is_none_or(|it| it.rule.view == View::Open)
    };
    is_opening(opening)
        && opening.links.iter().any(|(link, _)| could_be_planted(link))
        && nearest(&opening.real, true).is_some_and(|wall| {
            // Links on the wall's own way are pinned, and `open = ["~/.bashrc"]` has to follow them.
            !opening.links.iter().all(|link| wall.links.contains(link) || !could_be_planted(&link.0))
        })
}

/// Whether something was put at an absent path.
fn fill(absent: &Traced, reserve: &Reserve) -> std::io::Result<bool> {
    match absent.rule.if_absent {
        IfAbsent::Skip => Ok(false),
        IfAbsent::MakeFolder => made(fs::DirBuilder::new().recursive(true).mode(0o700).create(&absent.real)),
        IfAbsent::Reserve => reserve.take(&absent.real),
    }
}

/// Follows links like `canonicalize`, but notes each one and goes on past the last part that exists.
#[derive(Default)]
struct Tracer {
    /// Most rules share their parents.
    folders: BTreeSet<std::ffi::OsString>,
}

impl Tracer {
    fn trace<'a>(&mut self, rule: &'a Rule) -> Traced<'a> {
        let mut traced = Traced { rule, real: PathBuf::new(), links: Vec::new(), is_folder: Some(true) };
        self.walk(&rule.path, &mut traced);
        traced
    }

    fn walk(&mut self, path: &Path, traced: &mut Traced) {
        for part in path.components() {
            match part {
                Component::CurDir => continue,
                Component::ParentDir => drop(traced.real.pop()),
                _ => traced.real.push(part),
            }
            if traced.is_folder.is_none() || self.folders.contains(traced.real.as_os_str()) {
                continue;
            }
            let found = fs::symlink_metadata(&traced.real).ok();
            if !found.as_ref().is_some_and(fs::Metadata::is_symlink) {
                traced.is_folder = found.map(|found| found.is_dir());
                self.folders.extend((traced.is_folder == Some(true)).then(|| traced.real.clone().into()));
            } else if let Some(target) = fs::read_link(&traced.real).ok().filter(|_| traced.links.len() < MAX_LINKS) {
                traced.links.push((traced.real.clone(), target.clone()));
                traced.real.pop();
                self.walk(&target, traced);
            } else {
                traced.is_folder = None;
            }
        }
    }
}
