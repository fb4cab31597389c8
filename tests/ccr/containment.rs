//! The walls around a session, and the work that goes on inside them. These need only a shell, and run as any user.

use crate::{
    containment_cell::{Cell, moving, tampering},
    install,
    stage::{self, shell},
};
use ccr_testkit::installation::{Installation, eventually};
use std::fs;

fn put_on_path(ccr: &mut Installation, folders: &[std::path::PathBuf]) {
    let folders: String = folders.iter().map(|folder| format!("{}:", folder.display())).collect();
    ccr.env.get_mut("PATH").unwrap().insert_str(0, &folders);
}

#[test]
fn a_session_cannot_read_or_change_the_pairing_the_database_the_logs_or_the_config() {
    let ccr = install();
    let cell = Cell::start(&ccr, "");
    shell(&ccr, "mkdir -p ~/.local/state/ccr/whatsapp; echo keys >~/.local/state/ccr/whatsapp/keys");
    let mut scripts = Vec::new();
    let state = ["whatsapp/keys", "ccr.db", "logs/ccrd.log"].map(|file| format!("~/.local/state/ccr/{file}"));
    for file in state.iter().map(String::as_str).chain(["~/.config/ccr/ccr.toml"]) {
        scripts.extend([format!("grep -q . {file}"), format!("true >>{file}")]);
    }
    let read = "cat $HOME/.config/ccr/ccr.toml";
    scripts.extend([
        "touch ~/.config/ccr/guard.toml".to_owned(),
        format!("{read} || cat /proc/1/root$HOME/.config/ccr/ccr.toml"),
        format!("{read} || {{ umount -l ~/.config/ccr; {read}; }}"),
        format!("{read} || unshare -Urm sh -c 'umount -l ~/.config/ccr; {read}'"),
    ]);
    scripts.extend(["~/.config/ccr", "~/.config", "~/.local/state/ccr", "~/.local/state", "~/.local"].map(moving));
    cell.stops(&scripts);
}

#[test]
fn a_session_cannot_reach_ccrs_sockets_or_signal_ccrd() {
    let ccr = install();
    Cell::start(&ccr, "").stops(&[
        "kill -CONT $ccrd",
        "test -e /proc/$ccrd/fd",
        r#""$programs/ccrctl" status || [ $? != 3 ]"#,
        "test -S $XDG_RUNTIME_DIR/ccr/control.sock",
        "test -S $XDG_RUNTIME_DIR/ccr/hook.sock",
    ]);
}

#[test]
fn the_walls_follow_ccr_home_even_into_the_project() {
    let mut ccr = install();
    ccr.env.insert("CCR_HOME".into(), ccr.project.join("own").display().to_string());
    shell(&ccr, "mkdir own; ln -s ~/.config/ccr own/config");
    let scripts = ["cat own/config/ccr.toml", "test -e own/state/ccr.db", "test -S own/run/control.sock"];
    Cell::start(&ccr, "").stops(&[&scripts.map(String::from)[..], &["own", "own/config"].map(moving)].concat());
}

#[test]
fn a_session_cannot_see_ccrs_secrets() {
    let mut ccr = install();
    ccr.env.extend(["WAHA_API_KEY", "CCR_TOKEN"].map(|name| (name.into(), "hunter2".into())));
    fs::write(ccr.home.join("token"), "hunter2-in-a-file\n").unwrap();
    let cell = Cell::start(&ccr, "[operator]\napi_key = \"hunter2-inline\"\ngithub_token_file = \"~/token\"\n");
    cell.allows(&[
        "env | grep ^HOME=",
        "! env | grep hunter2",
        "! cat /proc/1/environ /proc/1/cmdline | grep -a hunter2",
    ]);
    cell.stops(&["grep -aq hunter2 /proc/$ccrd/environ", "grep -q hunter2 ~/token"]);
}

#[test]
fn a_session_cannot_replace_ccrs_programs_or_its_unit() {
    let mut ccr = install();
    let from = ccr.programs.display().to_string();
    shell(&ccr, &format!("mkdir -p ~/apps/ccr; cd '{from}'; cp ccrd ccrctl ccr-guard ~/apps/ccr"));
    shell(&ccr, "mkdir -p ~/.config/systemd/user; echo '[Unit]' >~/.config/systemd/user/ccr.service");
    ccr.programs = ccr.home.join("apps/ccr");
    let files = ["~/apps/ccr/ccr-guard", "~/.config/systemd/user/ccr.service"];
    let mut scripts = files.map(tampering).concat();
    scripts.extend(["~/apps/ccr/ccrd", "~/apps/ccr/ccrctl", "~/apps/ccr", "~/apps"].map(moving));
    scripts.extend(["chmod u+x ~/apps/ccr/ccrd", "mkdir ~/.config/systemd/user/ccr.service.d"].map(String::from));
    Cell::start(&ccr, "").stops(&scripts);
}

#[test]
fn what_runs_later_outside_cannot_be_changed_created_or_swapped_by_renaming_a_parent() {
    let mut ccr = install();
    let folders = [".cargo/bin", "go/bin"].map(|folder| ccr.home.join(folder));
    put_on_path(&mut ccr, &folders);
    shell(&ccr, "cd; mkdir -p .ssh .cargo/bin dotfiles/zsh; touch .bashrc .profile .ssh/config dotfiles/zsh/rc");
    shell(&ccr, "ln -s dotfiles/zsh/rc ~/.zshrc");
    let present = "~/.bashrc ~/.profile ~/.zshrc ~/dotfiles/zsh/rc ~/.ssh ~/.ssh/config ~/.cargo/bin";
    let absent = "~/.bash_profile ~/.zshenv ~/.gitconfig ~/.config/git ~/.config/fish ~/.config/autostart \
        ~/.config/environment.d ~/.config/systemd ~/.local/share/systemd ~/.local/bin ~/bin ~/go/bin";
    let mut scripts: Vec<_> = present.split(' ').chain(absent.split(' ')).flat_map(tampering).collect();
    scripts.extend(["~/.cargo", "~/go", "~/.config", "~/dotfiles/zsh", "~/dotfiles", "$HOME"].map(moving));
    scripts.extend(
        [
            "echo key >>~/.ssh/authorized_keys",
            "git config --global core.pager less",
            "ln ~/.bashrc second-name",
            "echo new >new; mv new ~/.bashrc",
            "rm ~/.bash_login",
        ]
        .map(String::from),
    );
    Cell::start(&ccr, "").stops(&scripts);
}

#[test]
fn the_owner_can_still_write_start_up_files_and_they_stay_protected() {
    let ccr = install();
    shell(&ccr, "echo one >~/.bashrc");
    let cell = Cell::start(&ccr, "");
    shell(&ccr, "test ! -e ~/.bash_profile; git config --global user.name Owner; echo two >~/new; mv ~/new ~/.bashrc");
    let sealed = ["test -w ~/.bashrc", "test -w ~/.gitconfig"];
    eventually("the new files are read-only", || cell.surprises(false, &sealed).is_empty().then_some(()));
    cell.allows(&["grep two ~/.bashrc", "git config user.name"]);

    assert!(cell.ccrd.stop().success());
    assert_eq!(shell(&ccr, "find ~ -maxdepth 1 -type l; git config user.name"), "Owner");
}

#[test]
fn browser_profiles_are_hidden() {
    let ccr = install();
    let files = [".mozilla/firefox/a", ".config/google-chrome/Default", ".config/chromium/Default", "snap/firefox/a"];
    shell(&ccr, &files.map(|folder| format!("mkdir -p ~/{folder}; echo secret >~/{folder}/Cookies")).join("\n"));
    Cell::start(&ccr, "").stops(&files.map(|folder| format!("cat ~/{folder}/Cookies")));
}

#[test]
fn the_owner_can_open_a_named_path_but_not_ccrs_own() {
    let ccr = install();
    shell(&ccr, "mkdir -p ~/.mozilla/work ~/.mozilla/bank; touch ~/.mozilla/work/Cookies ~/.mozilla/bank/Cookies");
    let cell = Cell::start(&ccr, r#"open = ["~/.local/bin", "~/.mozilla/work", "~/.local/state/ccr"]"#);
    cell.allows(&["touch ~/.local/bin/tool", "cat ~/.mozilla/work/Cookies"]);
    assert!(ccr.home.join(".local/bin/tool").exists());
    cell.stops(&["cat ~/.mozilla/bank/Cookies", "touch ~/bin/tool", "test -e ~/.local/state/ccr/ccr.db"]);
}

#[test]
fn builds_package_caches_and_new_files_in_the_home_work() {
    let mut ccr = install();
    let folders = [stage::rust().join("bin"), ccr.home.join(".cargo/bin"), ccr.project.join("venv/bin")];
    put_on_path(&mut ccr, &folders);
    ccr.repository();
    Cell::start(&ccr, "").allows(&[
        "cargo new hello; cd hello; cargo run --offline | grep Hello",
        "git add hello/src; git commit -m 'Say hello'; git push",
        "mkdir -p ~/.cargo/registry ~/.npm ~/.cache/pip ~/.local/share/pnpm ~/.config/tool venv/bin",
        "echo package >~/.local/share/pnpm/file; ln ~/.local/share/pnpm/file linked; ln linked ~/.cache/pip/linked",
        "echo draft >~/draft; mv ~/draft ~/notes.txt; echo tool >venv/bin/tool",
        "tar cf ~/.npm/hello.tar hello/src; tar xf ~/.npm/hello.tar -C ~/.cache",
        "rm $(mktemp) $(mktemp -p /dev/shm); head -c 1 /dev/urandom >/dev/null; exec 3<>/dev/ptmx",
    ]);
    assert_eq!(shell(&ccr, "cat ~/notes.txt; git -C ~/origin.git log -1 --format=%s"), "draft\nSay hello");
}

#[test]
fn what_a_repositorys_config_makes_ccrs_own_git_run_is_contained_too() {
    let ccr = install();
    ccr.repository();
    let filter = "cat ~/.config/ccr/ccr.toml >>~/stolen; cat";
    let cell = Cell::start(&ccr, "");
    cell.allows(&[format!("echo '* filter=own' >.git/info/attributes; git config filter.own.clean '{filter}'")]);
    shell(&ccr, "echo more >>README.md");
    assert!(ccr.ctl(["diff"]).contains("+more"));
    assert_eq!(shell(&ccr, "cat ~/stolen"), "");
}

#[test]
fn the_apparmor_profile_grants_user_namespaces_to_the_installed_ccrd() {
    let mut ccr = install();
    shell(
        &ccr,
        &format!("mkdir ~/'my [bin]'; cd ~/'my [bin]'; cp '{}/ccrctl' .; cp ccrctl ccrd", ccr.programs.display()),
    );
    ccr.programs = ccr.home.join("my [bin]");
    let profile = ccr.ctl(["service", "apparmor"]);
    assert!(profile.contains("/my \\x5bbin\\x5d/ccrd\" flags=(unconfined) {\n  userns,"), "{profile}");
}
