//! The built-in rules, as tables by family.
//!
//! A rule with `on` lines matches commands by their shape (see [`pattern`]). One without is raised by the code that
//! follows paths, pipes and scripts. Every rule has commands that it must match and commands that it must not.

/// Declares each rule as a static, and `ALL` as the list of them.
macro_rules! rules {
    ($($name:ident = $rule:expr;)*) => {
        $(pub static $name: super::Rule = $rule;)*
        pub static ALL: &[&super::Rule] = &[$(&$name),*];
    };
}

pub mod ccr;
pub mod cloud;
pub mod containers;
pub mod databases;
pub mod files;
pub mod git;
pub mod pattern;
pub mod publishing;
pub mod reading;
pub mod secrets;
pub mod system;

use crate::Verdict;

pub static FAMILIES: [(&str, &[&Rule]); 10] = [
    ("files", files::ALL),
    ("git", git::ALL),
    ("secrets", secrets::ALL),
    ("publishing", publishing::ALL),
    ("cloud and clusters", cloud::ALL),
    ("containers", containers::ALL),
    ("databases and ORMs", databases::ALL),
    ("system", system::ALL),
    ("ccr itself", ccr::ALL),
    ("what cannot be read", reading::ALL),
];

pub struct Rule {
    pub id: &'static str,
    pub verdict: Verdict,
    pub verb: &'static str,
    pub reason: &'static str,
    pub reversible: bool,
    patterns: &'static str,
    /// One bit for each program that the patterns name, worked out by the compiler, so that most rules are
    /// passed over at a glance and nothing is built at start.
    programs: [u64; 8],
    #[cfg(test)]
    examples: [&'static [&'static str]; 2],
}

const fn ask(id: &'static str, verb: &'static str, reason: &'static str) -> Rule {
    Rule {
        id,
        verdict: Verdict::Ask,
        verb,
        reason,
        reversible: true,
        patterns: "",
        programs: [0; 8],
        #[cfg(test)]
        examples: [&[], &[]],
    }
}

const fn block(id: &'static str, verb: &'static str, reason: &'static str) -> Rule {
    Rule { verdict: Verdict::Block, reversible: false, ..ask(id, verb, reason) }
}

const fn mix(hash: usize, byte: u8) -> usize {
    (hash * 33 + byte as usize) % 509
}

impl Rule {
    const fn for_good(self) -> Self {
        Self { reversible: false, ..self }
    }

    const fn on(mut self, patterns: &'static str) -> Self {
        let (bytes, mut at, mut hash, mut in_names) = (patterns.as_bytes(), 0, 0, true);
        while at <= bytes.len() {
            let byte = if at < bytes.len() { bytes[at] } else { b'\n' };
            let follows_name = at > 0 && !bytes[at - 1].is_ascii_whitespace();
            if in_names && !matches!(byte, b' ' | b'\n' | b'|') {
                hash = mix(hash, byte);
            } else if in_names && follows_name {
                self.programs[hash / 64] |= 1 << (hash % 64);
                (hash, in_names) = (0, byte == b'|');
            }
            in_names |= byte == b'\n';
            at += 1;
        }
        Self { patterns, ..self }
    }

    #[cfg(test)]
    const fn examples(self, matching: &'static [&'static str], others: &'static [&'static str]) -> Self {
        Self { examples: [matching, others], ..self }
    }

    #[cfg(not(test))]
    const fn examples(self, _matching: &[&str], _others: &[&str]) -> Self {
        self
    }
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    FAMILIES.iter().flat_map(|(_, rules)| rules.iter().copied())
}

/// The rules whose patterns fit a command.
pub fn matching(program: &str, args: &[String]) -> Vec<&'static Rule> {
    let hash = program.bytes().fold(0, mix);
    let mut candidates = all().filter(|rule| rule.programs[hash / 64] & (1 << (hash % 64)) != 0).peekable();
    if candidates.peek().is_none() || pattern::only_rehearses(program, args) {
        return Vec::new();
    }
    let command = pattern::Command::new(args);
    let fits = |line: &str| {
        let mut words = line.split_ascii_whitespace();
        words.next().is_some_and(|names| names.split('|').any(|name| name == program)) && command.fits(words)
    };
    candidates.filter(|rule| rule.patterns.lines().any(fits)).collect()
}

#[cfg(test)]
mod tests {
    use crate::{Action, Context, Policy, Verdict, judge};
    use ccr_config::Paths;
    use std::{fs, time::Duration};

    #[test]
    fn every_rule_matches_its_examples_and_lets_the_others_by() {
        let folder = tempfile::tempdir().unwrap();
        let (home, project) = (folder.path().join("home"), folder.path().join("home/shop"));
        fs::create_dir_all(project.join(".git")).unwrap();
        fs::write(project.join("notes.txt"), "not in git").unwrap();
        let policy = Policy::builtin(&Paths::under(&home.join(".ccr"), home));
        let mut context = Context { project: project.clone(), ..Context::at(project) };
        context.started += Duration::from_secs(60);
        let mut wrong = Vec::new();
        for rule in super::all() {
            let [matching, others] = rule.examples;
            // These are raised for tools and sizes, not commands, and have tests of their own.
            let has_no_command =
                rule.id.starts_with("tool.") || matches!(rule.id, "publish.operator" | "shell.oversized");
            assert!(has_no_command || !(matching.is_empty() || others.is_empty()), "{} lacks examples", rule.id);
            context.sandboxed = rule.id == "system.sudo-in-sandbox";
            let judged = |command: &str| judge(&Action::Shell { command: command.into() }, &context, &policy);
            for command in matching {
                let judgement = judged(command);
                if judgement.verdict != rule.verdict || judgement.findings.iter().all(|it| it.rule.as_str() != rule.id)
                {
                    wrong.push(format!("{} missed `{command}`: {:?}", rule.id, judgement.findings.first()));
                }
            }
            for command in others {
                let judgement = judged(command);
                if judgement.verdict != Verdict::Pass {
                    wrong.push(format!("`{command}` was stopped by {}", judgement.findings[0].rule));
                }
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }

    #[test]
    fn no_two_rules_share_an_id() {
        let ids: std::collections::BTreeSet<_> = super::all().map(|rule| rule.id).collect();
        assert_eq!(ids.len(), super::all().count());
    }
}
