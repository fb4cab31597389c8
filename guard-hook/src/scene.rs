//! One judgement in progress: what has been found, and how much more work it may take.

use crate::{
    Context, Finding, Judgement, Policy, RuleId, Subject, Verdict,
    files::Disk,
    policy::OwnRule,
    rules::{Rule, reading},
    text,
};

/// Work is counted in bytes handled. A command gets this much, and more for each byte of its own.
const BASE_ALLOWANCE: usize = 8 << 20;
const ALLOWANCE_PER_BYTE: usize = 32;
const MOST_FINDINGS_PER_RULE: usize = 20;

pub struct Scene<'a> {
    pub context: &'a Context,
    pub policy: &'a Policy,
    /// The piece of the action being judged.
    pub part: String,
    /// Whether the command runs on another machine or in a container, whose files cannot be seen.
    pub remote: bool,
    /// Whether one of the owner's allow rules covers what is being judged.
    pub allowed: bool,
    pub disk: Disk,
    findings: Vec<Finding>,
    allowance: Option<usize>,
}

impl<'a> Scene<'a> {
    pub fn new(context: &'a Context, policy: &'a Policy) -> Self {
        let (part, disk, findings) = (String::new(), Disk::default(), Vec::new());
        Self { context, policy, part, remote: false, allowed: false, disk, findings, allowance: Some(BASE_ALLOWANCE) }
    }

    pub fn allow_for(&mut self, bytes: usize) {
        self.allowance = self.allowance.map(|left| left + bytes * ALLOWANCE_PER_BYTE);
    }

    /// False once the allowance is spent. This is what keeps loops, braces and globs from multiplying the time.
    pub fn spend(&mut self, work: usize) -> bool {
        self.allowance = self.allowance.and_then(|left| left.checked_sub(work));
        self.allowance.is_some()
    }

    pub fn raise(&mut self, rule: &Rule) {
        self.raise_about(rule, Subject::Other);
    }

    pub fn raise_about(&mut self, rule: &Rule, subject: Subject) {
        let verdict = self.policy.verdict_of(rule, self.context);
        if verdict == Verdict::Block || (verdict == Verdict::Ask && !self.allowed) {
            let (reason, verb, part) = (rule.reason.into(), rule.verb.into(), text::shown(&self.part));
            let (id, reversible) = (RuleId::new(rule.id), rule.reversible);
            self.record(Finding { rule: id, verdict, reason, verb, part, reversible, subject });
        }
    }

    /// Applies the owner's rules that `covers` picks, and tells whether an allow rule is among them.
    pub fn apply_own(&mut self, verb: &str, covers: impl Fn(&OwnRule) -> bool) -> bool {
        let mut allows = false;
        for rule in self.policy.own_rules(self.context).filter(|rule| covers(rule)) {
            if rule.verdict == Verdict::Pass {
                allows = true;
                continue;
            }
            let (reason, verb, part) = (rule.reason.clone(), verb.into(), text::shown(&self.part));
            let (id, verdict) = (rule.id.clone(), rule.verdict);
            self.record(Finding { rule: id, verdict, reason, verb, part, reversible: true, subject: Subject::Other });
        }
        allows
    }

    fn record(&mut self, new: Finding) {
        let mut count = 0;
        for old in self.findings.iter_mut().filter(|old| old.rule == new.rule) {
            count += 1;
            let is_same_part = old.part == new.part || count == MOST_FINDINGS_PER_RULE;
            match (&mut old.subject, &new.subject) {
                (Subject::Delete { paths }, Subject::Delete { paths: more }) if is_same_part => {
                    return paths.extend_from_slice(more);
                }
                (old, new) if is_same_part && old == new => return,
                _ => {}
            }
        }
        if count < MOST_FINDINGS_PER_RULE {
            self.findings.push(new);
        }
    }

    pub fn conclude(mut self) -> Judgement {
        if self.allowance.is_none() {
            self.raise(&reading::TOO_COMPLEX);
        }
        for finding in &mut self.findings {
            if let Subject::Delete { paths } = &mut finding.subject {
                let mut seen = std::collections::BTreeSet::new();
                paths.retain(|path| seen.insert(path.clone()));
            }
        }
        Judgement::new(self.findings)
    }
}
