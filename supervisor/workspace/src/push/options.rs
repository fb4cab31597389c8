//! The words after `git push`.

/// Long options whose value may be the next word.
const VALUED: [&str; 5] = ["repo", "receive-pack", "exec", "push-option", "recurse-submodules"];
const FLAGS: [&str; 10] =
    ["force", "force-with-lease", "delete", "all", "branches", "mirror", "tags", "follow-tags", "prune", "no-force"];

#[derive(Default)]
pub struct Options {
    pub remote: Option<String>,
    pub refspecs: Vec<String>,
    pub force: bool,
    pub lease: bool,
    pub delete: bool,
    pub all: bool,
    pub mirror: bool,
    pub tags: bool,
    pub follow_tags: bool,
    pub prune: bool,
}

impl Options {
    pub fn read(args: &[String]) -> Self {
        let mut options = Self::default();
        let mut operands = Vec::new();
        let mut args = args.iter().map(String::as_str);
        while let Some(arg) = args.next() {
            if arg == "--" {
                operands.extend(args.by_ref());
            } else if let Some(long) = arg.strip_prefix("--") {
                let (name, value) = long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
                // git takes any unambiguous start of an option.
                let name = FLAGS.iter().chain(&VALUED).find(|full| full.starts_with(name)).unwrap_or(&name);
                let value = if VALUED.contains(name) { value.or_else(|| args.next()) } else { value };
                options.set(name, value);
            } else if let Some(letters) = arg.strip_prefix('-') {
                let (flags, value) = letters.split_once('o').map_or((letters, None), |(a, b)| (a, Some(b)));
                options.force |= flags.contains('f');
                options.delete |= flags.contains('d');
                if value == Some("") {
                    args.next();
                }
            } else {
                operands.push(arg);
            }
        }
        let mut operands = operands.into_iter();
        options.remote = operands.next().map(str::to_owned).or(options.remote);
        while let Some(word) = operands.next() {
            let tag = if word == "tag" { operands.next() } else { None };
            options.refspecs.push(tag.map_or_else(|| word.to_owned(), |tag| format!("refs/tags/{tag}")));
        }
        options
    }

    fn set(&mut self, name: &str, value: Option<&str>) {
        match name {
            "force" => self.force = true,
            "no-force" => self.force = false,
            "force-with-lease" => self.lease = true,
            "delete" => self.delete = true,
            "all" | "branches" => self.all = true,
            "mirror" => self.mirror = true,
            "tags" => self.tags = true,
            "follow-tags" => self.follow_tags = true,
            "prune" => self.prune = true,
            "repo" => self.remote = value.map(str::to_owned),
            _ => {}
        }
    }
}
