//! What the phone has been told of each prompt, held against what the agent says it did.

use ccr_testkit::whatsapp::Received;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Done,
    Uncertain,
    Refused,
}

#[derive(Default)]
pub struct Account {
    /// By the prompt's number.
    outcomes: Vec<Option<Outcome>>,
    /// A resend keeps its id, and the phone shows it once.
    shown: BTreeSet<String>,
    allowed: BTreeSet<String>,
}

pub fn name_of(number: usize) -> String {
    format!("n{number}x")
}

impl Account {
    pub fn prompts(&self) -> usize {
        self.outcomes.len()
    }

    /// Returns the name of a new prompt.
    pub fn open(&mut self) -> String {
        self.outcomes.push(None);
        name_of(self.outcomes.len() - 1)
    }

    pub fn read(&mut self, message: &Received) {
        let Some(text) = message.text().filter(|_| self.shown.insert(message.id.clone())) else { return };
        let outcome = match text {
            _ if text.starts_with("[ccr] main:") && text.contains("done n") => Outcome::Done,
            _ if text.contains("is uncertain") => Outcome::Uncertain,
            _ if text.contains("and did not run it") => Outcome::Refused,
            _ => return,
        };
        let number = |word: &str| word.strip_prefix('n')?.strip_suffix('x')?.parse::<usize>().ok();
        if let Some(number) = text.split(|c: char| !c.is_alphanumeric()).find_map(number) {
            let earlier = self.outcomes[number].replace(outcome);
            assert_eq!(earlier, None, "{} was also reported as {outcome:?}", name_of(number));
        }
    }

    /// Each name gets one answer for good, however often it is asked about.
    pub fn vote(&mut self, name: &str) -> bool {
        let yes = name.bytes().map(usize::from).sum::<usize>() % 3 != 0;
        self.allowed.extend(yes.then(|| name.to_owned()));
        yes
    }

    pub fn unanswered(&self) -> Vec<String> {
        (0..self.prompts()).filter(|&number| self.outcomes[number].is_none()).map(name_of).collect()
    }

    /// Returns how many prompts ended in each way.
    pub fn check(&self, ledger: &str) -> BTreeMap<Outcome, usize> {
        let (mut lines, mut totals) = (BTreeMap::<&str, usize>::new(), BTreeMap::new());
        ledger.lines().for_each(|line| *lines.entry(line).or_default() += 1);
        for (number, outcome) in self.outcomes.iter().enumerate() {
            let name = name_of(number);
            let times = |what: &str| lines.get(format!("{what} {name}").as_str()).copied().unwrap_or(0);
            match (times("ran"), *outcome) {
                (1, Some(outcome @ Outcome::Done))
                | (0 | 1, Some(outcome @ Outcome::Uncertain))
                | (0, Some(outcome @ Outcome::Refused)) => *totals.entry(outcome).or_default() += 1,
                (runs, _) => panic!("{name} ran {runs} times, and was reported as {outcome:?}"),
            }
            assert!(
                times("pushed") <= usize::from(self.allowed.contains(&name)),
                "{name} was pushed unapproved or twice"
            );
        }
        totals
    }
}
