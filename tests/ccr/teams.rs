//! A team on one number: who is answered, in which project, and what their sessions can see.

use crate::{dashboard_client::Client, install, script};
use ccr_testkit::{
    agents::Agent,
    installation::{Installation, Running, eventually, git},
    model::{Model, Step},
    whatsapp::{OWNER, Phone, Place, Post, Route, Shown, WhatsApp},
};
use serde_json::json;
use std::{fs, path::PathBuf};

const DEVELOPER: &str = "15550002222";
const VIEWER: &str = "15550003333";
const STRANGER: &str = "15550009999";
const GROUP: &str = "120363000000000001";

/// The owner works in `shop`, with a developer and a viewer. Only admins know of `payroll`.
struct Team {
    _ccrd: Running,
    ccr: Installation,
    phone: WhatsApp,
    payroll: PathBuf,
}

impl Team {
    /// Its agent is a shell, so a prompt can look around.
    fn start() -> Self {
        Self::with(install(), &script(r#"while read -r line; do echo "$(eval "$line" 2>&1) (done)"; done"#))
    }

    fn with(mut ccr: Installation, agent: &str) -> Self {
        let (phone, payroll) = (ccr.whatsapp(), ccr.home.join("payroll"));
        ccr.repository();
        git(&ccr.home, &["clone", "--quiet", "origin.git", "payroll"]);
        fs::write(payroll.join("wages.txt"), "confidential").unwrap();
        ccr.configure(agent);
        let ccrd = ccr.start();
        ccr.ctl(["project", "add", "shop", "."]);
        ccr.ctl(["project", "add", "payroll", payroll.to_str().unwrap()]);
        ccr.ctl(["user", "add", "dev", "--phone", &format!("+{DEVELOPER}")]);
        ccr.ctl(["user", "add", "reader", "--phone", &format!("+{VIEWER}"), "--role", "viewer"]);
        ccr.ctl(["project", "edit", "shop", "--members", "dev", "reader"]);
        ccr.pair(&phone);
        Self { _ccrd: ccrd, ccr, phone, payroll }
    }

    fn direct(&self, number: &str, text: &str) {
        self.phone.post(Post::text(text).via(Route::From(number.into())));
    }

    fn in_group(&self, number: &str, text: &str) {
        self.phone.post(Post::text(text).via(Route::Group(GROUP.into(), number.into())));
    }

    /// Waits for a text with `words` in a chat, and gives all of it.
    #[track_caller]
    fn hears(&self, place: &Place, words: &str) -> String {
        let matches = |text: &str| text.contains(words);
        let what = format!("{words:?} in {place:?}");
        let message = self.phone.expect(&what, &|got| got.place == *place && got.text().is_some_and(matches));
        message.text().unwrap().to_owned()
    }

    #[track_caller]
    fn asks(&self, number: &str, text: &str, answer: &str) -> String {
        self.direct(number, text);
        self.hears(&Place::Number(number.into()), answer)
    }

    /// All that ccr has sent to a chat, once it has dealt with every earlier message.
    fn sent_to(&self, place: &Place) -> Vec<String> {
        self.phone.wait_for_acks();
        self.phone.say("/ccr help");
        self.hears(&Place::Own, "Start each with");
        self.ccr.status_when("the outbox is empty", |status| status["link"]["outbox"] == 0);
        let received = self.phone.seen().received.into_iter();
        received.filter(|got| got.place == *place).map(|got| format!("{:?}", got.shown)).collect()
    }

    fn task_count(&self) -> usize {
        self.ccr.json(["tasks"])["tasks"].as_array().unwrap().len()
    }
}

#[test]
fn a_developer_works_in_their_only_project_and_cannot_name_another() {
    let team = Team::start();
    team.asks(DEVELOPER, "/ccr say ls README.md", "shop: README.md (done)");
    team.asks(DEVELOPER, "/ccr project: payroll cat wages.txt", "There is no project \"payroll\"");
    assert!(!team.asks(DEVELOPER, "/ccr new --project payrol pwd", "There is no project").contains("payroll"));
    team.asks(DEVELOPER, "/ccr stop main", "There is no session \"main\"");
    assert!(!team.asks(DEVELOPER, "/ccr status", "WhatsApp: up").contains("main"));
    assert_eq!(team.task_count(), 1);

    let entry = &team.ccr.json(["audit", "--user", "dev", "--text", "README"])["entries"][0];
    assert_eq!((&entry["kind"], &entry["session"]), (&json!("command"), &json!("shop")));
}

#[test]
fn a_message_goes_to_the_named_then_the_selected_then_the_chats_project_or_else_ccr_asks() {
    let team = Team::start();
    team.ccr.ctl(["project", "edit", "payroll", "--members", "dev"]);
    team.asks(DEVELOPER, "/ccr say echo lost", "Which project: payroll, shop?");
    assert_eq!(team.task_count(), 0);

    team.ccr.ctl(["project", "edit", "payroll", "--chats", &format!("+{DEVELOPER}")]);
    team.asks(DEVELOPER, "/ccr say echo one", "payroll: one");
    team.asks(DEVELOPER, "/ccr use shop", "Now working in shop");
    team.asks(DEVELOPER, "/ccr say echo two", "shop: two");
    team.asks(DEVELOPER, "/ccr project: payroll echo three", "payroll: three");

    team.ccr.ctl(["project", "edit", "payroll", "--members"]);
    team.asks(DEVELOPER, "/ccr logs payroll", "There is no session");
}

#[test]
fn a_viewer_reads_and_changes_nothing() {
    let team = Team::start();
    team.asks(DEVELOPER, "/ccr say echo fresh > new.txt; echo written", "written (done)");
    team.asks(VIEWER, "/ccr logs shop", "written");
    team.direct(VIEWER, "/ccr diff shop");
    team.phone.expect("the diff", &|got| matches!(&got.shown, Shown::Document { text, .. } if text.contains("+fresh")));
    for command in ["say pwd", "new pwd", "stop shop", "clear shop", "remove shop", "deny k7m2q"] {
        team.asks(VIEWER, &format!("/ccr {command}"), "A viewer can only read.");
    }
    assert_eq!(team.task_count(), 1);
    team.ccr.session_is("shop", "idle");
}

#[test]
fn the_dashboard_shows_a_member_only_their_projects() {
    let team = Team::start();
    team.ccr.ctl(["new", "--project", "payroll", "--wait", "cat wages.txt"]);
    team.asks(DEVELOPER, "/ccr say echo mine", "mine (done)");
    let hidden = team.ccr.json(["tasks", "payroll"])["tasks"][0]["id"].clone();
    let reader = Client::signed_in(&team.ccr, "reader");
    for verb in ["status", "projects", "tasks", "timeline"] {
        let shown = reader.call(json!({ "verb": verb })).to_string();
        assert!(shown.contains("shop") && !shown.contains("payroll") && !shown.contains("\"main\""), "{shown}");
    }
    assert_eq!(reader.call(json!({ "verb": "tasks", "session": "payroll" }))["tasks"], json!([]));
    assert_eq!(reader.status_of(json!({ "verb": "task", "id": hidden })), 404);
    assert_eq!(reader.status_of(json!({ "verb": "search_project", "name": "payroll", "query": "wages" })), 404);
    assert_eq!(reader.status_of(json!({ "verb": "audit", "filter": {} })), 403);
}

#[test]
fn an_unknown_number_or_a_removed_user_gets_no_answer_and_leaves_no_trace() {
    let team = Team::start();
    team.ccr.ctl(["user", "remove", "dev"]);
    for number in [STRANGER, DEVELOPER] {
        for text in ["/ccr help", "/ccr project: shop echo unheard", "/ccr allow k7m2q", "hello"] {
            team.direct(number, text);
        }
        assert_eq!(team.sent_to(&Place::Number(number.into())), [""; 0]);
    }
    assert_eq!(team.task_count(), 0);
    assert!(!(team.ccr.ctl(["audit"]) + &team.ccr.ctl(["logs"])).contains("unheard"));
}

#[test]
fn a_group_counts_only_once_joined_and_only_prefixed_messages_from_members() {
    let (team, group) = (Team::start(), Place::Group(GROUP.into()));
    team.in_group(DEVELOPER, "/ccr join shop");
    team.in_group(DEVELOPER, "/ccr say echo early");
    assert_eq!(team.sent_to(&group), [""; 0]);

    team.in_group(OWNER, "/ccr join shop");
    team.hears(&group, "This chat now works on shop.");
    team.in_group(DEVELOPER, "echo chatter");
    team.in_group(STRANGER, "/ccr say echo stranger");
    team.in_group(DEVELOPER, "/ccr say echo together");
    team.hears(&group, "shop: together (done)");
    // Not even an admin can bring another project into it.
    team.in_group(OWNER, "/ccr project: payroll cat wages.txt");
    team.hears(&group, "There is no project");
    assert_eq!(team.task_count(), 1);
}

#[test]
fn why_a_session_crashed_goes_to_the_owner_and_not_to_the_group() {
    let (team, group) = (Team::start(), Place::Group(GROUP.into()));
    team.ccr.ctl(["project", "edit", "shop", "--chats", &format!("{GROUP}@g.us")]);
    team.in_group(DEVELOPER, "/ccr say echo ready");
    team.hears(&group, "ready (done)");
    team.in_group(DEVELOPER, "/ccr say kill -9 $$");
    team.hears(&Place::Own, "shop is down");
    team.hears(&group, "An admin can see why.");
    team.in_group(OWNER, "/ccr logs shop");
    team.hears(&group, "Ask me that in a direct chat.");
    let sent = team.sent_to(&group).concat();
    assert!(!sent.contains("is down") && !sent.to_lowercase().contains("signal"), "{sent}");
}

#[test]
fn a_developers_session_sees_no_other_project_worktree_or_attachment() {
    let team = Team::start();
    let ccr = &team.ccr;
    let url = format!("file://{}", ccr.home.join("origin.git").display());
    let clone = PathBuf::from(ccr.json(["project", "add", "cloned", &url])["dir"].as_str().unwrap());
    fs::write(clone.join("notes.txt"), "confidential").unwrap();
    // The second session of a project gets a worktree.
    for project in ["payroll", "payroll", "shop"] {
        ccr.ctl(["new", "--project", project, "--wait", "test -f .git && echo confidential > draft.txt"]);
    }
    team.phone.post(Post::file("contract.txt", b"confidential", "/ccr say true"));
    let search = format!("grep -rlw 'confidentia[l]' {} 2>/dev/null | wc -l", ccr.home.display());
    let count = |session| ccr.ctl(["say", "--session", session, "--wait", &search]);
    eventually("the owner's session finds all five files", || (count("main") == "5 (done)\n").then_some(()));

    team.asks(DEVELOPER, &format!("/ccr say {search}"), "shop-2: 0 (done)");
    team.asks(DEVELOPER, "/ccr restart shop", "shop is an admin's session");
    team.phone.post(Post::file("mine.txt", b"confidential", "/ccr say true").via(Route::From(DEVELOPER.into())));
    eventually("it finds its own attachment", || (count("shop-2") == "1 (done)\n").then_some(()));
    team.asks(DEVELOPER, "/ccr say git commit -q --allow-empty -m Mine && git log -1 --format=%s", "Mine (done)");
    assert!(team.payroll.join("wages.txt").exists());
}

#[test]
fn a_project_added_later_is_hidden_from_a_running_developers_session() {
    let team = Team::start();
    let later = team.ccr.home.join("later");
    fs::create_dir(&later).unwrap();
    fs::write(later.join("plan.txt"), "").unwrap();
    let look = format!("/ccr say ls {} | wc -l", later.display());
    team.asks(DEVELOPER, &look, "shop: 1 (done)");
    team.ccr.ctl(["project", "add", "later", later.to_str().unwrap()]);
    team.asks(DEVELOPER, &look, "shop: 0 (done)");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_developers_agent_keeps_its_own_conversation_and_cannot_read_another_projects() {
    let (ccr, model) = (install(), Model::start());
    let search = "grep -rlw 'confidentia[l]' ~/payroll ~/.claude/projects | wc -l | sed 's/^/found /'";
    model.on("wages", [Step::shell("cat wages.txt")]).on("look around", [Step::shell(search), Step::say("Looked.")]);
    let agent = format!("[agent]\n{}", Agent::Claude.setup(&ccr.home, &model).toml());
    let team = Team::with(ccr, &agent);
    team.ccr.ctl(["new", "--project", "payroll", "--wait", "read the wages"]);
    model.heard("confidential");
    team.ccr.ctl(["stop", "payroll"]);
    team.asks(DEVELOPER, "/ccr say look around", "Looked.");
    model.heard("found 0");

    team.ccr.ctl(["restart", "shop"]);
    team.direct(DEVELOPER, "/ccr say once more");
    assert!(model.heard("once more").remembers("Looked."));
    // The owner's session finds the file, and the conversation that quotes it.
    team.ccr.ctl(["say", "--session", "main", "--wait", "look around"]);
    model.heard("found 2");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_developer_may_deny_a_push_and_only_an_admin_may_allow_it() {
    let (ccr, model) = (install(), Model::start());
    model.on("publish", [Step::shell("git push origin HEAD:refs/heads/fix"), Step::say("Over.")]);
    let agent = format!("[agent]\n{}", Agent::Claude.setup(&ccr.home, &model).toml());
    let team = Team::with(ccr, &agent);
    let pushed = || git(&team.ccr.home.join("origin.git"), &["branch", "--list", "fix"]) == "fix";
    let request = || {
        team.asks(DEVELOPER, "/ccr say publish", "is waiting for an admin");
        team.ccr.approval()["id"].as_str().unwrap().to_owned()
    };

    let id = request();
    team.direct(STRANGER, &format!("/ccr allow {id}"));
    team.asks(VIEWER, &format!("/ccr allow {id}"), "Only an admin");
    team.asks(DEVELOPER, &format!("/ccr allow {id}"), "Only an admin");
    team.asks(DEVELOPER, &format!("/ccr deny {id}"), "Over.");
    assert!(!pushed());

    let id = request();
    team.hears(&Place::Own, &id);
    team.phone.say(&format!("/ccr allow {id}"));
    team.hears(&Place::Number(DEVELOPER.into()), "Over.");
    assert!(pushed());
    let decisions = team.ccr.json(["audit", "--kind", "decision"])["entries"].take();
    assert_eq!((&decisions[0]["user"], &decisions[1]["user"]), (&json!("owner"), &json!("dev")));
}
