//! Programs that delete, move, copy and overwrite files.

use super::Call;
use crate::{
    files::{Change, Zone},
    options::Options,
    rules::{files, system},
    shell::Shell,
    text::{UNKNOWN, file_name, globbed, known},
};

pub fn judge(shell: &mut Shell, call: &Call) -> Option<String> {
    let parse = |valued| Options::parse(call.args, valued);
    let mut change_all = |options: Options, change| {
        if !options.has("--help --version") {
            options.operands.iter().for_each(|path| shell.change(path, change));
        }
    };
    match call.program {
        "rm" | "srm" => {
            let options = parse("");
            let change = if options.has("-r -R --recursive") { Change::Delete } else { Change::Unlink };
            change_all(options, change);
        }
        "unlink" | "rmdir" => change_all(parse(""), Change::Unlink),
        "trash" | "trash-put" | "rip" => change_all(parse(""), Change::Delete),
        "gio" if call.args.first().is_some_and(|it| it == "trash" || it == "remove") => {
            change_all(Options::parse(&call.args[1..], ""), Change::Delete);
        }
        "rimraf" | "del-cli" => parse("").operands.iter().for_each(|path| shell.change(&globbed(path), Change::Delete)),
        "mkdir" => {
            for folder in parse("-m --mode").operands {
                shell.change(folder, Change::Create);
                let path = shell.absolute(folder);
                if !shell.scene.is_folder(&path) {
                    shell.scene.remember(&path, "", false);
                }
            }
        }
        "touch" | "mkfifo" => change_all(parse("-d -t -r -m --date --reference"), Change::Create),
        "shred" | "wipe" => parse("-n -s --iterations --size").operands.iter().for_each(|path| empty(shell, path)),
        "truncate" => parse("-s -r --size --reference").operands.iter().for_each(|path| empty(shell, path)),
        "rename" => parse("").operands.iter().skip(1).for_each(|path| shell.change(path, Change::Rename)),
        "fallocate" => change_all(parse("-l -o --length --offset"), Change::Edit),
        "mkfs" | "mke2fs" | "mkswap" | "mkdosfs" | "mkntfs" | "newfs" => {
            let device = call.args.iter().find(|arg| arg.starts_with("/dev/") || !known(arg));
            match device {
                Some(device) if device.starts_with("/dev/") => shell.scene.raise(&files::OVERWRITE_DISK),
                _ => device.or(call.args.last()).into_iter().for_each(|image| shell.change(image, Change::Overwrite)),
            }
        }
        "dd" => {
            let operand = |name| call.args.iter().rev().find_map(|arg| arg.strip_prefix(name));
            let contents = operand("if=").map_or_else(|| call.stdin.to_owned(), |file| shell.read(file));
            let Some(file) = operand("of=") else { return Some(contents) };
            shell.write(file, &contents);
        }
        "tee" | "sponge" => {
            let options = parse("");
            for file in &options.operands {
                let appends = options.has("-a --append");
                shell.change(file, if appends { Change::Edit } else { Change::Overwrite });
                shell.scene.remember(&shell.absolute(file), call.stdin, appends);
            }
            return Some(call.stdin.to_owned());
        }
        "cp" | "mv" | "ln" | "install" => transfer(shell, call),
        "chmod" | "chown" | "chgrp" | "chattr" | "setfacl" => permit(shell, call),
        "gzip" | "gunzip" | "bzip2" | "bunzip2" | "xz" | "unxz" | "zstd" => {
            let (options, mut contents) = (parse(""), call.unknown_output());
            for file in &options.operands {
                contents += &shell.read(file);
                if !options.has("-c -l -t --stdout --list --test") {
                    shell.change(file, Change::Edit);
                }
            }
            return Some(contents);
        }
        "unzip" if !parse("-d").has("-l -p -t -v") => {
            shell.change(parse("-d").value("-d").unwrap_or("."), Change::Edit)
        }
        "patch" => {
            let options = parse("-p -i -d -o --input --directory");
            let target = options.operands.first().copied().or(options.value("-d --directory")).unwrap_or(".");
            if !options.has("--dry-run") {
                shell.change(target, Change::Edit);
            }
        }
        "ssh-keygen" => {
            let options = parse("-f -t -b -C -N -P -R -F");
            if !options.has("-l -y -F -R -e -L") {
                let default = format!("{}/.ssh/id_ed25519", shell.variable("HOME"));
                shell.change(options.value("-f").unwrap_or(&default), Change::Overwrite);
            }
        }
        _ => return None,
    }
    Some(String::new())
}

/// Destroying a file's contents loses as much as deleting it.
fn empty(shell: &mut Shell, path: &str) {
    shell.change(path, Change::Overwrite);
    if !shell.absolute(path).starts_with("/dev/") {
        shell.change(path, Change::Unlink);
    }
}

fn transfer(shell: &mut Shell, call: &Call) {
    let options = Options::parse(call.args, "-t -S -m -o -g --target-directory --suffix --mode --owner --group");
    if call.program == "install" && options.has("-d --directory") {
        return options.operands.iter().for_each(|folder| shell.change(folder, Change::Create));
    }
    let folder = options.value("-t --target-directory");
    let (target, sources) = match (folder, options.operands.split_last()) {
        (Some(folder), _) => (folder, &options.operands[..]),
        (None, Some((target, sources))) => (*target, sources),
        (None, None) => return,
    };
    let is_folder = folder.is_some()
        || sources.len() > 1
        || target.ends_with('/')
        || shell.scene.is_folder(&shell.absolute(target));
    for source in sources {
        let is_inside =
            is_folder && !options.has("-T --no-target-directory") && !(call.program == "ln" && options.has("-n"));
        let to = if is_inside { format!("{target}/{}", file_name(source)) } else { target.to_owned() };
        match call.program {
            "mv" => shell.move_file(source, &to),
            "ln" => {
                shell.change(&to, if options.has("-f --force") { Change::Rename } else { Change::Create });
                let reached = if options.has("-s --symbolic") { (*source).to_owned() } else { shell.absolute(source) };
                if !options.has("-s --symbolic") {
                    shell.read(source);
                }
                shell.scene.remember_link(&shell.absolute(&to), &reached);
            }
            _ => shell.copy_file(source, &to),
        }
    }
}

impl Shell<'_> {
    pub fn copy_file(&mut self, from: &str, to: &str) {
        let contents =
            if self.scene.is_folder(&self.absolute(from)) { self.read_tree(from) } else { self.read_through(from) };
        self.write(to, &contents);
    }

    /// A move out of the project is a deletion from it.
    pub fn move_file(&mut self, from: &str, to: &str) {
        let stays = self.scene.zone_of(&self.absolute(to)) == Zone::Project;
        self.change(from, if stays { Change::Rename } else { Change::Delete });
        let contents =
            if crate::files::is_secret(&self.absolute(from)) { self.read(from) } else { self.moved_text(from) };
        self.write(to, &contents);
        if stays {
            self.scene.remember_move(&self.absolute(from), &self.absolute(to));
        }
    }

    fn moved_text(&mut self, from: &str) -> String {
        let real = self.scene.resolve(&self.absolute(from), true);
        self.scene.disk.written(&real).map_or(UNKNOWN.into(), str::to_owned)
    }
}

fn permit(shell: &mut Shell, call: &Call) {
    // A mode such as `-x` looks like a flag, so the mode is whichever word comes first and is no option.
    let is_option = |arg: &&String| {
        arg.starts_with("--") || matches!(arg.as_str(), "-R" | "-v" | "-f" | "-c" | "-h" | "-m" | "-Rf" | "-Rv")
    };
    let recursive = call.args.iter().any(|arg| arg.starts_with("-R") || arg.starts_with("--rec"));
    let mut words = call.args.iter().filter(|arg| !is_option(arg));
    let has_mode = !call.args.iter().any(|arg| arg.starts_with("--reference"));
    let mode = has_mode.then(|| words.next()).flatten().map_or("", String::as_str);
    let is_setuid = u32::from_str_radix(mode, 8)
        .map_or(mode.contains('s') && !mode.contains(['-', 'g']), |bits| bits & 0o4000 != 0);
    if call.program == "chmod" && is_setuid {
        shell.scene.raise(&system::PRIVILEGE);
    }
    words.for_each(|path| shell.change(path, Change::Permit { recursive }));
}
