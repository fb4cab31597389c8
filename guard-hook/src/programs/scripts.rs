//! The scripts of package.json and composer.json, and scripts that can be judged only by name.

use super::{Call, owned, recipes};
use crate::{
    options::Options,
    rules::{Rule, databases, pattern::only_rehearses, publishing},
    shell::Shell,
    text::{UNKNOWN, listed, parent, quoted},
};
use serde_json::Value;

const FLAGS: &str = "-w -F -C --workspace --filter --prefix --dir --cwd --registry --loglevel";
/// The package managers' own commands, which run no script of that name, but for `version` with an argument.
const OWN: &str = "add remove rm uninstall update up upgrade list ls why outdated audit view info init create link \
    unlink pack config cache store prune dedupe version publish unpublish help";

pub fn judge(shell: &mut Shell, call: &Call) -> Option<String> {
    match call.program {
        "npm" | "pnpm" | "yarn" | "bun" | "composer" | "deno" => shell.subshell(|shell| package_script(shell, call)),
        "run-s" | "run-p" | "npm-run-all" => {
            for name in Options::parse(call.args, "").operands {
                shell.call(&owned(&["npm", "run", name]), "");
            }
        }
        "make" => shell.subshell(|shell| recipes::make(shell, call)),
        "just" => shell.subshell(|shell| recipes::just(shell, call)),
        "task" | "rake" | "invoke" | "inv" | "fab" | "mage" | "turbo" | "nx" | "gulp" | "grunt" | "mise" | "poe"
        | "lerna" => {
            let options = Options::parse(call.args, "--filter");
            if !options.has("-n --dry -l --list -T") {
                options.operands.iter().take(2).for_each(|name| shell.unread_script(name, call.args));
            }
        }
        _ => return None,
    }
    Some(UNKNOWN.into())
}

pub fn rule_for_name(name: &str) -> Option<&'static Rule> {
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphabetic()).map(str::to_ascii_lowercase).collect();
    let says = |list| words.iter().any(|word| listed(list, word));
    let rule = if says("deploy redeploy publish release") {
        &publishing::BY_NAME
    } else if says("db database") && says("reset drop wipe") {
        &databases::DESTROY
    } else {
        return None;
    };
    (!says("test tests spec build check lint verify validate dry notes status lsb os")).then_some(rule)
}

impl Shell<'_> {
    pub(super) fn unread_script(&mut self, name: &str, args: &[String]) {
        if let Some(rule) = rule_for_name(name).filter(|_| !only_rehearses(name, args)) {
            self.scene.raise(rule);
        }
    }

    /// The folder at or above this one that holds one of `names`, and that file's text.
    pub(super) fn nearest(&mut self, names: &str) -> Option<(String, String)> {
        let mut folder = self.scene.logical(&self.variable("PWD"));
        while folder.len() > 1 && folder.starts_with('/') && self.scene.spend(folder.len()) {
            if let Some(text) = names.split(' ').find_map(|name| self.scene.contents(&format!("{folder}/{name}"))) {
                return Some((folder, text));
            }
            folder = parent(&folder).to_owned();
        }
        None
    }
}

fn package_script(shell: &mut Shell, call: &Call) {
    // For pnpm `-w` is a switch.
    let flags = if call.program == "pnpm" { &FLAGS[3..] } else { FLAGS };
    let (outer, mut rest) = Options::leading(call.args, flags);
    let mut is_elsewhere =
        Options::parse(call.args, flags).has("-F -r -w --filter --recursive --workspace --workspaces");
    if rest.first().is_some_and(|word| word == "workspace") {
        (rest, is_elsewhere) = (rest.get(2..).unwrap_or_default(), true);
    }
    let is_run = rest.first().is_some_and(|word| listed("run run-script task", word));
    let (inner, rest) = Options::leading(&rest[usize::from(is_run)..], flags);
    let (name, args) = rest.split_first().map_or(("install", &[][..]), |(name, args)| (name.as_str(), args));
    let runs_binaries = listed("pnpm yarn bun", call.program);
    let names = match name {
        "install" | "i" | "ci" if !is_run => owned(&["preinstall", "install", "postinstall", "prepare"]),
        "t" if !is_run => owned(&["test"]),
        _ if !is_run && listed(OWN, name) && (name != "version" || args.is_empty()) => return,
        _ => vec![format!("pre{name}"), name.to_owned(), format!("post{name}")],
    };
    inner
        .value("-C --prefix --dir --cwd")
        .or(outer.value("-C --prefix --dir --cwd"))
        .into_iter()
        .for_each(|it| shell.enter(it));
    let (file, key) = match call.program {
        "composer" => ("composer.json", "scripts"),
        "deno" => ("deno.json", "tasks"),
        _ => ("package.json", "scripts"),
    };
    let (folder, text) = shell.nearest(file).unwrap_or_default();
    let manifest: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    let scripts = &manifest[key];
    if scripts[name].is_null() || is_elsewhere {
        if runs_binaries && !listed("install i ci", name) {
            shell.call(rest, call.stdin);
        } else if is_run || call.program != "npm" {
            shell.unread_script(name, args);
        }
    }
    shell.enter(&folder);
    for script in names {
        let lines = scripts[&script].as_array().map_or(std::slice::from_ref(&scripts[&script]), Vec::as_slice);
        // npm keeps for itself the flags that come before `--`.
        let dashes = args.iter().position(|arg| arg == "--").unwrap_or(args.len());
        let is_passed = |&(at, arg): &(usize, &String)| {
            at > dashes || (at < dashes && (call.program != "npm" || !arg.starts_with('-')))
        };
        let passed: Vec<_> =
            args.iter().enumerate().filter(is_passed).filter(|_| script == name).map(|(_, it)| quoted(it)).collect();
        for line in lines.iter().filter_map(Value::as_str) {
            let line = format!("{line} {}", passed.join(" "));
            shell.within_script(&format!("{file} {script}"), |shell| shell.spawn(&line, &[], ""));
        }
    }
}
