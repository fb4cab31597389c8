//! What works with no daemon.

use crate::Home;
use std::{
    fs,
    io::{BufRead, BufReader, Write},
};

fn log(home: &Home, name: &str, text: &str) {
    fs::create_dir_all(home.paths.logs()).unwrap();
    let file = fs::File::options().create(true).append(true).open(home.paths.logs().join(format!("{name}.log")));
    file.unwrap().write_all(format!("2020-01-02T12:00:00.000Z {text}\n").as_bytes()).unwrap();
}

#[test]
fn logs_are_read_from_their_files() {
    let home = Home::new();
    assert_eq!((home.run("logs").code, home.run("logs main").code), (0, 0));
    log(&home, "ccrd", "started");
    log(&home, "session-shop", "one");
    log(&home, "session-shop", "two");
    assert!(home.run("logs").output.ends_with(" started\n"));
    assert_eq!(home.run("logs shop -n 1 --json").json()["text"], "two");
    assert_eq!(home.run("logs shop --since 10m").output, "");
    let typo = home.run("logs shpo");
    assert!(typo.code == 1 && typo.errors.contains("shop"), "{typo:?}");
}

#[test]
fn following_prints_each_line_as_it_comes_until_the_reader_leaves() {
    let home = Home::new();
    log(&home, "ccrd", "old");
    let (screen, output) = std::io::pipe().unwrap();
    std::thread::scope(|scope| {
        let follower = scope.spawn(|| home.run_with(&["logs", "-f"], "", |streams| streams.output = Box::new(output)));
        let mut lines = BufReader::new(screen).lines();
        assert!(lines.next().unwrap().unwrap().ends_with("old"));
        log(&home, "ccrd", "new");
        assert!(lines.next().unwrap().unwrap().ends_with("new"));
        drop(lines);
        while !follower.is_finished() {
            log(&home, "ccrd", "unread");
            std::thread::yield_now();
        }
        assert_eq!(follower.join().unwrap().code, 0);
    });
}

#[test]
fn the_guard_judges_a_command_given_whole_or_in_words() {
    let home = Home::new();
    let whole = home.run_with(&["guard", "check", "git push --force origin main", "--json"], "", |_| {}).json();
    assert_eq!(whole["verdict"], "ask");
    assert_eq!(home.run("guard check --json git push --force origin main").json(), whole);
    assert!(home.run("guard check git push").output.contains("git push"));
    assert_eq!(home.run("guard check ls").output, "pass\n");
    assert!(home.run("guard install claud").errors.contains("'claude'"));
}

#[test]
fn completions_and_man_pages_cover_the_subcommands() {
    let home = Home::new();
    for shell in ["bash", "zsh", "fish"] {
        assert!(home.run(&format!("completions {shell}")).output.contains("spare-number"));
    }
    assert_eq!(home.run_with(&["man", home.file("man").to_str().unwrap()], "", |_| {}).code, 0);
    for (page, exists) in [("ccrctl.1", true), ("ccrctl-project-add.1", true), ("ccrctl-man.1", false)] {
        assert_eq!(home.file("man").join(page).exists(), exists, "{page}");
    }
}
