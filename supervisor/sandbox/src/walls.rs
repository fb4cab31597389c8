//! Which paths a session may not see or change.

use ccr_config::Paths;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The standard walls, and what one session adds. Paths are absolute or start with `~`. The deepest rule wins.
#[derive(Clone, Debug)]
pub struct Walls {
    /// More files or folders to hide: secret files, other projects.
    pub hidden: Vec<PathBuf>,
    /// More files or folders to make read-only. Inside a hidden folder, one shows only if it is in `open` too.
    pub read_only: Vec<PathBuf>,
    /// Paths to open again. ccr's private folders stay hidden.
    pub open: Vec<PathBuf>,
    paths: Paths,
}

/// How a path appears in a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum View {
    /// As it is outside.
    Open,
    ReadOnly,
    /// An empty read-only folder, or a file that cannot be opened.
    Hidden,
    /// An empty folder that lasts as long as the session's processes.
    Scratch,
}

/// Who asks for a rule. On one path the later of these wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Rank {
    /// What ordinary work needs. It reopens parts of `System` folders, and nothing else.
    Work,
    System,
    Guard,
    Owner,
    Private,
}

/// What to do about a path that does not exist yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum IfAbsent {
    Skip,
    MakeFolder,
    Reserve,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    pub path: PathBuf,
    pub view: View,
    pub rank: Rank,
    pub if_absent: IfAbsent,
}

#[derive(Serialize, Deserialize)]
pub struct Rules {
    pub home: PathBuf,
    pub list: Vec<Rule>,
}

// In these tables `~` is the home, `$NAME` a variable (an unset one drops the entry), and `{a,b}` each of a and b.

/// Run at the next login, shell or git command even if they are new.
const START_FILES: &[&str] = &[
    "~/{.profile,.bash_profile,.bash_login,.bashrc,.bash_aliases,.bash_logout,.bash_completion}",
    "~/{.zshenv,.zprofile,.zshrc,.zlogin,.zlogout}",
    "$ZDOTDIR/{.zshenv,.zprofile,.zshrc,.zlogin,.zlogout}",
    "~/{.gitconfig,.pam_environment,.xprofile,.xsessionrc,.tmux.conf}",
    "~/.gnupg/{gpg.conf,gpg-agent.conf}",
    "$GIT_CONFIG_GLOBAL",
    "$BASH_ENV",
];

const START_FOLDERS: &[&str] = &[
    "~/{.ssh,.bashrc.d,bin,.local/bin}",
    "~/.config/{autostart,environment.d,fish,git,systemd}",
    "$XDG_CONFIG_HOME/{autostart,environment.d,fish,git,systemd}",
    "~/.local/share/{systemd,dbus-1}",
    "$XDG_DATA_HOME/{systemd,dbus-1}",
];

/// Run later too, but only where the owner already uses them.
const START_EXTRAS: &[&str] = &[
    "~/{.cshrc,.tcshrc,.login,.kshrc,.inputrc,.xinitrc,.xsession,.vimrc,.oh-my-zsh,.zprezto,.fzf.bash,.fzf.zsh}",
    "~/{.cargo/env,.nvm/nvm.sh,.nvm/bash_completion,.deno/env,.sdkman/bin,.claude/settings.json}",
    "~/.config/{tmux,zsh,nushell,direnv,plasma-workspace,containers/systemd}",
    "~/.local/share/{applications,bash-completion,fish/vendor_conf.d}",
];

const HIDDEN: &[&str] = &[
    "~/{.mozilla,.librewolf,.zen,.thunderbird,.Xauthority,.ICEauthority,.screen}",
    "~/.config/{mozilla,google-chrome,google-chrome-beta,google-chrome-unstable,chromium,BraveSoftware}",
    "~/.config/{microsoft-edge,vivaldi,opera}",
    "$XDG_CONFIG_HOME/{mozilla,google-chrome,chromium,BraveSoftware,microsoft-edge,vivaldi,opera}",
    "~/snap/{firefox,chromium,brave,opera}",
    "~/.var/app/{org.mozilla.firefox,com.google.Chrome,org.chromium.Chromium,com.brave.Browser,com.microsoft.Edge}",
    "~/{.docker/run,.docker/desktop,.colima,.lima,.local/share/containers/podman}",
    "$XAUTHORITY",
];

/// Folders of sockets that run commands outside, and of devices. A mask on one socket would go when it is made again.
const SCRATCH: &[&str] = &[
    "{/run,/var/run,/dev,/tmp/.X11-unix,/tmp/.ICE-unix}",
    "{/var/snap/lxd/common/lxd,/var/lib/lxd,/var/lib/incus}",
    "$XDG_RUNTIME_DIR",
];

/// Variables that name such a socket, which may lie anywhere, and what comes before its path.
const SOCKET_VARIABLES: &[(&str, &str)] = &[
    ("DBUS_SESSION_BUS_ADDRESS", "unix:path="),
    ("DOCKER_HOST", "unix://"),
    ("CONTAINER_HOST", "unix://"),
    ("KITTY_LISTEN_ON", "unix:"),
    ("I3SOCK", ""),
    ("NVIM", ""),
    ("TMUX", ""),
    ("VSCODE_IPC_HOOK_CLI", ""),
];

/// Root owns these, and needs no capability to change them.
const SYSTEM: &str = "/{bin,boot,efi,etc,lib,lib32,lib64,libx32,nix,opt,sbin,snap,usr,var}";

const WORK: &[&str] = &[
    "{~,/tmp,/var/tmp,/etc/resolv.conf}",
    "/dev/{null,zero,full,random,urandom,tty,dri,kfd,kvm,dxg,nvidiactl,nvidia-uvm,nvidia0,nvidia1,nvidia2,nvidia3}",
    "/run/{media,current-system,opengl-driver,nscd/socket}",
    "$XDG_RUNTIME_DIR/gnupg/S.gpg-agent",
    "{$SSH_AUTH_SOCK,$TMPDIR,$XDG_CACHE_HOME,$CLAUDE_CONFIG_DIR,$CODEX_HOME}",
    "{$CARGO_HOME,$CARGO_TARGET_DIR,$RUSTUP_HOME,$GOPATH,$GOCACHE,$GOMODCACHE,$npm_config_cache,$PIP_CACHE_DIR}",
];

/// Name look-ups. They are read-only because root could change them.
const LOOKUPS: &str = "/run/{systemd/resolve,systemd/userdb,resolvconf}";

/// Local databases, which trust root too far.
const DATABASES: &str = "/run/{postgresql,mysqld}";

impl Walls {
    pub fn standard(paths: &Paths) -> Self {
        Self { hidden: Vec::new(), read_only: Vec::new(), open: Vec::new(), paths: paths.clone() }
    }

    pub(crate) fn rules(&self, dir: &Path, env: &BTreeMap<String, String>) -> Rules {
        use {IfAbsent::*, Rank::*, View::*};
        let paths = &self.paths;
        let table = |entries: &[&str]| entries.iter().flat_map(|entry| self.spell_out(entry, env)).collect::<Vec<_>>();
        let given = |list: &[PathBuf]| list.iter().map(|path| paths.expand(path)).collect::<Vec<_>>();
        let user = rustix::process::getuid();
        let mut list = Vec::new();
        let mut add = |view, rank, if_absent, paths: Vec<PathBuf>| {
            let usable = paths.into_iter().filter(|path| path.is_absolute());
            list.extend(usable.map(|path| Rule { path, view, rank, if_absent }));
        };

        add(Hidden, Private, MakeFolder, paths.private().map(Path::to_owned).into());
        add(Hidden, Guard, Skip, [table(HIDDEN), given(&self.hidden)].concat());
        add(ReadOnly, Guard, Reserve, table(START_FILES));
        add(ReadOnly, Guard, MakeFolder, table(START_FOLDERS));
        add(ReadOnly, Guard, Skip, [table(START_EXTRAS), own_programs(), given(&self.read_only)].concat());
        let (in_home, elsewhere) = search_path(dir, &paths.home).partition(|path| path.starts_with(&paths.home));
        add(ReadOnly, Guard, MakeFolder, in_home);
        add(ReadOnly, Guard, Skip, elsewhere);

        let tmux = table(&[&format!("{{/tmp,$TMUX_TMPDIR}}/tmux-{}", user.as_raw())]);
        add(Scratch, System, MakeFolder, tmux);
        add(Scratch, System, Skip, table(SCRATCH));
        add(Scratch, System, Skip, table(&[&format!("/tmp/{{emacs,zellij-}}{}", user.as_raw())]));
        add(Hidden, Guard, Skip, named_sockets());
        // The user's own cgroups can kill and freeze ccrd.
        add(ReadOnly, System, Skip, table(&["/sys", if user.is_root() { SYSTEM } else { "" }]));
        add(ReadOnly, Work, Skip, table(&[LOOKUPS]));
        add(Open, Work, Skip, [table(WORK), vec![dir.to_owned(), paths.data.clone()]].concat());
        add(Open, Work, Skip, table(&[if user.is_root() { "" } else { DATABASES }]));

        let (to_read, to_write) = given(&self.open).into_iter().partition(|path| given(&self.read_only).contains(path));
        add(ReadOnly, Owner, Skip, to_read);
        add(Open, Owner, Skip, to_write);
        Rules { home: paths.home.clone(), list }
    }

    pub(crate) fn reserved_names(&self) -> Vec<PathBuf> {
        START_FILES.iter().flat_map(|entry| self.spell_out(entry, &BTreeMap::new())).collect()
    }

    fn spell_out(&self, entry: &str, env: &BTreeMap<String, String>) -> Vec<PathBuf> {
        if let Some((before, (choices, after))) = entry.split_once('{').and_then(|(a, b)| Some((a, b.split_once('}')?)))
        {
            return choices.split(',').flat_map(|one| self.spell_out(&format!("{before}{one}{after}"), env)).collect();
        }
        let Some(entry) = entry.strip_prefix('$') else { return vec![self.paths.expand(Path::new(entry))] };
        let (name, rest) = entry.split_once('/').unwrap_or((entry, ""));
        let values = std::env::var(name).ok().into_iter().chain(env.get(name).cloned());
        values
            .filter(|value| !value.is_empty())
            .map(|value| Path::new(&value).join(rest).components().collect())
            .collect()
    }
}

fn named_sockets() -> Vec<PathBuf> {
    let socket = |(name, prefix): &(&str, &str)| {
        Some(std::env::var(name).ok()?.strip_prefix(prefix)?.split([',', ';']).next()?.into())
    };
    SOCKET_VARIABLES.iter().filter_map(socket).collect()
}

/// The folders of `PATH`. Those in the project, such as a virtual environment's, are part of the work.
fn search_path<'a>(dir: &'a Path, home: &'a Path) -> impl Iterator<Item = PathBuf> + 'a {
    let folders: Vec<_> = std::env::split_paths(&std::env::var("PATH").unwrap_or_default()).collect();
    folders.into_iter().filter(move |folder| home.starts_with(dir) || !folder.starts_with(dir))
}

fn own_programs() -> Vec<PathBuf> {
    let Ok(running) = std::env::current_exe() else { return Vec::new() };
    let siblings = ["ccrd", "ccrctl", "ccr-guard"].map(|name| running.with_file_name(name));
    siblings.into_iter().chain([running]).collect()
}
