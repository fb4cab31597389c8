//! Every page, at both widths. With `CCR_TEST_SCREENSHOTS=DIR`, a picture of each is saved there.

use crate::{
    ECHO,
    browser::{assert_quiet, go, visit},
    dashboard_client::link_for,
    install,
};
use ccr_testkit::{
    agents::Agent,
    browser::{Browser, Screen},
    installation::{Installation, git},
    model::{Model, Step},
    whatsapp::{Phone, Post, Route},
};
use std::{env, fs, path::Path};

/// The address, the heading, and what shows once it has loaded, on a busy day and on the first.
const PAGES: [(&str, &str, &str, &str); 18] = [
    ("", "Overview", "Your phone can reach", "No phone is paired"),
    ("pair", "Pair a phone", "Paired with", "Scan a QR code"),
    ("sessions", "Sessions", "shop-2", "main"),
    ("sessions/main", "main", "wants to push", "No messages yet"),
    ("sessions/main/tasks", "main", "off by a cent", "No tasks yet"),
    ("sessions/main/changes", "main", "Rounds once", "No changes"),
    ("sessions/main/log", "main", "git push", "Log"),
    ("tasks/1", "Task 1", "git commit", "There is no task"),
    ("approvals", "Approvals", "Which currency", "Nothing is waiting"),
    ("projects", "Projects", "2 members", "No projects yet"),
    ("projects/shop", "shop", "npm test", "No such project"),
    ("audit", "Audit", "git push", "sign in"),
    ("logs", "Supervisor log", "started", "started"),
    ("users", "Users", "reviewer", "Only you so far"),
    ("settings", "Settings", "agent.kind", "agent.kind"),
    ("account", "Account", "Set a password", "Set a password"),
    ("more", "More", "Audit", "Audit"),
    ("no/such/page/here", "No such page", "Nothing lives here", "Nothing lives here"),
];

const BEFORE: &str = "export function total(items, taxRate) {
  const taxed = items.map((item) => Math.round(item.cents * (1 + taxRate)));
  return taxed.reduce((sum, cents) => sum + cents, 0);
}
";
const AFTER: &str = "// Rounds once, so that the error does not grow with the basket.
export function total(items, taxRate) {
  const net = items.reduce((sum, item) => sum + item.cents, 0);
  return Math.round(net * (1 + taxRate));
}
";
const ANSWER: &str = "The total was **rounded once for each item**, so a large basket drifted by a few cents.

- `total()` now adds first and rounds once
- Refunds use the same function, so they are fixed too

It is committed on `fix/rounding`, and not pushed.";

fn tour(browser: &Browser, day: &str, pages: impl Iterator<Item = (&'static str, &'static str, &'static str)>) {
    for (path, heading, words) in pages {
        go(browser, path, heading);
        browser.shows("main", words);
        browser.lacks(".loading");
        for screen in [Screen::Phone, Screen::Desktop] {
            browser.resize(screen);
            let fits = browser.run("return document.documentElement.scrollWidth <= innerWidth");
            assert_eq!(fits, true, "#/{path} is wider than a {screen:?}");
            if let Some(folder) = env::var_os("CCR_TEST_SCREENSHOTS") {
                browser
                    .photograph(&Path::new(&folder).join(format!("{day}-{screen:?}-{}.png", path.replace('/', "-"))));
            }
        }
        let text = browser.shows("main", "");
        assert!(!["undefined", "null", "NaN", "[object"].iter().any(|slip| text.contains(slip)), "#/{path}: {text}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn every_page_of_a_fresh_installation_says_what_to_do() {
    let ccr = install();
    ccr.repository();
    let _ccrd = ccr.supervise(ECHO);
    let browser = visit(&ccr, "owner", Screen::Desktop);
    tour(&browser, "first", PAGES.into_iter().map(|(path, heading, _, first)| (path, heading, first)));
    // The one failed request is for the task that does not exist.
    assert!(browser.complaints().iter().all(|complaint| complaint.contains("status of 404")));
}

#[test]
#[ignore = "needs Chromium and Claude Code"]
fn every_page_of_a_busy_installation_loads_with_no_console_error() {
    let (mut ccr, model) = (install(), Model::start());
    let phone = ccr.whatsapp();
    script_a_day(&ccr, &model);
    let _ccrd = ccr.start();
    ccr.pair(&phone);
    ccr.ctl(["project", "add", "shop", ".", "--check", "npm test"]);
    ccr.ctl(["user", "add", "frontend", "--phone", "+15550002222"]);
    ccr.ctl(["user", "add", "reviewer", "--phone", "+15550003333", "--role", "viewer"]);
    ccr.ctl(["project", "edit", "shop", "--members", "frontend", "reviewer", "--chats", "120363000000000001@g.us"]);

    phone.say("/ccr say Checkout totals are off by a cent on large baskets. Find out why and fix it.");
    phone.expect_text("not pushed");
    phone.say("/ccr say Looks right. Push the branch.");
    phone.expect_text("wants to push");
    ccr.ctl(["new", "--project", "shop", "--wait", "Summarise what changed this week."]);
    ccr.ctl(["stop", "shop"]);
    phone.post(Post::text("/ccr new Show prices in the visitor's currency.").via(Route::From("15550002222".into())));
    phone.expect_text("Which currency");
    fs::write(ccr.project.join("total.test.js"), "// Rounds once\ntest(\"a large basket\", () => {});\n").unwrap();

    let browser = visit(&ccr, "owner", Screen::Desktop);
    tour(&browser, "busy", PAGES.into_iter().map(|(path, heading, busy, _)| (path, heading, busy)));
    assert_quiet(&browser);

    browser.open(&link_for(&ccr, "reviewer"));
    browser.lacks("nav a[href='#/audit']");
    let pages = [("approvals", "Approvals", "Which currency"), ("sessions/shop-2", "shop-2", "visitor's currency")];
    tour(&browser, "viewer", pages.into_iter());
    assert_eq!(browser.count("main :is([data-action], textarea)"), 0);
    assert_quiet(&browser);
}

fn script_a_day(ccr: &Installation, model: &Model) {
    fs::write(ccr.project.join("total.js"), BEFORE).unwrap();
    ccr.repository();
    git(&ccr.project, &["switch", "--quiet", "--create", "fix/rounding"]);
    let fix = [
        Step::shell("grep -rn Math.round --include=*.js ."),
        Step::tool("Read", serde_json::json!({ "file_path": ccr.project.join("total.js") })),
        Step::write(ccr.project.join("total.js"), AFTER),
        Step::shell("git commit -am 'Round the total once'"),
        Step::say(ANSWER),
    ];
    model.on("off by a cent", fix);
    model.on("Push the branch", [Step::shell("git status --short"), Step::shell("git push -u origin fix/rounding")]);
    model.on("Summarise", [Step::say("One fix, to the rounding of totals.")]);
    model.on("currency", [Step::question("Which currency should be the fallback?", &["Euro", "US dollar"])]);
    ccr.configure(&format!("[agent]\n{}", Agent::Claude.setup(&ccr.home, model).toml()));
}
