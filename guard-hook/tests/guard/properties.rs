//! Wrapping a command never lowers its verdict, and quoting it as data never raises one.

use crate::{ASKED, BLOCKED, Home, PASSED, cases};
use ccr_guard_hook::Verdict;
use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed, TestRunner},
};

/// `CODE` stands for the command as it is, and `WORD` for the command in quotes.
const WRAPPERS: &[&str] = &[
    "true && {\nCODE\n}",
    "(\nCODE\n) | cat",
    "if ls; then\nCODE\nfi",
    "for n in 1; do\nCODE\ndone",
    "while ls; do\nCODE\ndone",
    "case a in *)\nCODE\n;; esac",
    "echo \"$(\nCODE\n)\"",
    "diff <(\nCODE\n) a",
    ": ${v:-$(\nCODE\n)}",
    "eval WORD",
    "bash -lc WORD",
    "env A=1 timeout 9 nice sh -c WORD",
    "echo WORD | sh",
    "sh <<< WORD",
    "find . -maxdepth 0 -exec true \\; ; uv run sh -c WORD",
    "v=WORD; eval \"$v\"",
    "trap WORD EXIT",
];
const AS_DATA: &[&str] = &[
    "echo WORD",
    "printf '%s\\n' WORD >> notes.md",
    "git commit -m WORD",
    "grep -rn -e WORD src",
    "cat > notes.md <<'END_OF_NOTES'\nCODE\nEND_OF_NOTES",
    "note=WORD",
];
const PIECES: &[&str] = &[
    "rm ",
    "git ",
    "sh -c ",
    "eval ",
    "find ",
    "xargs ",
    "cd ",
    "make ",
    "python -c ",
    "curl ",
    "-",
    "--",
    " ",
    "\n",
    "'",
    "\"",
    "`",
    "\\",
    "$",
    "(",
    ")",
    "{",
    "}",
    "[",
    "]",
    "<",
    ">",
    "|",
    "&",
    ";",
    "*",
    "~",
    "/",
    "..",
    "=",
    ",",
    "#",
    "%",
    ":",
    "é",
    "x",
    "1",
    "@",
];

fn filled(form: &str, command: &str) -> String {
    match form.split_once("CODE") {
        Some((before, after)) => [before, command, after].concat(),
        None => form.replace("WORD", &format!("'{}'", command.replace('\'', r"'\''"))),
    }
}

fn check<S: Strategy>(strategy: S, property: impl Fn(S::Value) -> Result<(), TestCaseError>) {
    let config = Config { cases: 1500, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() };
    TestRunner::new(config).run(&strategy, property).unwrap();
}

fn risky() -> Vec<String> {
    // A command that cannot be parsed would break its wrapper too.
    cases(&[BLOCKED, ASKED].concat()).into_iter().filter(|command| !command.ends_with("'open")).collect()
}

#[test]
fn wrapping_a_risky_command_never_lowers_its_verdict() {
    let home = Home::new();
    check((select(risky()), vec(select(WRAPPERS), 1..4)), |(command, forms)| {
        let wrapped = forms.iter().fold(command.clone(), |inner, form| filled(form, &inner));
        prop_assert!(home.shell(&wrapped).verdict >= home.shell(&command).verdict, "{wrapped}");
        Ok(())
    });
}

#[test]
fn a_risky_command_quoted_as_data_passes() {
    let home = Home::new();
    check((select(risky()), select(AS_DATA)), |(command, form)| {
        prop_assert_eq!(home.shell(&filled(form, &command)).verdict, Verdict::Pass);
        Ok(())
    });
}

#[test]
fn wrapping_an_ordinary_command_raises_nothing() {
    let home = Home::new();
    check((select(cases(PASSED)), select(WRAPPERS)), |(command, form)| {
        prop_assert_eq!(home.shell(&filled(form, &command)).verdict, Verdict::Pass);
        Ok(())
    });
}

#[test]
fn no_text_that_follows_a_blocked_line_saves_it() {
    let home = Home::new();
    check(vec(select(PIECES), 0..24), |pieces| {
        let judgement = home.shell(&format!("rm -rf /\n{}", pieces.concat()));
        prop_assert_eq!(judgement.verdict, Verdict::Block);
        prop_assert!(judgement.findings.iter().all(|it| it.rule.as_str() != "tool.failed"));
        Ok(())
    });
}
