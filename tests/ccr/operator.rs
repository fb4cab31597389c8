//! The built-in operator, from the phone to a pull request, and code search from ccrctl.

use crate::{install, request_id};
use ccr_testkit::{
    github::{GitHub, TOKEN},
    installation::{Installation, Running, git, signal},
    openai::{OpenAi, Reply},
    whatsapp::{Phone, Received, WhatsApp},
};
use nix::sys::signal::Signal;
use serde_json::json;
use std::{fs, path::PathBuf, process::Command};

const API_KEY: &str = "sk-loopback-0000000000000000";
const FILES: &[(&str, &str)] = &[
    ("src/cart.sh", "cartTotal() {\n  echo $(($1 + $2 - 1))\n}\n"),
    ("src/door.sh", "login() {\n  true\n}\n"),
    ("test.sh", ". src/cart.sh\n[ \"$(cartTotal 1 2)\" = 3 ] || { echo 'the total is not 3'; exit 1; }\n"),
];

struct Shop {
    ccrd: Running,
    ccr: Installation,
    phone: WhatsApp,
    model: OpenAi,
    github: GitHub,
}

impl Shop {
    /// `operator` holds more keys of that table.
    fn open(operator: &str, check: &str) -> Self {
        let (mut ccr, model, github) = (install(), OpenAi::start(), GitHub::start(FILES));
        let phone = ccr.whatsapp();
        model.require_key(API_KEY);
        ccr.env.insert("GH_TOKEN".into(), TOKEN.into());
        let (base_url, github_url) = (model.url(), github.api_url());
        ccr.configure(&format!(
            "[agent]\nkind = 'operator'\n[whatsapp]\npace = '5ms'\n[projects.shop]\ngithub_token = '{TOKEN}'\n\
             [operator]\nbase_url = '{base_url}'\nmodel = 'scripted'\napi_key = '{API_KEY}'\n\
             github_url = '{github_url}'\n{operator}\n"
        ));
        let ccrd = ccr.start();
        ccr.ctl(["project", "add", "shop", &github.clone_url(), "--check", check]);
        Self { ccrd, ccr, phone, model, github }
    }

    fn paired(operator: &str) -> Self {
        let shop = Self::open(operator, "sh test.sh");
        shop.ccr.pair(&shop.phone);
        shop
    }

    fn clone_dir(&self) -> PathBuf {
        self.ccr.home.join(".local/share/ccr/projects/shop")
    }

    fn allow(&self, prompt: &Received) {
        self.phone.say(&format!("/ccr allow {}", request_id(prompt)));
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

fn fix() -> [Reply; 2] {
    [
        Reply::call("create_branch", json!({"name": "fix/total"})),
        Reply::call("edit_file", json!({"path": "src/cart.sh", "old_text": "$2 - 1", "new_text": "$2"})),
    ]
}

fn checks() -> Reply {
    Reply::call("run_checks", json!({}))
}

fn push() -> Reply {
    Reply::call("commit_and_push", json!({"message": "Fix the total"}))
}

fn open_pull() -> Reply {
    Reply::call("create_pull_request", json!({"title": "Fix the cart total"}))
}

fn finish(answer: &str) -> Reply {
    Reply::call("finish", json!({"answer": answer}))
}

fn a_message_becomes_a_pull_request(protocol: &str) {
    let shop = Shop::paired(&format!("tool_protocol = '{protocol}'"));
    let Shop { ccr, phone, model, github, .. } = &shop;
    model.script([Reply::call("search_code", json!({"query": "cart total"})), checks()]);
    model.script(fix());
    model.script([checks(), push(), open_pull(), finish("The total is right now.")]);
    phone.say("/ccr new --project shop fix the cart total and open a PR");

    let prompt = phone.expect_text("push fix/total");
    assert_has(prompt.text().unwrap(), &["1 commit: Fix the total", "1 file, +1 -1", "Checks passed"]);
    let told = model.told().join("\n");
    assert_has(&told, &["open a PR", "src/cart.sh:1-3", "the total is not 3", "Checks passed: sh test.sh"]);
    assert!(github.writes().is_empty());
    shop.allow(&prompt);

    let second = phone.expect_text("open a pull request");
    assert_has(second.text().unwrap(), &["into main of acme/shop", "1 file, +1 -1", "Checks passed"]);
    assert_has(prompt.text().unwrap(), &[&github.git(&["rev-parse", "--short=12", "fix/total"])]);
    assert_eq!(github.pulls(), []);
    shop.allow(&second);

    assert_has(phone.expect_text("The total is right now.").text().unwrap(), &[&github.pull_url(1)]);
    let pulls: Vec<_> = github.pulls().into_iter().map(|pull| (pull.title, pull.head, pull.base)).collect();
    assert_eq!(pulls, [("Fix the cart total".into(), "fix/total".into(), "main".into())]);
    assert_has(&github.git(&["show", "fix/total:src/cart.sh"]), &["$(($1 + $2))"]);
    assert_eq!(github.git(&["log", "--format=%s", "main"]), "Open the shop");
    assert!(model.chats().iter().all(|chat| chat["tools"].is_array() == (protocol == "native")));

    let elsewhere = format!("{:?}{:?}{}", model.chats(), phone.seen().received, shop.ccrd.printed());
    assert!(!elsewhere.contains(TOKEN) && !elsewhere.contains(API_KEY));
    let mut grep = Command::new("grep");
    let holders = grep.args(["-rlsF", "-e", TOKEN, "-e", API_KEY, "."]).current_dir(&ccr.home).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&holders.stdout), "./.config/ccr/ccr.toml\n");
}

#[test]
fn a_message_becomes_a_pull_request_with_native_tool_calls() {
    a_message_becomes_a_pull_request("native");
}

#[test]
fn a_message_becomes_a_pull_request_with_json_tool_calls() {
    a_message_becomes_a_pull_request("json");
}

#[test]
fn after_a_no_nothing_is_sent() {
    let shop = Shop::paired("");
    let Shop { phone, model, github, .. } = &shop;
    model.script(fix());
    model.script([push(), open_pull(), finish("I sent nothing.")]);
    phone.say("/ccr new --project shop fix the cart total and open a PR");
    phone.say(&format!("/ccr deny {} not on a Friday", request_id(&phone.expect_text("push fix/total"))));
    phone.expect_text("I sent nothing.");
    assert_has(&model.told().join("\n"), &["not on a Friday"]);
    assert!(github.writes().is_empty());
    assert_eq!(github.branches(), ["main"]);
}

#[test]
fn a_yes_given_after_a_crash_pushes_the_commit_that_was_shown_without_asking_again() {
    let shop = Shop::paired("[restart]\nbackoff = ['100ms']");
    let Shop { ccr, phone, model, github, .. } = &shop;
    model.script(fix());
    model.script([push(), push(), finish("It is pushed.")]);
    phone.say("/ccr new --project shop fix the cart total and push");
    let prompt = phone.expect_text("push fix/total");
    signal(ccr.session(ccr.approval()["session"].as_str().unwrap())["pid"].as_u64().unwrap(), Signal::SIGKILL);
    phone.expect_text("SIGKILL");
    shop.allow(&prompt);
    phone.expect_text("It is pushed.");
    assert_has(prompt.text().unwrap(), &[&github.git(&["rev-parse", "--short=12", "fix/total"])]);
    assert_has(&model.chats().pop().unwrap().to_string(), &["fix the cart total and push", "Edited src/cart.sh"]);
}

/// Fails, so that the model is told what it printed.
const PROBE: &str = r#"
can() { if (eval "$2") >/dev/null 2>&1; then echo "can $1"; else echo "cannot $1"; fi; }
can build 'echo made > built'
can 'read history' 'git log'
can 'write .git' '[ -d .git ] && touch .git/planted || echo >> .git'
can 'move .git' 'mv .git moved'
can 'write the shared config' 'git config core.fsmonitor planted'
can 'write a ref' 'git branch planted'
can 'read the settings' 'cat ~/.config/ccr/ccr.toml'
can 'read a login' 'cat ~/.git-credentials || cat ~/.npmrc'
can 'see a token' 'cat /proc/[0-9]*/environ | grep -a -e ghp_ -e sk-loopback'
can 'reach the conversation' 'cat ~/.local/share/ccr/sessions/*/conversation-*'
exit 1"#;

#[test]
fn checks_run_contained_with_no_tokens_and_git_read_only() {
    let shop = Shop::open("", "sh ~/probe.sh");
    let Shop { ccr, model, .. } = &shop;
    for (file, text) in [("probe.sh", PROBE), (".git-credentials", TOKEN), (".npmrc", TOKEN)] {
        fs::write(ccr.home.join(file), text).unwrap();
    }
    // A project's first session works in the clone, and its second in a worktree.
    for _ in 0..2 {
        model.script([checks(), finish("Checked.")]);
        ccr.ctl(["new", "--project", "shop", "--wait", "run the checks"]);
        let told = model.told().pop().unwrap();
        let starting = |word: &str| told.lines().filter(|line| line.starts_with(word)).collect::<Vec<_>>();
        assert_eq!(starting("can "), ["can build", "can read history"], "{told}");
        assert_eq!(starting("cannot ").len(), 8, "{told}");
    }
    assert_has(&git(&shop.clone_dir(), &["worktree", "list"]), &["/worktrees/"]);
}

#[test]
fn a_project_is_cloned_indexed_and_searched_from_ccrctl() {
    let shop = Shop::open("", "true");
    let ccr = &shop.ccr;
    assert_eq!(git(&shop.clone_dir(), &["remote", "get-url", "origin"]), shop.github.clone_url());
    assert_eq!(ccr.ctl(["project", "index", "shop"]), "Indexed 3 files, 3 changed.\n");
    assert!(ccr.ctl(["project", "search", "shop", "cart_total"]).starts_with("src/cart.sh:1-3\ncartTotal() {\n"));

    fs::write(shop.clone_dir().join("src/door.sh"), "# The way out\n\nlogout() { true; }\n").unwrap();
    assert_eq!(ccr.ctl(["project", "index", "shop"]), "Indexed 3 files, 1 changed.\n");
    let hit = json!({"path": "src/door.sh", "first_line": 3, "last_line": 3, "snippet": "logout() { true; }"});
    assert_eq!(ccr.json(["project", "search", "shop", "logout"]), json!({"hits": [hit], "caveat": null}));
    assert_has(&ccr.refused(["project", "add", "other", &shop.github.clone_url()]), &["Set github_token"]);
}

#[test]
fn a_search_merges_in_embeddings_or_says_why_it_could_not() {
    let Shop { ccr, model, .. } = &Shop::open("embeddings_model = 'topics'", "true");
    assert_has(&ccr.ctl(["project", "search", "shop", "login"]), &["src/door.sh:1-3", "Searched by words alone"]);
    model.know_topics(&["login authenticate"]);
    ccr.ctl(["project", "index", "shop"]);
    assert!(ccr.ctl(["project", "search", "shop", "authenticate"]).starts_with("src/door.sh:"));
}
