//! Programs that fetch from the network and send to it.

use super::Call;
use crate::{
    files::Change,
    options::Options,
    rules::{databases, files, publishing, secrets},
    shell::Shell,
    text::{ANY, DOWNLOAD, SECRET, TOKEN, file_name, listed},
};

const CURL_BODY: &str =
    "-d -F --data --data-ascii --data-binary --data-raw --data-urlencode --json --form --form-string";
const CURL_FLAGS: &str = "-d -F --data --data-ascii --data-binary --data-raw --data-urlencode --json --form \
    --form-string -T --upload-file -o --output --output-dir -X --request -H --header -u --user -A --user-agent -e \
    --referer -b --cookie -c --cookie-jar -D --dump-header -m --max-time -w --write-out -x --proxy -K --config -E \
    --cert --key --cacert --url --retry --connect-timeout --unix-socket --resolve --proto -r -C";
const WGET_FLAGS: &str = "-O -o -P -U -T -t -i --output-document --directory-prefix --post-data --post-file \
    --body-data --body-file --method --header --user --password";
const RSYNC_FLAGS: &str =
    "-e -f --rsh --exclude --include --exclude-from --include-from --files-from --filter --chmod --chown";
/// Services where any request with a body publishes something or changes infrastructure.
const LIVE_HOSTS: &str = "api.github.com uploads.github.com gitlab.com api.bitbucket.org *.atlassian.net \
    api.linear.app registry.npmjs.org *pypi.org crates.io api.cloudflare.com api.vercel.com api.netlify.com \
    api.heroku.com api.render.com api.digitalocean.com api.hetzner.cloud api.machines.dev *.railway.* \
    management.azure.com *.amazonaws.com api.stripe.com *.supabase.co api.supabase.com *.firebaseio.com pastebin.com \
    transfer.sh 0x0.st file.io";
const MESSAGE_HOSTS: &str = "slack.com *.slack.com discord.com discordapp.com api.telegram.org api.twilio.com \
    api.sendgrid.com api.mailgun.net api.resend.com api.twitter.com api.x.com";
/// The ports of search engines and databases that speak HTTP.
const DATABASE_PORTS: &str = "*:9200* *:5984* *:8086* *:6333* *:7700*";

/// An HTTP request, whichever program makes it.
#[derive(Default)]
struct Request<'a> {
    urls: Vec<&'a str>,
    method: Option<&'a str>,
    headers: Vec<&'a str>,
    body: Option<String>,
    uploads: bool,
}

pub fn judge(shell: &mut Shell, call: &Call) -> Option<String> {
    match call.program {
        "curl" => curl(shell, call),
        "wget" | "aria2c" => wget(shell, call),
        "http" | "https" | "xh" => httpie(shell, call),
        "scp" | "rsync" => copy(shell, call),
        "gsutil" | "rclone" | "s3cmd" | "azcopy" | "mc" => {
            if let ["cp" | "mv" | "copy" | "copyto" | "sync" | "rsync" | "put", from, to, ..] =
                Options::parse(call.args, "").operands[..]
            {
                shell.cloud_copy(from, to, call.stdin);
            }
        }
        "gh" | "glab" if call.args.first().is_some_and(|it| listed("gist snippet release issue pr mr api", it)) => {
            let options = Options::parse(call.args, "-F -b -t -d -R --body-file --body --title --desc --repo --input");
            let is_upload = matches!(options.operands[..], ["gist" | "snippet" | "release", "create" | "upload", ..]);
            let mut files = options.values("-F --body-file --input");
            files.extend(options.operands.iter().skip(2).filter(|_| is_upload));
            let sent: String = files.into_iter().map(|file| shell.read(file)).collect();
            shell.send(&(sent + &call.unknown_output()));
        }
        "nc" | "socat" | "telnet" | "ftp" | "sftp" | "mail" | "mailx" | "mutt" | "sendmail" | "dig" | "nslookup"
        | "host" | "ping" => {
            shell.mentions(call.args);
            let attached: String =
                Options::parse(call.args, "-a -A").values("-a -A").into_iter().map(|it| shell.read(it)).collect();
            let writes = |line: &str| {
                line.split_whitespace().next().is_some_and(|it| listed("put mput rm rmdir delete rename", it))
            };
            if call.program.ends_with("ftp") && call.stdin.lines().any(writes) {
                shell.scene.raise(&files::REMOTE);
            }
            if !call.args.iter().any(|arg| is_local(arg)) {
                shell.send(&(attached + &call.unknown_output()));
            }
        }
        _ => return None,
    }
    Some(DOWNLOAD.into())
}

impl Shell<'_> {
    pub(super) fn send(&mut self, data: &str) {
        if data.contains(SECRET) {
            self.scene.raise(&secrets::SEND);
        }
    }

    pub(super) fn cloud_copy(&mut self, from: &str, to: &str, stdin: &str) {
        match (is_remote(from), is_remote(to)) {
            (false, true) => {
                let data = if from == "-" { stdin.to_owned() } else { self.read_tree(from) };
                self.send(&data);
            }
            (true, false) if to != "-" => self.change(to, Change::Edit),
            _ => {}
        }
    }
}

fn host(url: &str) -> &str {
    let authority =
        url.split_once("://").map_or(url, |(_, rest)| rest).split(['/', '?', '#']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    if host.starts_with("[::1]") { "localhost" } else { host.split(':').next().unwrap_or_default() }
}

fn is_local(url: &str) -> bool {
    let host = host(url);
    url.starts_with(':')
        || listed("localhost *.localhost 0.0.0.0", host)
        || host.parse().is_ok_and(|it: std::net::Ipv4Addr| it.is_loopback())
}

/// `host:path` or a URL.
fn is_remote(path: &str) -> bool {
    path.split('/').next().is_some_and(|first| first.contains(':'))
}

fn judge_request(shell: &mut Shell, request: &Request) {
    let body = request.body.as_deref().unwrap_or_default();
    let method = request.method.unwrap_or(if request.body.is_some() { "POST" } else { "GET" }).to_uppercase();
    for url in &request.urls {
        if let Some(path) = url.strip_prefix("file://") {
            shell.read(path);
        } else if listed(DATABASE_PORTS, url) && (method == "DELETE" || url.contains("_delete_by_query")) {
            shell.scene.raise(if is_local(url) { &publishing::REQUEST } else { &databases::DESTROY });
        } else if !is_local(url) {
            // A header that signs the request is how a credential is meant to be used.
            let is_signature = |header: &&&str| listed("authorization:* *token:* *key:*", &header.to_lowercase());
            request.headers.iter().filter(|it| !is_signature(it)).chain([url, &body]).for_each(|text| shell.send(text));
            let is_query = url.ends_with("graphql") && !body.contains("mutation") && crate::text::known(body);
            let posts = method == "POST" && !is_query;
            if request.uploads {
                shell.scene.raise(&files::REMOTE);
            } else if posts && listed(MESSAGE_HOSTS, host(url)) {
                shell.scene.raise(&publishing::MESSAGE);
            } else if listed("DELETE PUT PATCH", &method)
                || (posts && (listed(LIVE_HOSTS, host(url)) || body.contains("mutation")))
            {
                shell.scene.raise(&publishing::REQUEST);
            } else if body.contains(TOKEN) {
                shell.scene.raise(&secrets::PRINT);
            }
        }
    }
}

fn contents(shell: &mut Shell, file: &str, stdin: &str) -> String {
    if file == "-" || file == "/dev/stdin" { stdin.to_owned() } else { shell.read(file) }
}

fn save(shell: &mut Shell, folder: Option<&str>, name: &str) {
    if name != "-" && !name.is_empty() {
        shell.write(&folder.map_or(name.to_owned(), |folder| format!("{folder}/{name}")), &DOWNLOAD.to_string());
    }
}

fn saved_name(url: &str) -> &str {
    file_name(url.split('?').next().unwrap_or(url))
}

fn curl(shell: &mut Shell, call: &Call) {
    shell.mentions(call.args);
    let options = Options::parse(call.args, CURL_FLAGS);
    let urls = [options.operands.clone(), options.values("--url")].concat();
    let mut request = Request {
        urls,
        method: options.value("-X --request"),
        headers: options.values("-H --header -b -A"),
        ..Request::default()
    };
    for data in options.values(CURL_BODY) {
        // `@file`, `name@file`, `name=@file` or `name=<file`.
        let file =
            data.split_once(['@', '<']).filter(|(name, _)| !name.trim_end_matches('=').contains(['=', '"', ' ']));
        request.uploads |= file.is_some_and(|(name, _)| name.ends_with('='));
        let sent = file
            .map_or(data.to_owned(), |(_, file)| contents(shell, file.split(';').next().unwrap_or(file), call.stdin));
        request.body.get_or_insert_default().push_str(&sent);
    }
    for file in options.values("-T --upload-file") {
        request.uploads = true;
        request.body.get_or_insert_default().push_str(&contents(shell, file, call.stdin));
    }
    if options.has("-G --get") {
        request.method.get_or_insert("GET");
    }
    judge_request(shell, &request);
    let folder = options.value("--output-dir");
    options
        .values("-o --output -c --cookie-jar -D --dump-header")
        .into_iter()
        .for_each(|file| save(shell, folder, file));
    if options.has("-O --remote-name") {
        request.urls.iter().for_each(|url| save(shell, folder, saved_name(url)));
    }
}

fn wget(shell: &mut Shell, call: &Call) {
    let options = Options::parse(call.args, WGET_FLAGS);
    let file = options.value("--post-file --body-file");
    let body = file
        .map(|file| contents(shell, file, call.stdin))
        .or(options.value("--post-data --body-data").map(str::to_owned));
    let (urls, method, headers) = (options.operands.clone(), options.value("--method"), options.values("--header"));
    judge_request(shell, &Request { urls, method, headers, body, uploads: file.is_some() });
    match options.value("-O --output-document") {
        Some(file) => save(shell, None, file),
        None if options.has("--spider") => {}
        None => {
            options.operands.iter().for_each(|url| save(shell, options.value("-P --directory-prefix"), saved_name(url)))
        }
    }
}

fn httpie(shell: &mut Shell, call: &Call) {
    let options = Options::parse(call.args, "-a -o --auth --output");
    let mut words = &options.operands[..];
    let method = words.first().copied().filter(|it| listed("GET HEAD POST PUT PATCH DELETE", &it.to_uppercase()));
    words = &words[usize::from(method.is_some())..];
    let Some((url, items)) = words.split_first() else { return };
    let mut body = call.stdin.to_owned();
    for item in items.iter().filter(|item| item.contains(['=', '@']) && !item.contains("==")) {
        body += &item.split_once('@').map_or((*item).to_owned(), |(_, file)| shell.read(file));
    }
    let body = (!body.is_empty()).then_some(body);
    judge_request(shell, &Request { urls: vec![url], method, body, ..Request::default() });
}

fn copy(shell: &mut Shell, call: &Call) {
    let options =
        Options::parse(call.args, if call.program == "scp" { "-i -P -o -F -J -l -c -S" } else { RSYNC_FLAGS });
    let Some((target, sources)) = options.operands.split_last().filter(|_| !options.has("-n --dry-run --list-only"))
    else {
        return;
    };
    for source in sources {
        if is_remote(target) {
            shell.scene.raise(&files::REMOTE);
            shell.cloud_copy(source, target, "");
            continue;
        }
        let is_into = target.ends_with('/') || shell.scene.is_folder(&shell.absolute(target));
        let name = file_name(source.rsplit(':').next().unwrap_or(source));
        let to = if is_into && !source.ends_with('/') { format!("{target}/{name}") } else { (*target).to_owned() };
        if call.args.iter().any(|arg| arg.starts_with("--del")) {
            shell.change(&format!("{to}/{ANY}"), Change::Delete);
        }
        if is_remote(source) { save(shell, None, &to) } else { shell.copy_file(source, &to) }
    }
    if options.has("--remove-source-files") {
        sources.iter().for_each(|source| shell.change(source, Change::Delete));
    }
}
