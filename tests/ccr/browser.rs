//! The dashboard in Chromium, used as a person would.

use crate::{
    ECHO,
    dashboard_client::{Client, link_for},
    install, script,
};
use ccr_testkit::{
    agents::Agent,
    browser::{Browser, ENTER, ESCAPE, Screen, TAB},
    installation::{Installation, eventually, git},
    model::{Model, Step},
    whatsapp::{OWNER, Phone},
};
use qrcode::{EcLevel, QrCode};
use serde_json::json;
use std::fs;

const MESSAGE: &str = "[name=message]";

/// Signs in by a one-time link.
pub fn visit(ccr: &Installation, user: &str, screen: Screen) -> Browser {
    let browser = Browser::start(screen);
    browser.open(&link_for(ccr, user));
    browser.shows("h1", "Overview");
    browser
}

/// Follows an address within the app, and waits for its heading.
#[track_caller]
pub fn go(browser: &Browser, path: &str, heading: &str) {
    browser.run(&format!("location.hash = '#/{path}'"));
    browser.shows("h1", heading);
}

#[track_caller]
pub fn assert_quiet(browser: &Browser) {
    assert_eq!(browser.complaints(), [""; 0]);
}

fn action(name: &str) -> String {
    format!("[data-action={name}]")
}

#[test]
#[ignore = "needs Chromium"]
fn the_owner_signs_in_by_link_sets_a_password_and_signs_in_with_it() {
    let ccr = install();
    let _ccrd = ccr.supervise(ECHO);
    let (browser, link) = (Browser::start(Screen::Phone), link_for(&ccr, "owner"));
    browser.open(&link);
    browser.shows("h1", "Overview");
    assert_eq!(browser.run("return [location.hash, document.cookie]"), json!(["#/", ""]));
    browser.click(".notice a[href='#/account']");
    for field in ["[name=password]", "[name=again]"] {
        browser.fill(field, "seven green ladders");
    }
    browser.press(ENTER);
    browser.shows(".toast", "Password saved");
    assert_quiet(&browser);

    browser.click(&action("sign-out"));
    browser.shows("h1", "Sign in");
    browser.open(&link);
    browser.shows("[role=alert]", "used");
    browser.fill("[name=user]", "Owner");
    browser.fill("[name=password]", &format!("seven green ladders{ENTER}"));
    browser.shows("h1", "Overview");
    browser.reload();
    browser.shows("h1", "Overview");
}

#[test]
#[ignore = "needs Chromium"]
fn a_phone_is_paired_by_the_qr_on_the_page_and_its_prompts_show_live() {
    let mut ccr = install();
    let phone = ccr.whatsapp();
    let _ccrd = ccr.supervise(ECHO);
    let (browser, mut events) = (visit(&ccr, "owner", Screen::Desktop), Client::signed_in(&ccr, "owner").events());
    browser.click("a[href='#/pair']");
    browser.click(&action("show-qr-code"));
    browser.shows("svg.qr", "");

    let payload = events.find_map(|event| event["pairing"]["payload"].as_str().map(str::to_owned)).unwrap();
    let code = QrCode::with_error_correction_level(&payload, EcLevel::L).unwrap();
    let drawn = browser.run(&format!(
        "const [path, side] = [document.querySelector('.qr path'), {}];
         const dark = (_, i) => path.isPointInFill({{ x: (i % side) + 0.5, y: Math.floor(i / side) + 0.5 }});
         return Array.from({{ length: side * side }}, dark)",
        code.width(),
    ));
    assert!(drawn == json!(code.to_colors().iter().map(|colour| colour.select(true, false)).collect::<Vec<_>>()));
    phone.scan(&payload);
    browser.shows("h3", &format!("Paired with +{OWNER}"));

    go(&browser, "sessions/main", "main");
    phone.say("/ccr say from the phone");
    browser.shows(".answer", "got from the phone");
    assert_quiet(&browser);
}

#[test]
#[ignore = "needs Chromium"]
fn a_phone_is_paired_by_the_code_on_the_page() {
    let mut ccr = install();
    let phone = ccr.whatsapp();
    let _ccrd = ccr.supervise(ECHO);
    let browser = visit(&ccr, "owner", Screen::Phone);
    go(&browser, "pair", "Pair a phone");
    browser.fill("[name=phone]", &format!("+1 (555) 000-1111{ENTER}"));
    phone.enter_code(&browser.shows(".pairing-code", ""));
    browser.shows("h3", "Paired with");
    ccr.link_is("up");
}

#[test]
#[ignore = "needs Chromium"]
fn text_that_looks_like_html_stays_text_on_every_page() {
    const MARKUP: &str = "<img src=x onerror=alert(1)><b>bold</b> [link](javascript:alert(1))";
    let ccr = install();
    ccr.repository();
    fs::write(ccr.project.join("<b>name.html"), MARKUP).unwrap();
    let _ccrd = ccr.supervise(ECHO);
    let browser = visit(&ccr, "owner", Screen::Desktop);
    go(&browser, "sessions/main", "main");
    browser.fill(MESSAGE, &format!("{MARKUP}{ENTER}"));
    browser.shows(".answer", &format!("got {MARKUP}"));
    for (path, heading, part) in [
        ("sessions/main", "main", ".prompt"),
        ("sessions/main/tasks", "main", ".row"),
        ("sessions/main/changes", "main", ".patch"),
        ("sessions/main/log", "main", ".log"),
        ("tasks/1", "Task 1", ".markdown"),
        ("audit", "Audit", ".entry"),
    ] {
        go(&browser, path, heading);
        browser.shows(part, MARKUP);
        assert_eq!(browser.count("main :is(img, b, [href^=javascript])"), 0, "{path}");
    }
    assert_quiet(&browser);
}

#[test]
#[ignore = "needs Chromium and Claude Code"]
fn a_real_agents_push_waits_on_the_page_until_it_is_allowed() {
    let (ccr, model) = (install(), Model::start());
    let origin = ccr.repository();
    git(&ccr.project, &["commit", "--quiet", "--allow-empty", "--message", "Fix the till"]);
    let push = Step::shell("git push origin main");
    model.on("try a push", [Step::shell("git push --force origin main"), Step::say("Left alone.")]);
    model.on("ship it", [Step::question("Where to?", &["Staging", "Production"]), push, Step::say("**Pushed.**")]);
    ccr.configure(&format!("[agent]\n{}", Agent::Claude.setup(&ccr.home, &model).toml()));
    let _ccrd = ccr.start();
    let browser = visit(&ccr, "owner", Screen::Phone);
    go(&browser, "sessions/main", "main");

    browser.fill(MESSAGE, &format!("try a push{ENTER}"));
    browser.click(&action("allow"));
    browser.shows("dialog", "This cannot be undone.");
    browser.press(ESCAPE);
    assert_eq!(browser.count(&action("always-allow")), 0);
    browser.click(&action("deny"));
    browser.fill("dialog [name=reason]", "Not before lunch");
    browser.click(&format!("dialog {}", action("deny")));
    model.heard("Not before lunch");
    browser.shows(".answer", "Left alone.");

    browser.fill(MESSAGE, "ship it");
    browser.click(&action("send"));
    browser.click(".approval [value='2']");
    browser.click(&action("answer"));
    model.heard("Production");
    browser.click("nav a[href='#/approvals']");
    let card = browser.shows(".approval", "git push origin main");
    assert!(card.contains("Fix the till"), "{card}");
    assert_eq!(git(&origin, &["log", "-1", "--format=%s"]), "Open the shop");
    browser.click(&action("allow"));
    browser.shows("h3", "Nothing is waiting");
    go(&browser, "sessions/main", "main");
    browser.shows(".answer strong", "Pushed.");
    assert_eq!(git(&origin, &["log", "-1", "--format=%s"]), "Fix the till");
    assert_quiet(&browser);
}

#[test]
#[ignore = "needs Chromium and Claude Code"]
fn a_developer_lets_their_agent_go_ahead_with_its_plan() {
    let (ccr, model) = (install(), Model::start());
    ccr.repository();
    model.on("plan first", Step::plan("Mend the till").into_iter().chain([Step::say("It is mended.")]));
    ccr.configure(&format!("[agent]\n{}", Agent::Claude.setup(&ccr.home, &model).toml()));
    let _ccrd = ccr.start();
    ccr.ctl(["project", "add", "shop", "."]);
    ccr.ctl(["user", "add", "dev"]);
    ccr.ctl(["project", "edit", "shop", "--members", "dev"]);
    Client::signed_in(&ccr, "dev").call(json!({ "verb": "new", "prompt": "plan first" }));

    let browser = visit(&ccr, "dev", Screen::Phone);
    go(&browser, "sessions/shop", "shop");
    let card = browser.shows(".approval", "Mend the till");
    assert!(!card.contains("Only an admin"), "{card}");
    browser.click(&action("go-ahead"));
    browser.shows(".answer", "It is mended.");
    let decision = &ccr.json(["audit", "--kind", "decision"])["entries"][0];
    assert!(decision["user"] == "dev" && decision["outcome"].as_str().unwrap().contains("answered"), "{decision}");
    assert_quiet(&browser);
}

#[test]
#[ignore = "needs Chromium"]
fn an_admin_builds_a_team_and_the_invited_developer_starts_a_session() {
    let ccr = install();
    ccr.repository();
    let _ccrd = ccr.supervise(ECHO);
    let browser = visit(&ccr, "owner", Screen::Desktop);
    go(&browser, "users", "Users");
    browser.click(&action("add-user"));
    browser.fill("[name=name]", "dev");
    browser.fill("[name=phone]", &format!("not a number{ENTER}"));
    browser.shows("dialog [role=alert]", "number");
    browser.fill("[name=phone]", &format!("+1 555 000 2222{ENTER}"));
    browser.click(&format!("[data-user=dev] {}", action("sign-in-link")));
    browser.shows("dialog", "It works once");
    let invitation = browser.run("return document.querySelector('dialog input').value");

    go(&browser, "projects", "Projects");
    browser.click(&action("add-project"));
    browser.fill("[name=name]", "shop");
    browser.fill("[name=source]", &format!("~/shop{ENTER}"));
    browser.click("[aria-label='Edit members']");
    browser.click("dialog [value=dev]");
    browser.click(&action("save"));
    browser.shows(".chips", "dev");
    browser.click(&action("re-index"));
    browser.shows(".toast", "Indexed 1 file");

    browser.open(invitation.as_str().unwrap());
    browser.lacks("nav a[href='#/users']");
    go(&browser, "projects/shop", "shop");
    browser.fill("[type=search]", "shop");
    browser.shows(".file", "README.md");
    browser.click(&action("new-session"));
    browser.fill("[name=prompt]", "hello");
    browser.click(&action("start"));
    browser.shows(".answer", "got hello");
    assert_eq!(ccr.json(["tasks"])["tasks"][0]["by"], "dev");
    for (button, state) in [("stop", "Stopped"), ("resume", "Idle")] {
        browser.click(&action(button));
        browser.shows(".heading .badge", state);
    }

    ccr.ctl(["user", "remove", "dev"]);
    browser.shows("h1", "Sign in");
}

#[test]
#[ignore = "needs Chromium"]
fn the_audit_log_is_filtered_paged_and_exported() {
    let ccr = install();
    let _ccrd = ccr.supervise(ECHO);
    let db = rusqlite::Connection::open(ccr.state().join("ccr.db")).unwrap();
    let fill = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 60000) INSERT INTO audit \
        SELECT NULL, unixepoch() * 1000, 'tool', NULL, 'main', NULL, iif(i <= 1200, '=\"é\", ' || i, 'ls'), 'pass' FROM n";
    db.execute(fill, []).unwrap();
    let browser = visit(&ccr, "owner", Screen::Desktop);
    go(&browser, "audit", "Audit");
    browser.fill("[name=text]", "é");
    browser.shows(".entry", "1151");
    browser.click(&action("show-older"));
    browser.shows(".entry", "1101");
    assert_eq!(browser.count(".entry"), 100);

    browser.click(&action("export"));
    browser.click(&action("save"));
    let csv = eventually("the file is saved", || {
        let mut files = browser.downloads().read_dir().ok()?.map(|entry| entry.unwrap().path());
        fs::read_to_string(files.find(|file| file.extension().is_some_and(|ending| ending == "csv"))?)
            .ok()
            .filter(|text| !text.is_empty())
    });
    assert_eq!(csv.lines().count(), 1201);
    assert!(csv.ends_with("\"'=\"\"é\"\", 1\",\"pass\"\r\n"), "{:?}", csv.lines().last());
    assert_quiet(&browser);
}

#[test]
#[ignore = "needs Chromium"]
fn a_keyboard_alone_reaches_a_page_and_works_a_dialog() {
    let ccr = install();
    let _ccrd = ccr.supervise(ECHO);
    let browser = visit(&ccr, "owner", Screen::Desktop);
    let focused = || browser.run("return document.activeElement.innerText");
    let tab_to = |words: &str| {
        let reached = (0..40).any(|_| {
            browser.press(TAB);
            focused() == words
        });
        assert!(reached, "Tab never reached {words}");
    };
    tab_to("Sessions");
    browser.press(ENTER);
    browser.shows("h1:focus", "Sessions");
    tab_to("New session");
    browser.press(ENTER);
    browser.shows("dialog textarea:focus", "");
    browser.press(ESCAPE);
    browser.lacks("dialog");
    assert_eq!(focused(), "New session");

    browser.shows("button:focus:not([aria-busy])", "New session");
    browser.press(ENTER);
    browser.shows("dialog textarea:focus", "");
    browser.press("by keys");
    tab_to("Start");
    browser.press(ENTER);
    browser.shows(".answer", "got by keys");
}

#[test]
#[ignore = "needs Chromium"]
fn the_app_is_installable_says_when_ccrd_is_away_and_keeps_a_draft() {
    let ccr = install();
    ccr.configure(&script(ECHO));
    let ccrd = ccr.start();
    let listen = Client::visitor(&ccr).url.replace("http://", "");
    ccr.configure(&format!("{}[web]\nlisten = \"{listen}\"\n", script(ECHO)));
    let browser = visit(&ccr, "owner", Screen::Phone);
    assert_eq!(browser.devtools("Page.getAppManifest", json!({}))["errors"], json!([]));
    assert_eq!(browser.devtools("Page.getInstallabilityErrors", json!({}))["installabilityErrors"], json!([]));
    browser.run("return navigator.serviceWorker.ready.then(() => true)");
    browser.reload();
    go(&browser, "sessions/main", "main");

    ccrd.stop();
    browser.shows(".offline", "ccrd is not answering");
    browser.fill(MESSAGE, &format!("still there?{ENTER}"));
    browser.shows("form [role=alert]", "No answer from ccrd");
    browser.reload();
    browser.shows("h3", "ccrd is not answering");

    let _ccrd = ccr.start();
    browser.click(&action("send"));
    browser.shows(".answer", "got still there?");
    assert_eq!(ccr.json(["tasks"])["tasks"].as_array().unwrap().len(), 1);
}
