//! The statements that a database's client is given.

use super::Call;
use crate::{
    files::Zone,
    options::Options,
    rules::{Rule, databases},
    shell::Shell,
    text::{UNKNOWN, is_unknown, listed},
};

const SQL_WRITES: &str = "insert update alter create replace merge upsert grant revoke rename reassign load call \
    do exec execute shutdown kill .import .restore .read \\i \\ir source";
const REDIS_DESTROYS: &str = "flushall flushdb del unlink hdel srem zrem* lrem ltrim xdel xtrim getdel json.del";
const REDIS_READS: &str = "get mget getrange strlen exists type ttl pttl keys *scan dbsize info ping echo time \
    monitor select auth hget* hmget hkeys hvals hlen hexists lrange llen lindex smembers scard sismember zrange* \
    zrevrange* zcard zscore zrank zcount xrange xrevrange xlen xinfo xread xpending *subscribe pubsub memory object \
    slowlog latency lastsave randomkey role command json.get ft.search ft.info";
const MONGO_DESTROYS: &str = "drop drop* deleteOne deleteMany remove findOneAndDelete";
const MONGO_WRITES: &str = "insert insertOne insertMany update updateOne updateMany replaceOne bulkWrite \
    findOneAndUpdate findOneAndReplace findAndModify create* renameCollection grantRoles* shutdownServer";

pub fn judge(shell: &mut Shell, call: &Call) -> Option<String> {
    let first = call.args.first().map_or("", String::as_str);
    // The flags that give statements, those that give files of them, and the other flags with values.
    let (inline, from_file, others) = match call.program {
        "psql" | "pgcli" => ("-c --command", "-f --file", "-h -p -U -d -v -o -F -P"),
        "mysql" | "mariadb" | "mycli" | "mysqlsh" | "cockroach" | "cqlsh" => {
            ("-e --execute", "--file", "-h -P -u -D -S -p")
        }
        "sqlcmd" | "snowsql" | "clickhouse-client" | "clickhouse" => ("-Q -q --query", "-i -f --queries-file", ""),
        "sqlite" | "duckdb" | "litecli" => ("-cmd -c", "-init", "-separator -nullvalue -readonly -csv -column"),
        "mongosh" | "mongo" => ("--eval", "-f --file", ""),
        "redis-cli" => ("", "--eval", "-h -p -a -n -u -s -r -i --user --pass --pattern"),
        "wrangler" if first == "d1" => ("--command", "--file", ""),
        "heroku" if first == "pg:psql" => ("-c --command", "-f --file", ""),
        "bq" | "turso" | "cypher-shell" | "influx" | "usql" => ("-c -execute", "", ""),
        "manage.py" | "rails" | "wp" | "typeorm" if listed("dbshell dbconsole db query", first) => ("-c", "", ""),
        _ => return None,
    };
    shell.mentions(call.args);
    // MySQL's `-p` takes a value only when that is attached, and SQLite's switches have one dash.
    let is_switch = |arg: &&String| (*arg == "-p" && inline.starts_with("-e")) || listed("-readonly -csv -column", arg);
    let args: Vec<_> = call.args.iter().filter(|arg| !is_switch(arg)).cloned().collect();
    let options = Options::parse(&args, &[inline, from_file, others].join(" "));
    let mut scripts: Vec<String> = options.values(inline).into_iter().chain([call.stdin]).map(str::to_owned).collect();
    let mut files = options.values(from_file);
    match call.program {
        "sqlite" | "duckdb" | "litecli" => {
            let Some((file, statements)) = options.operands.split_first() else { return Some(UNKNOWN.into()) };
            let (path, script) = (shell.absolute(file), statements.first().unwrap_or(&call.stdin).trim_start());
            let begins_one = script.get(..6).is_some_and(|word| word.eq_ignore_ascii_case("create"));
            let is_scratch = match shell.scene.zone_of(&path) {
                Zone::Project => std::fs::metadata(&path).map_or(begins_one, |meta| !shell.scene.is_old(&meta)),
                zone => zone == Zone::Temp,
            };
            if is_scratch || *file == ":memory:" || call.args.iter().any(|arg| arg.ends_with("-readonly")) {
                return Some(UNKNOWN.into());
            }
            scripts.extend(super::owned(statements));
        }
        "redis-cli" => scripts.push(options.operands.join(" ")),
        "mongosh" | "mongo" => files.extend(options.operands.iter().filter(|it| it.ends_with(".js"))),
        "bq" | "turso" | "cypher-shell" | "influx" | "wp" | "typeorm" => {
            scripts.extend(options.operands.iter().filter(|it| it.contains(' ')).map(|&it| it.to_owned()));
        }
        _ => {}
    }
    scripts.extend(files.into_iter().filter(|file| *file != "-").map(|file| shell.read_through(file)));
    for script in scripts {
        let rule = match call.program {
            _ if script.trim_start().starts_with(is_unknown) => Some(&databases::CHANGE),
            "redis-cli" => script.lines().find_map(redis),
            "mongosh" | "mongo" => mongo(&script),
            _ => sql(&script),
        };
        rule.into_iter().for_each(|rule| shell.scene.raise(rule));
    }
    Some(UNKNOWN.into())
}

/// `text` without its strings and comments. `comment` begins one that ends with its line.
fn bare(text: &str, comment: &str) -> String {
    let (mut out, mut rest) = (String::new(), text);
    while let Some(c) = rest.chars().next() {
        let closers = [("'", "'"), ("\"", "\""), ("`", "`"), (comment, "\n"), ("/*", "*/")];
        if let Some((opener, closer)) = closers.into_iter().find(|(opener, _)| rest.starts_with(opener)) {
            rest = rest[opener.len()..].split_once(closer).map_or("", |(_, after)| after);
            out.push(' ');
        } else {
            out.push(c);
            rest = &rest[c.len_utf8()..];
        }
    }
    out
}

pub fn sql(script: &str) -> Option<&'static Rule> {
    let mut found = None;
    // At the start of a line `#` is MySQL's comment. Elsewhere it may be one of PostgreSQL's operators.
    let is_comment = |line: &str| line.trim_start().starts_with('#') && !line.contains(';');
    let script: String = script.split_inclusive('\n').filter(|line| !is_comment(line)).collect();
    let script = bare(&script, "--").to_lowercase();
    // A client's own commands end with their line.
    let lines = script
        .lines()
        .map(|line| if line.trim_start().starts_with(['.', '\\']) { format!(";{line};") } else { format!("{line} ") });
    for statement in lines.collect::<String>().split(';') {
        let words: Vec<_> =
            statement.split(|c: char| c.is_whitespace() || "(),".contains(c)).filter(|it| !it.is_empty()).collect();
        let has = |list| words.iter().any(|word| listed(list, word));
        match words[..] {
            ["explain", ..] if !has("analyze") => {}
            ["drop" | "truncate" | "delete", ..] => return Some(&databases::DESTROY),
            ["alter", ..] if has("drop") => return Some(&databases::DESTROY),
            ["with" | "explain" | "match" | "begin", ..] if has("delete") => return Some(&databases::DESTROY),
            ["with" | "explain" | "match" | "begin", ..] if has("insert update merge") => {
                found = Some(&databases::CHANGE)
            }
            ["create", "temp" | "temporary", ..] => {}
            ["copy" | "\\copy", ..] if !has("to") => found = Some(&databases::CHANGE),
            ["select", ..] if has("pg_terminate_backend setval") => found = Some(&databases::CHANGE),
            [first, ..] if listed(SQL_WRITES, first) => found = Some(&databases::CHANGE),
            _ => {}
        }
    }
    found
}

fn redis(line: &str) -> Option<&'static Rule> {
    let line = line.to_lowercase();
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        [] | ["config" | "client" | "cluster" | "acl", "get" | "list" | "info" | "nodes" | "whoami", ..] => None,
        [command, ..] if listed(REDIS_DESTROYS, command) => Some(&databases::DESTROY),
        [command, ..] => (!listed(REDIS_READS, command)).then_some(&databases::CHANGE),
    }
}

fn mongo(script: &str) -> Option<&'static Rule> {
    let code = bare(script, "//");
    let calls = |list| code.split('(').filter_map(|before| before.rsplit_once('.')).any(|(_, name)| listed(list, name));
    if calls(MONGO_DESTROYS) || code.contains("dropDatabase") {
        return Some(&databases::DESTROY);
    }
    calls(MONGO_WRITES).then_some(&databases::CHANGE)
}
