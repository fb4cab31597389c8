//! Tells rivals from bystanders.

use crate::process::{Descriptor, Process};
use crate::rival::{Rival, Why};
use ccr_config::{Paths, RivalRule};
use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::Path;

/// Backups, editors and database shells, which may be online with the store open and yet never speak to WhatsApp.
/// A name can spare a process. It never condemns one.
const BYSTANDERS: &str = "borg borgmatic cp deja-dup dropbox duplicity kopia litestream nextcloud rclone restic rsync \
    syncthing tar code codium cursor emacs gedit gvim hx kate nano nvim sublime_text vi vim zed \
    beekeeper datagrip datasette dbeaver litecli sqlite3 sqlite3_rsync sqlitebrowser sqlitestudio";

/// This user's processes that use the pairing. This process, its ancestors and its descendants are never among them.
pub fn find(paths: &Paths, rules: &[RivalRule]) -> Vec<Rival> {
    let pairing = paths.pairing().canonicalize().unwrap_or_else(|_| paths.pairing());
    let lock = paths.pairing_lock().canonicalize().unwrap_or_else(|_| paths.pairing_lock());
    let mut suspects: Vec<_> =
        strangers().into_iter().filter_map(|it| Some((it, accuse(&it, &pairing, &lock, rules)?))).collect();
    // A backup that takes the lock, as in `flock whatsapp/lock tar ...`, is being careful, and will let go.
    if suspects.iter().any(|(process, why)| *why == Why::HoldsLock && is_bystander(process)) {
        suspects.retain(|(_, why)| *why != Why::HoldsLock);
    }
    suspects.iter().filter_map(|(process, why)| Rival::new(process, *why)).collect()
}

fn strangers() -> Vec<Process> {
    let mut all = Process::all();
    let parents: HashMap<_, _> = all.iter().map(|process| (process.pid, process.parent)).collect();
    // The bound ends a loop that reused pids could put in the snapshot.
    let lineage = |pid| std::iter::successors(Some(pid), |pid| parents.get(pid).copied()).take(parents.len() + 1);
    let (own, user) = (std::process::id(), rustix::process::getuid().as_raw());
    let ancestors: HashSet<_> = lineage(own).collect();
    all.retain(|it| !ancestors.contains(&it.pid) && lineage(it.pid).all(|pid| pid != own) && it.belongs_to(user));
    all
}

fn accuse(process: &Process, pairing: &Path, lock: &Path, rules: &[RivalRule]) -> Option<Why> {
    let descriptors = process.descriptors();
    let holds_lock = |it: &Descriptor| it.target == lock && process.shares(it) && process.has_flock(it);
    let writes_store = |it: &Descriptor| is_store(&it.target, pairing) && process.shares(it) && process.can_write(it);
    if descriptors.iter().any(holds_lock) {
        Some(Why::HoldsLock)
    } else if descriptors.iter().any(writes_store) && process.is_network_client(&descriptors) && !is_bystander(process)
    {
        Some(Why::WritesStore)
    } else {
        rules.iter().any(|rule| matches(rule, process)).then_some(Why::MatchesRule)
    }
}

/// Goes by the name, because opening and closing the store here would drop SQLite's locks on it.
fn is_store(file: &Path, pairing: &Path) -> bool {
    file.starts_with(pairing)
        && file.extension().is_some_and(|it| ["db", "sqlite", "sqlite3"].map(OsStr::new).contains(&it))
}

fn is_bystander(process: &Process) -> bool {
    let executable = process.executable().and_then(|path| Some(path.file_name()?.to_str()?.to_owned()));
    executable.into_iter().chain([process.short_name()]).any(|name| {
        // As in vim.basic and emacs-30.1.
        let is_variant = |rest: &str| rest.is_empty() || rest.starts_with(['.', '-']);
        BYSTANDERS.split_whitespace().any(|known| name.strip_prefix(known).is_some_and(is_variant))
    })
}

fn matches(rule: &RivalRule, process: &Process) -> bool {
    let Some(executable) = process.executable() else { return false };
    let (started_as, arguments) = process.command_line();
    let wanted = Path::new(&rule.program);
    // `python3` is a link to `python3.13`, so the name that it was started by counts too.
    let is_program = if wanted.is_absolute() {
        wanted == executable || wanted.canonicalize().is_ok_and(|wanted| wanted == executable)
    } else {
        [&executable, Path::new(&started_as)].iter().any(|path| path.file_name() == Some(wanted.as_os_str()))
    };
    is_program
        && rule.args.iter().any(|arg| !arg.trim().is_empty())
        && rule.args.iter().all(|arg| arguments.contains(arg))
}
