//! A program's arguments, read as getopt would: flags in any order, bundled or abbreviated.

/// `valued`, wherever it is asked for, lists the flags that take a value, divided by spaces.
#[derive(Default)]
pub struct Options<'a> {
    flags: Vec<(Flag<'a>, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
    /// How many operands came before `--`, if there was one.
    pub before_dashes: Option<usize>,
}

#[derive(Clone, Copy)]
enum Flag<'a> {
    Short(char),
    Long(&'a str),
}

impl Flag<'_> {
    fn is_one_of(self, names: &str) -> bool {
        let mut names = names.split_ascii_whitespace();
        match self {
            Self::Short(letter) => names.any(|name| name.len() == 2 && name.ends_with(letter)),
            Self::Long(given) => names.any(|name| abbreviates(given, name)),
        }
    }
}

pub fn abbreviates(given: &str, name: &str) -> bool {
    // `--force` is a flag of its own, not a short way to write `--force-with-lease`.
    given == name
        || (given.len() > 3
            && given.starts_with("--")
            && name.strip_prefix(given).is_some_and(|it| !it.starts_with('-')))
}

impl<'a> Options<'a> {
    pub fn parse(args: &'a [String], valued: &str) -> Self {
        let (mut options, mut rest) = (Self::default(), args);
        loop {
            rest = options.take_flags(rest, valued);
            if options.before_dashes.is_some() {
                options.operands.extend(rest.iter().map(String::as_str));
                return options;
            }
            let Some((operand, after)) = rest.split_first() else { return options };
            options.operands.push(operand);
            rest = after;
        }
    }

    /// The flags before the first operand, and all that follows them.
    pub fn leading(args: &'a [String], valued: &str) -> (Self, &'a [String]) {
        let mut options = Self::default();
        let rest = options.take_flags(args, valued);
        (options, rest)
    }

    fn take_flags(&mut self, mut args: &'a [String], valued: &str) -> &'a [String] {
        while let Some((arg, rest)) = args.split_first().filter(|(arg, _)| arg.len() > 1 && arg.starts_with('-')) {
            args = rest;
            let mut next = || args.split_off_first().map(String::as_str);
            if arg == "--" {
                self.before_dashes = Some(self.operands.len());
                break;
            } else if arg.starts_with("--") || (arg.len() > 2 && valued.split(' ').any(|name| name == arg)) {
                let (name, value) =
                    arg.split_once('=').map_or((arg.as_str(), None), |(name, value)| (name, Some(value)));
                let flag = Flag::Long(name);
                self.flags.push((flag, value.or_else(|| flag.is_one_of(valued).then(&mut next).flatten())));
                continue;
            }
            for (at, letter) in arg.char_indices().skip(1).take(32) {
                let (flag, attached) = (Flag::Short(letter), &arg[at + letter.len_utf8()..]);
                if flag.is_one_of(valued) {
                    self.flags.push((flag, if attached.is_empty() { next() } else { Some(attached) }));
                    break;
                }
                self.flags.push((flag, None));
            }
        }
        args
    }

    pub fn has(&self, names: &str) -> bool {
        self.flags.iter().any(|(flag, _)| flag.is_one_of(names))
    }

    pub fn values(&self, names: &str) -> Vec<&'a str> {
        self.flags.iter().filter(|(flag, _)| flag.is_one_of(names)).filter_map(|(_, value)| *value).collect()
    }

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).pop()
    }
}
