//! The patterns of the rule tables. A line names programs, and then what their arguments must hold:
//!
//! | Word | Means |
//! |---|---|
//! | `a\|b*` | The next operand is one of these. `*` stands for any text. |
//! | `...` | Any number of operands. |
//! | `$` | No more operands. Without it, more may follow. |
//! | `-f\|--force` | One of these flags is anywhere, perhaps bundled or abbreviated. `--a=b` also fits `--a b`. |
//! | `!word` | That flag or operand is nowhere. |
//!
//! An operand straight after a flag may be that flag's value, so it may be passed over. That finds the subcommand in
//! `kubectl -n shop delete` without a list of each program's flags.

use crate::{
    options::abbreviates,
    text::{fits, listed},
};

/// Flags that take no value in any program that has them.
const SWITCHES: &str = "--quiet --yes --force --verbose --debug --all --no-* --silent --recursive --global";
const TAKES_TEXT: &str = "-m --message -b --body --title -o --push-option --notes --description";

pub struct Command<'a> {
    flags: Vec<(&'a str, Option<&'a str>)>,
    /// Each with whether it may be a flag's value.
    operands: Vec<(&'a str, bool)>,
}

/// Whether the command only asks for help, or for a dry run.
pub fn only_rehearses(program: &str, args: &[String]) -> bool {
    let options = args.split(|arg| arg == "--").next().unwrap_or_default();
    let is_rehearsal = |(at, arg): (usize, &String)| {
        let dry = "--help -help --dry-run --dryrun --dry_run -dry-run --dry-run=true --dry-run=client \
            --dry-run=server --what-if";
        arg.starts_with('-') && listed(dry, arg) && (at == 0 || !listed(TAKES_TEXT, &options[at - 1]))
    };
    let is_taken_back =
        options.iter().any(|arg| matches!(arg.as_str(), "--no-dry-run" | "--dry-run=false" | "--dry-run=none"));
    let halts = matches!(program, "shutdown" | "halt" | "poweroff" | "reboot");
    (options.iter().enumerate().any(is_rehearsal) && !is_taken_back)
        || matches!(args, [only] if listed("--version|-version|-V|version", only))
        || (!halts && options.last().is_some_and(|last| last == "-h"))
        || args.first().is_some_and(|first| first == "help")
}

impl<'a> Command<'a> {
    pub fn new(args: &'a [String]) -> Self {
        let (mut flags, mut operands, mut after_flag, mut ended) = (Vec::new(), Vec::new(), false, false);
        for (at, arg) in args.iter().enumerate() {
            if !ended && arg.len() > 1 && arg.starts_with('-') {
                ended = arg == "--";
                after_flag = !ended && !arg.contains('=') && !listed(SWITCHES, arg);
                flags.push(match arg.split_once('=') {
                    Some((name, value)) => (name, Some(value)),
                    None => (arg.as_str(), args.get(at + 1).map(String::as_str)),
                });
            } else {
                // `cargo +nightly publish`
                operands.push((arg.as_str(), after_flag || (at == 0 && arg.starts_with('+'))));
                after_flag = false;
            }
        }
        Self { flags, operands }
    }

    pub fn fits<'w>(&self, words: impl Iterator<Item = &'w str> + Clone) -> bool {
        let is_condition = |word: &&str| word.starts_with(['-', '!']);
        self.fits_in_order(words.clone().filter(|word| !is_condition(word)))
            && words.filter(is_condition).all(|word| match word.strip_prefix('!') {
                Some(flags) if flags.starts_with('-') => !self.has(flags),
                Some(names) => !self.operands.iter().any(|(operand, loose)| !loose && listed(names, operand)),
                None => self.has(word),
            })
    }

    fn fits_in_order<'w>(&self, words: impl Iterator<Item = &'w str>) -> bool {
        // `reached[n]`: the words so far can be matched by the first `n` operands.
        let mut reached = vec![false; self.operands.len() + 1];
        reached[0] = true;
        for word in words {
            for (n, (_, loose)) in self.operands.iter().enumerate() {
                reached[n + 1] |= reached[n] && (*loose || word == "...");
            }
            match word {
                "..." => continue,
                "$" => return reached[self.operands.len()],
                _ => {}
            }
            for (n, (operand, _)) in self.operands.iter().enumerate().rev() {
                reached[n + 1] = reached[n] && listed(word, operand);
            }
            reached[0] = false;
            if !reached.contains(&true) {
                return false;
            }
        }
        true
    }

    fn has(&self, names: &str) -> bool {
        names.split('|').any(|wanted| {
            let (name, wanted_value) =
                wanted.split_once('=').map_or((wanted, None), |(name, value)| (name, Some(value)));
            self.flags.iter().any(|(given, value)| {
                let is_bundled = name.len() == 2
                    && given[1..].bytes().all(|byte| byte.is_ascii_alphanumeric())
                    && name.get(1..).is_some_and(|letter| given[1..].contains(letter));
                (fits(name, given) || abbreviates(given, name) || is_bundled)
                    && wanted_value.is_none_or(|wanted| value.is_some_and(|value| fits(wanted, value)))
            })
        })
    }
}
