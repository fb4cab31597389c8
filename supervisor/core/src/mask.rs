//! Hides secrets in text that leaves ccr.

use ccr_config::{Secret, Settings};

const HIDDEN: &str = "•••";
/// Shorter configured secrets would match ordinary words.
const SHORTEST_SECRET: usize = 6;
const SHORTEST_TOKEN: usize = 20;
/// A full line of a private key. In a command, a shorter word could be a program that its reader must see.
const KEY_LINE: usize = 64;
const TOKEN_PREFIXES: &str = "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- sk- sk_live_ sk_test_ rk_live_ xoxb- xoxp- \
    xapp- AKIA ASIA AIza npm_ pypi- hf_ eyJ";
/// What a password may hold beyond a plain word. None of these lets a shell run anything.
const IN_PASSWORDS: &str = "@#^=:,~*?";
/// Their programs take a password as `-pWORD`.
const MYSQL: [&str; 2] = ["mysql", "mariadb"];
const SECRET_NAMES: [&str; 8] = ["password", "passwd", "pwd", "secret", "token", "apikey", "_key", "-key"];

#[derive(Debug, Default)]
pub struct Mask {
    known: Vec<Secret>,
}

impl Mask {
    pub fn new(settings: &Settings) -> Self {
        let agents = settings.agents.values().chain([&settings.agent]);
        let variables = agents.flat_map(|agent| &agent.env).filter(|(name, _)| names_a_secret(name));
        let known = settings.secrets().into_iter().cloned().chain(variables.map(|(_, value)| Secret::new(value)));
        Self { known: known.filter(|secret| secret.expose().len() >= SHORTEST_SECRET).collect() }
    }

    /// Hides configured secrets, well-known token shapes, passwords in addresses and private keys.
    pub fn prose(&self, text: &str) -> String {
        without_private_keys(&self.hide(text, false), |_| true)
    }

    /// Also hides what is given as a password or token. Only single plain words are hidden, so a
    /// command cannot use the mask to keep code from its reader.
    pub fn command(&self, text: &str) -> String {
        without_private_keys(&self.hide(text, true), |line| {
            line.trim().len() >= KEY_LINE && !line.contains("//") && !line.contains("bin/")
        })
    }

    fn hide(&self, text: &str, assignments: bool) -> String {
        let text = self.known.iter().fold(text.to_owned(), |text, secret| text.replace(secret.expose(), HIDDEN));
        let mut out = String::with_capacity(text.len());
        let (mut flag, mut previous, mut rest) = ("", "", text.as_str());
        let mut runs_mysql = false;
        while let Some(start) = rest.find(in_word) {
            let (gap, tail) = rest.split_at(start);
            runs_mysql = (runs_mysql || MYSQL.iter().any(|name| previous.starts_with(name)))
                && !gap.contains(['\n', ';', '|', '&']);
            let after_user = matches!(flag, "-u" | "--user") && gap == ":" && !previous.starts_with(char::is_numeric);
            let attached =
                assignments && runs_mysql && gap == " " && tail.starts_with("-p") && tail[2..].starts_with(in_word);
            let given = assignments && (attached || after_user || is_given_as_secret(previous, gap, tail));
            let ends = |c| !(in_word(c) || (given && IN_PASSWORDS.contains(c)));
            let (word, after) = tail.split_at(tail.find(ends).unwrap_or(tail.len()));
            let in_address = previous.starts_with("//") && gap == ":" && after.starts_with('@');
            let secret = in_address || is_token(word) || given;
            out += gap;
            if attached {
                out += "-p";
            } else if secret {
                out += &word[..word.len() - word.trim_start_matches('/').len()];
            }
            out += if secret { HIDDEN } else { word };
            (flag, previous, rest) = (previous, word, after);
        }
        out + rest
    }
}

fn in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-./+%!".contains(c)
}

fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name != "pwd" && SECRET_NAMES.iter().any(|ending| name.ends_with(ending))
}

fn is_token(word: &str) -> bool {
    let word = word.trim_start_matches('/');
    word.len() >= SHORTEST_TOKEN
        && !word.contains('/')
        && TOKEN_PREFIXES.split(' ').any(|prefix| word.starts_with(prefix))
        && word.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
}

fn is_given_as_secret(name: &str, gap: &str, value: &str) -> bool {
    let path_or_flag = value.starts_with(['/', '.', '-']);
    let joined = match gap.trim_matches(['"', '\'']) {
        "=" | ":" | ": " => names_a_secret(name),
        " " => (name.starts_with("--") && names_a_secret(name)) || name == "Bearer" || name == "Basic",
        _ => false,
    };
    joined && !path_or_flag
}

/// Drops the lines of a key that are `droppable`.
fn without_private_keys(text: &str, droppable: fn(&str) -> bool) -> String {
    const EDGE: &str = "PRIVATE KEY-----";
    let mut inside = false;
    let kept = text.split_inclusive('\n').filter(|line| {
        let edge = line.contains(EDGE);
        let base64 = line.trim().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
        inside = if edge { line.contains("BEGIN") } else { inside && base64 };
        edge || !inside || !droppable(line)
    });
    kept.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_in_commands_are_hidden() {
        for (command, shown) in [
            ("PGPASSWORD=hunter2 psql", "PGPASSWORD=••• psql"),
            ("PGPASSWORD='p@ss#w0rd' psql", "PGPASSWORD='•••' psql"),
            ("mysql -u root -phunter2 shop; ls -pl", "mysql -u root -p••• shop; ls -pl"),
            ("curl -u me:hunter2 x", "curl -u me:••• x"),
            ("docker run -u 1000:1000 x", "docker run -u 1000:1000 x"),
            ("npm publish --token 'abc123'", "npm publish --token '•••'"),
            ("curl -H \"Authorization: Bearer abc.def\" x", "curl -H \"Authorization: Bearer •••\" x"),
            ("git push https://me:hunter2@host/r main", "git push https://me:•••@host/r main"),
            ("git push https://ghp_0123456789abcdefghij@host/r", "git push https://•••@host/r"),
        ] {
            assert_eq!(Mask::default().command(command), shown);
        }
    }

    #[test]
    fn code_and_paths_cannot_hide_behind_a_secret_name() {
        for command in
            ["TOKEN=$(rm -rf x) y", "TOKEN=/home/me; rm -r $TOKEN", "kubectl delete secret prod", "x --token; y"]
        {
            assert_eq!(Mask::default().command(command), command);
        }
    }

    #[test]
    fn a_command_loses_a_key_but_no_program_among_its_lines() {
        let with = |body: &str| format!("# -----BEGIN PRIVATE KEY-----\n{body}reboot\n# -----END PRIVATE KEY-----");
        assert_eq!(Mask::default().command(&with(&format!("{}\n", "A".repeat(64)))), with(""));
    }

    #[test]
    fn prose_loses_keys_and_configured_secrets_but_keeps_code() {
        let mask = Mask { known: vec![Secret::new("correct horse")] };
        let key = "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\nlet token=parse(x); correct horse";
        assert_eq!(mask.prose(key), "-----BEGIN PRIVATE KEY-----\n-----END PRIVATE KEY-----\nlet token=parse(x); •••");
    }
}
