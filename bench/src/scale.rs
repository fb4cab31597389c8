//! Every command, chat verb and page, on a fresh store and on ten busy years with 50 sessions.

use crate::{
    agent,
    timing::{Samples, heading, millis, row},
};
use ccr_testkit::{
    installation::{Installation, Running},
    whatsapp::{Phone, WhatsApp},
};
use serde_json::{Value, json};
use std::{path::Path, thread::sleep, time::Duration};

const ROUNDS: usize = 15;
const SESSIONS: usize = 50;

const COMMANDS: [&str; 21] = [
    "status",
    "sessions",
    "approvals",
    "use main",
    "say --wait stamp",
    "restart",
    "clear",
    "logs",
    "diff",
    "tasks",
    "tasks main",
    "task 1",
    "audit",
    "audit --kind eviction",
    "audit --session main --text nowhere",
    "project list",
    "project search shop shop",
    "user list",
    "web",
    "guard check ls",
    "restart --daemon",
];
const VERBS: [&str; 9] =
    ["help", "status", "sessions", "approvals", "projects", "use main", "logs", "diff", "say stamp"];

/// 1,000,000 audit entries, 100,000 tasks and 100,000 marks, spread over the retention.
const HISTORY: &str = "
    CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000)
        SELECT i, unixepoch() * 1000 - (1000000 - i) * 2000 AS at, iif(i % 2, 'main', 's' || (2 + i % 49)) AS session FROM n;
    INSERT INTO audit SELECT NULL, at, iif(i % 10, 'tool', 'command'), iif(i % 10, NULL, 'owner'), session, -(i / 10),
        'cargo test --workspace --test case' || i || ' 2>&1 | tail -20', 'pass' FROM n;
    INSERT INTO tasks SELECT -i, session, NULL, at, json_set((SELECT view FROM tasks WHERE id = 1), '$.id', -i, '$.session', session)
        FROM n WHERE i <= 100000;
    INSERT INTO marks SELECT json_object('session', session), at, iif(i % 20, '\"up\"', '\"down\"') FROM n WHERE i % 10 = 0;
";

struct Site {
    _ccrd: Running,
    ccr: Installation,
    phone: WhatsApp,
    address: String,
    token: String,
    http: ureq::Agent,
}

fn site(ccrd: &Path, busy: bool) -> Site {
    let mut ccr = Installation::new(ccrd);
    let (phone, _) = (ccr.whatsapp(), ccr.repository());
    ccr.configure(&(agent::toml(false) + "[whatsapp]\npace = \"1ms\"\n"));
    let mut running = ccr.start();
    ccr.pair(&phone);
    ccr.ctl(["project", "add", "shop", "."]);
    ccr.ctl(["say", "--wait", "calls 20"]);
    if busy {
        (1..SESSIONS).for_each(|_| drop(ccr.ctl(["new", "--wait", "stamp"])));
        ccr.ctl(["use", "main"]);
        running.stop();
        rusqlite::Connection::open(ccr.state().join("ccr.db")).unwrap().execute_batch(HISTORY).unwrap();
        running = ccr.start();
        ccr.status_when("all are idle", |status| {
            status["sessions"].as_array().unwrap().iter().all(|it| it["state"] == "idle")
        });
        ccr.link_is("up");
    }
    let link = ccr.json(["web"]);
    let (address, secret) = link["url"].as_str().unwrap().split_once("/#link=").unwrap();
    let http = ureq::Agent::new_with_defaults();
    let mut site = Site { _ccrd: running, ccr, phone, address: address.to_owned(), token: String::new(), http };
    let signed_in = site.call(&json!({"verb": "sign_in", "credential": {"link": secret}}));
    site.token = signed_in["data"]["token"].as_str().unwrap().to_owned();
    site
}

impl Site {
    fn call(&self, request: &Value) -> Value {
        let post = self.http.post(format!("{}/api/v1/request", self.address)).content_type("application/json");
        let post =
            if self.token.is_empty() { post } else { post.header("authorization", format!("Bearer {}", self.token)) };
        serde_json::from_reader(post.send(request.to_string()).unwrap().into_body().into_reader()).unwrap()
    }

    fn chat(&self, verb: &str) -> f64 {
        sleep(Duration::from_millis(20));
        millis(|| {
            let sent = std::time::Instant::now();
            self.phone.say(&format!("/ccr {verb}"));
            self.phone.expect("a reply", &|message| {
                message.at > sent && !format!("{:?}", message.shown).starts_with("Reaction")
            });
        })
    }
}

pub fn compare(ccrd: &Path) {
    let sites = [site(ccrd, false), site(ccrd, true)];
    let both = |time: &dyn Fn(&Site) -> f64| {
        sites.each_ref().map(|site| Samples((0..ROUNDS).map(|_| time(site)).collect()).median())
    };
    heading("Small and large", &["Median, ms", "Fresh", "Large"]);
    let audit = |filter: Value| json!({"verb": "audit", "filter": filter});
    for (name, request) in [
        ("status", json!({"verb": "status"})),
        ("timeline", json!({"verb": "timeline"})),
        ("tasks", json!({"verb": "tasks"})),
        ("task", json!({"verb": "task", "id": 1})),
        ("logs", json!({"verb": "logs", "log": "supervisor", "lines": 500})),
        ("settings", json!({"verb": "settings"})),
        ("audit", audit(json!({}))),
        ("audit, by user and session", audit(json!({"user": "owner", "session": "main"}))),
        ("audit, text with no match", audit(json!({"text": "nowhere"}))),
        ("audit, 1,000 for export", audit(json!({"limit": 1000}))),
    ] {
        row(&format!("Dashboard: {name}"), both(&|site| millis(|| drop(site.call(&request)))));
    }
    for verb in VERBS {
        row(&format!("`/ccr {verb}`"), both(&|site| site.chat(verb)));
    }
    for command in COMMANDS {
        row(&format!("`ccrctl {command}`"), both(&|site| millis(|| drop(site.ccr.ctl(command.split(' '))))));
    }
}
