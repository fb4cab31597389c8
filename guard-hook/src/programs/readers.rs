//! Programs that show, search or pack the contents of files.

use super::Call;
use crate::{
    files::Change,
    options::Options,
    shell::Shell,
    text::{SECRET, UNKNOWN, derived, globbed, known, listed},
};

const SHOW: &str = "less more most bat batcat nl tac rev od xxd hexdump hd strings base64 base32 basenc cut paste \
    join comm diff sdiff colordiff cmp fold fmt pr column expand iconv zcat zless bzcat xzcat zstdcat view dos2unix \
    envsubst tr uuencode split look glow pygmentize";
const EDITORS: &str = "vi vim nvim nano emacs ed ex micro hx code";
const SEARCH_FLAGS: &str = "-e -f -m -A -B -C -d -D -g -t --regexp --file --include --exclude --exclude-dir \
    --max-count --context --after-context --before-context --glob --iglob --type --type-not --max-depth";
/// A larger file is not followed into a pipe.
const LARGEST_PIPED: usize = 32 << 10;

pub fn judge(shell: &mut Shell, call: &Call) -> Option<String> {
    Some(match call.program {
        "cat" => {
            let files = Options::parse(call.args, "").operands;
            let one = |file| match file {
                "-" => call.stdin.to_owned(),
                _ if shell.captured => shell.read_through(file),
                _ => shell.read(file),
            };
            if files.is_empty() { call.stdin.to_owned() } else { files.into_iter().map(one).collect() }
        }
        "head" | "tail" | "sort" | "uniq" | "shuf" => {
            let options = Options::parse(call.args, "-n -c -k -t -o --lines --bytes --output");
            let output = read_all(shell, &options.operands, call.stdin);
            options.value("-o --output").into_iter().for_each(|file| shell.write(file, &output));
            if options.operands.is_empty() { call.stdin.to_owned() } else { output }
        }
        "grep" | "egrep" | "fgrep" | "zgrep" | "rg" | "ag" | "ack" | "ugrep" => search(shell, call),
        "sed" | "gsed" => {
            filter(shell, call, "-e -f --expression --file", "-e -f --expression --file", "-i --in-place")
        }
        "jq" | "yq" => filter(shell, call, "-f --from-file --indent", "-f --from-file", "-i --inplace"),
        "awk" | "gawk" | "mawk" => {
            call.args.iter().filter(|arg| arg.contains("system")).for_each(|program| shell.code(program, "awk", true));
            filter(shell, call, "-F -v -f -i", "-f", "-i")
        }
        "tar" | "bsdtar" => tar(shell, call),
        "zip" | "7z" | "7za" => {
            let args = call.args.split(|arg| arg == "-x").next()?;
            let options = Options::parse(args, "-P");
            let operands =
                if call.program == "zip" { &options.operands[..] } else { options.operands.strip_prefix(&["a"])? };
            let (archive, files) = operands.split_first()?;
            pack(shell, Some(archive), files, options.has("-m --move"))
        }
        "openssl" | "gpg" | "age" => {
            let options = Options::parse(call.args, "-in -out -keyout -o --output -r --recipient");
            if options.operands.first() == Some(&"s_client") {
                shell.send(call.stdin);
            }
            let is_public = options.operands.first().is_some_and(|it| listed("x509 req crl verify", it));
            let mut files = options.values("-in");
            files.extend(options.operands.iter().filter(|_| call.program != "openssl"));
            let output = read_all(shell, if is_public { &[] } else { &files }, call.stdin);
            options.values("-out -keyout -o --output").into_iter().for_each(|file| shell.write(file, &output));
            output
        }
        name if listed(SHOW, name) || listed(EDITORS, name) => {
            let files = Options::parse(call.args, "").operands;
            if listed(EDITORS, name) {
                files.iter().for_each(|file| shell.change(file, Change::Edit));
            }
            read_all(shell, if name == "tr" { &[] } else { &files }, call.stdin)
        }
        _ => return None,
    })
}

impl Shell<'_> {
    /// Judges reading a file, and gives its real text, in case that is run or used as a list of paths.
    pub fn read_through(&mut self, path: &str) -> String {
        let marks = self.read(path);
        let path = self.absolute(path);
        let is_small = || std::fs::metadata(&path).is_ok_and(|meta| meta.len() <= LARGEST_PIPED as u64);
        let text = (marks == UNKNOWN.to_string() && is_small()).then(|| self.scene.contents(&path)).flatten();
        text.filter(|text| known(text)).unwrap_or(marks)
    }
}

fn read_all(shell: &mut Shell, files: &[&str], stdin: &str) -> String {
    let contents: Vec<_> = files.iter().map(|file| shell.read(file)).collect();
    derived(contents.iter().map(String::as_str).chain([stdin]))
}

/// A program whose first operand is a script, unless a flag gives that.
fn filter(shell: &mut Shell, call: &Call, valued: &str, script_flags: &str, in_place: &str) -> String {
    // The letters after `-i` are the suffix of a backup.
    let plain =
        |arg: &String| if arg.starts_with("-i") && call.program != "awk" { "-i".to_owned() } else { arg.clone() };
    let args: Vec<_> = call.args.iter().filter(|arg| !arg.is_empty()).map(plain).collect();
    let options = Options::parse(&args, valued);
    let files = options.operands.get(usize::from(!options.has(script_flags))..).unwrap_or_default();
    if options.has(in_place) {
        files.iter().for_each(|file| shell.change(file, Change::Edit));
    }
    read_all(shell, files, call.stdin)
}

fn search(shell: &mut Shell, call: &Call) -> String {
    let options = Options::parse(call.args, SEARCH_FLAGS);
    let recursive = !call.program.ends_with("grep") || options.has("-r -R --recursive");
    let skipped = usize::from(!options.has("-e -f --regexp --file --files"));
    let mut files = options.operands.get(skipped..).unwrap_or_default().to_vec();
    if files.is_empty() && (!recursive || !call.stdin.is_empty()) {
        let names_ccr =
            call.stdin.contains(crate::text::PIDS) && call.args.iter().any(|it| super::processes::names_ccr(it));
        let lines = if options.has("-o -c") { derived([call.stdin]) } else { call.stdin.to_owned() };
        return if names_ccr && !options.has("-v") { crate::text::CCR_PIDS.into() } else { lines };
    }
    if files.is_empty() {
        files.push(".");
    }
    if options.has("--files") {
        return format!("{}/{UNKNOWN}", files[0]);
    }
    let mut contents = String::new();
    for file in &files {
        contents += &if recursive { shell.read_tree(file) } else { shell.read(file) };
    }
    for name in options.values("--include -g --glob --iglob").into_iter().filter(|name| !name.starts_with('!')) {
        contents += &shell.read(&format!("{}/{}/{}", files[0], crate::text::DEEP, globbed(name)));
    }
    if options.has("-l -L --files-with-matches") {
        return files
            .iter()
            .map(|file| if recursive { format!("{file}/{UNKNOWN}\n") } else { format!("{file}\n") })
            .collect();
    }
    derived([contents.as_str()])
}

fn tar(shell: &mut Shell, call: &Call) -> String {
    let mut args = call.args.to_vec();
    if let Some(first) = args.first_mut().filter(|first| !first.starts_with('-')) {
        // In the old style the letters come in any order, and the archive after them all.
        *first = format!("-{}{}", first.replace('f', ""), if first.contains('f') { "f" } else { "" });
    }
    let options = Options::parse(&args, "-f -C -T -X -I --file --directory --exclude --files-from --strip-components");
    let (archive, folder) = (options.value("-f --file").filter(|it| *it != "-"), options.value("-C --directory"));
    if options.has("-c -r -u --create --append") {
        let under = |file: &&str| {
            folder.filter(|_| !file.starts_with('/')).map_or((*file).to_owned(), |it| format!("{it}/{file}"))
        };
        let files: Vec<_> = options.operands.iter().map(under).collect();
        return pack(
            shell,
            archive,
            &files.iter().map(String::as_str).collect::<Vec<_>>(),
            options.has("--remove-files"),
        );
    }
    if options.has("-x --extract") && !options.has("-O --to-stdout") {
        shell.change(folder.unwrap_or("."), Change::Edit);
    }
    read_all(shell, archive.as_slice(), call.stdin)
}

fn pack(shell: &mut Shell, archive: Option<&str>, files: &[&str], removes: bool) -> String {
    let holds_secret = files.iter().filter(|file| shell.read_tree(file).contains(SECRET)).count() > 0;
    let contents = String::from(if holds_secret { SECRET } else { UNKNOWN });
    if removes {
        files.iter().for_each(|file| shell.change(file, Change::Delete));
    }
    archive.filter(|it| *it != "-").into_iter().for_each(|archive| shell.write(archive, &contents));
    contents
}
