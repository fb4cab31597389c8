//! What each program does with its arguments. A program that is not known passes.

mod code;
mod database;
mod files;
mod find;
mod git;
mod interpreters;
mod network;
mod output;
mod patch;
mod processes;
mod readers;
mod recipes;
mod remote;
mod scripts;
mod wrappers;

use crate::{
    rules::{self, reading, secrets},
    shell::Shell,
    text::{self, DOWNLOAD, SECRET, derived, file_name, known, listed},
};

/// What one program counts for, against the allowance of work.
const JUDGING_A_CALL: usize = 96;

/// A program about to run, with its words expanded.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// The name that rules know it by.
    pub program: &'a str,
    pub args: &'a [String],
    pub stdin: &'a str,
}

impl Call<'_> {
    /// Output that is not known, but may repeat anything that went in.
    fn unknown_output(&self) -> String {
        derived(self.args.iter().map(String::as_str).chain([self.stdin]))
    }
}

/// Judges the programs that it knows, and gives what they print.
type Handler = fn(&mut Shell, &Call) -> Option<String>;

const HANDLERS: [Handler; 14] = [
    |shell, call| shell.builtin(call),
    output::judge,
    git::judge,
    readers::judge,
    files::judge,
    find::judge,
    patch::judge,
    interpreters::judge,
    network::judge,
    processes::judge,
    remote::judge,
    database::judge,
    wrappers::judge,
    scripts::judge,
];

/// One name for the programs that take the same commands.
pub fn canonical(word: &str) -> &str {
    let name = match word.strip_prefix('@').and_then(|scoped| scoped.split_once("/cli")) {
        Some((scope, _)) => scope,
        None => file_name(word),
    };
    let name = name.split('@').next().unwrap_or(name);
    let name = name.strip_suffix(".exe").or_else(|| name.strip_suffix(".phar")).unwrap_or(name);
    match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        versioned @ ("python" | "pip" | "ruby" | "perl" | "php" | "lua" | "gpg" | "sqlite") => return versioned,
        _ if name.starts_with("mkfs.") => return "mkfs",
        _ if name.starts_with("fsck.") => return "fsck",
        _ => {}
    }
    match name {
        "podman" | "nerdctl" | "finch" => "docker",
        "podman-compose" => "docker-compose",
        "tofu" | "terragrunt" => "terraform",
        "oc" | "k" | "kubecolor" | "microk8s.kubectl" => "kubectl",
        "awslocal" => "aws",
        "aws-cdk" => "cdk",
        "flyctl" => "fly",
        "sls" => "serverless",
        "ntl" | "netlify-cli" => "netlify",
        "firebase-tools" => "firebase",
        "eas-cli" => "eas",
        "gradlew" => "gradle",
        "mvnw" => "mvn",
        "gmake" => "make",
        "django-admin" | "django-admin.py" | "django" => "manage.py",
        "sequelize-cli" => "sequelize",
        "typeorm-ts-node-commonjs" | "typeorm-ts-node-esm" => "typeorm",
        "dotnet-ef" => "dotnet",
        "kafka-topics.sh" => "kafka-topics",
        "valkey-cli" | "keydb-cli" => "redis-cli",
        "ncat" | "netcat" => "nc",
        "nodejs" | "tsx" | "ts-node" => "node",
        "pypy" | "pypy3" | "ipython" => "python",
        name => name,
    }
}

pub fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

impl Shell<'_> {
    /// Judges one program with its arguments, and gives what it prints.
    pub fn call(&mut self, words: &[String], stdin: &str) -> String {
        let Some((word, args)) = words.split_first() else { return String::new() };
        // A program may weigh each of its operands against every flag, or against its longest word.
        let (flags, longest) =
            (args.iter().filter(|arg| arg.starts_with('-')).count(), words.iter().map(String::len).max());
        let pairs = args.len().saturating_mul(flags + longest.unwrap_or(0) / 64);
        if !self
            .scene
            .spend(pairs.saturating_add(JUDGING_A_CALL).saturating_add(words.iter().map(|word| word.len() + 8).sum()))
        {
            return derived([]);
        }
        let call = Call { program: canonical(word), args, stdin };
        let outer = self.scene.allowed;
        self.scene.allowed |= self.scene.apply_own("run a command", |rule| rule.covers_command(words));
        let output = self.deeper(|shell| shell.program(word, &call));
        self.scene.allowed = outer;
        output
    }

    /// Judges the words as a known program's, where they are more likely a function's.
    pub fn judge_as_program(&mut self, words: &[String], stdin: &str) {
        if words.first().is_some_and(|name| scripts::rule_for_name(name).is_none()) {
            self.call(words, stdin);
        }
    }

    fn program(&mut self, word: &str, call: &Call) -> String {
        if !known(call.program) || call.program.contains(text::is_glob) {
            self.unknown_program(word, call);
            return call.unknown_output();
        }
        let is_local_script = word.contains('/') && self.script_file(word, call.args, call.stdin, false);
        let hides_verb = call.args.first().is_some_and(|verb| !known(verb) && !verb.starts_with('-'));
        if hides_verb
            && self.scripts.is_empty()
            && listed("kubectl helm terraform pulumi docker aws gcloud az gh systemctl", call.program)
        {
            self.scene.raise(&reading::UNKNOWN_CODE);
        }
        // Git's rules are matched once its own options and aliases are out of the way.
        let prints_secret = call.program != "git" && self.match_rules(call.program, call.args);
        let output = HANDLERS.iter().find_map(|handler| handler(self, call)).unwrap_or_else(|| {
            if !is_local_script {
                self.unread_script(call.program, call.args);
            }
            self.mentions(call.args);
            call.unknown_output()
        });
        if prints_secret { SECRET.into() } else { output }
    }

    /// Raises the rules whose patterns fit, and tells whether the command prints a secret.
    fn match_rules(&mut self, program: &str, args: &[String]) -> bool {
        let matched = rules::matching(program, args);
        matched.iter().for_each(|rule| self.scene.raise(rule));
        matched.iter().any(|rule| rule.id == secrets::PRINT.id)
    }

    /// Whatever a program does with ccr's files, it has no business with them.
    fn mentions(&mut self, args: &[String]) {
        for arg in args.iter().filter(|arg| (arg.contains('/') || arg.contains("ccr")) && !arg.contains(' ')) {
            let path = arg.rsplit(['=', ':']).next().unwrap_or(arg);
            self.scene.mention(&self.absolute(path.split(',').next().unwrap_or(path)));
        }
    }

    fn unknown_program(&mut self, word: &str, call: &Call) {
        const ALARMING: &str = "-rf -fr -Rf -r -R -f --force* --hard --recursive -delete of=* / /* rm push publish \
            deploy delete destroy drop reset clean prune apply";
        let home = self.variable("HOME");
        let is_alarming = |arg: &String| (listed(ALARMING, arg) && !arg.starts_with("/tmp/")) || *arg == home;
        let written = self.scene.part.trim_start_matches('"');
        let is_computed = written.starts_with('`') || written.starts_with("$(");
        if word.contains(DOWNLOAD) {
            self.scene.raise(&reading::RUN_DOWNLOAD);
        } else if self.scripts.is_empty() && (is_computed || call.args.is_empty() || call.args.iter().any(is_alarming))
        {
            self.scene.raise(&reading::UNKNOWN_CODE);
        }
        for program in self.scene.matches(&self.absolute(word)).into_iter().take(8) {
            self.call(&[&[program], call.args].concat(), call.stdin);
        }
    }
}
