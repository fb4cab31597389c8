//! What the file tools reach, and what they leave as it was.

use crate::assert_has;
use crate::session::*;
use serde_json::json;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

/// Every tool that takes a path refuses this one.
#[track_caller]
fn assert_refused(session: &mut Session, path: &str, reason: &str) {
    for (tool, arguments) in [
        ("read_file", json!({"path": path})),
        ("write_file", json!({"path": path, "content": "changed"})),
        ("write_file", json!({"path": path, "delete": true})),
        ("edit_file", json!({"path": path, "old_text": "hidden", "new_text": "changed"})),
    ] {
        assert_has(&session.tool(tool, arguments), &["Error", reason]);
    }
}

#[test]
fn nothing_outside_the_workspace_is_reached_by_dots_or_links() {
    let mut session = Session::new();
    let outside = session.home.path().join("outside");
    write(&outside.join("diary"), "hidden words");
    symlink(&outside, session.root.join("absolute")).unwrap();
    symlink("../../outside/diary", session.root.join("src/relative")).unwrap();
    symlink("../outside/new", session.root.join("dangling")).unwrap();
    symlink("..", session.root.join("src/up")).unwrap();
    let full = outside.join("diary").display().to_string();
    let paths = "../outside/diary src/../../outside/diary new/../../outside/new absolute/diary absolute/new \
                 src/relative dangling src/up/../outside/diary";
    for path in paths.split(' ').chain([&*full]) {
        assert_refused(&mut session, path, "outside the project");
    }
    assert_has(&session.tool("list_files", json!({"path": "absolute"})), &["outside the project"]);
    assert_has(&session.tool("search_code", json!({"query": "hidden words"})), &["Nothing matched"]);
    assert_eq!(fs::read_to_string(outside.join("diary")).unwrap(), "hidden words");
    assert_eq!(fs::read_dir(outside).unwrap().count(), 1);
}

#[test]
fn dots_and_links_that_stay_inside_work() {
    let mut session = Session::new();
    symlink("src", session.root.join("code")).unwrap();
    for path in ["./code/cart.py", "src/../src/cart.py", &session.root.join("src/cart.py").display().to_string()] {
        assert_has(&session.tool("read_file", json!({"path": path})), &["1\tdef cartTotal"]);
    }
}

#[test]
fn git_and_secrets_are_out_of_reach_under_any_name() {
    let mut session = Session::new();
    session.write(".env", "PASSWORD=hidden\n");
    session.write("deploy.txt", format!("-----BEGIN PRIVATE KEY-----\n{}hidden\n", "A".repeat(64)));
    symlink(".env", session.root.join("settings")).unwrap();
    symlink(".git", session.root.join("meta")).unwrap();
    for path in [".git/config", ".GIT/config", "src/../.git/hooks/pre-push", "meta/config", "src/.git"] {
        assert_refused(&mut session, path, "inside .git");
    }
    for path in [".env", "settings", "src/../.env/"] {
        assert_refused(&mut session, path, "holds secrets");
    }
    assert_refused(&mut session, "deploy.txt", "holds a private key");
    assert_eq!(session.tool("list_files", json!({})), ".gitignore\nREADME.md\ndeploy.txt\nsrc/cart.py");
    assert_eq!(session.read(".env"), "PASSWORD=hidden\n");
}

#[test]
fn a_git_folder_of_another_name_is_out_of_reach_too() {
    let mut session = Session::new();
    session.git(&["init", "-q", "--separate-git-dir", ".bare"]);
    for path in [".bare/config", ".bare/hooks/pre-push", ".git"] {
        assert_refused(&mut session, path, "inside .git");
    }
}

#[test]
fn an_edit_keeps_the_line_ends_the_mark_and_the_mode_of_its_file() {
    let mut session = Session::new();
    let path = session.root.join("run.bat");
    session.write("run.bat", "\u{feff}one\r\ntwo\r\nthree");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o750)).unwrap();
    session.tool("edit_file", json!({"path": "run.bat", "old_text": "one\ntwo", "new_text": "1\n2"}));
    assert_eq!(session.read("run.bat"), "\u{feff}1\r\n2\r\nthree");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn an_edit_that_is_ambiguous_or_would_damage_the_file_changes_nothing() {
    let mut session = Session::new();
    session.write("latin1.txt", b"caf\xe9 one");
    let mut edit =
        |path: &str, old: &str| session.tool("edit_file", json!({"path": path, "old_text": old, "new_text": "x"}));
    assert_has(&edit("src/cart.py", "items"), &["more than once", "line 1 to line 2"]);
    assert_has(&edit("src/cart.py", "\treturn sum(items) - 1"), &["not in src/cart.py", "like line 2"]);
    assert_has(&edit("latin1.txt", "one"), &["not UTF-8"]);
    assert_eq!(session.read("src/cart.py"), CART);
}

#[test]
fn a_long_file_is_read_in_pages_and_a_pipe_not_at_all() {
    let mut session = Session::new();
    session.write("long.txt", "a line of text\n".repeat(50_000));
    nix::unistd::mkfifo(&session.root.join("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    let page = session.tool("read_file", json!({"path": "long.txt"}));
    assert!(page.len() < 17 << 10);
    assert_has(&page, &["The file has 50000 lines. Read on with first_line"]);
    assert_eq!(
        session.tool("read_file", json!({"path": "long.txt", "first_line": "50000"})),
        "50000\ta line of text\n"
    );
    assert_has(&session.tool("read_file", json!({"path": "pipe"})), &["not a regular file"]);
}
