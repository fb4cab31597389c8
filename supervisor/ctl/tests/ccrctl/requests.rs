use crate::{Home, daemon::*};
use ccr_core::*;
use serde_json::{Value, json};

#[test]
fn each_command_sends_its_request() {
    let here = std::env::current_dir().unwrap();
    let cases = [
        ("stop", json!({"verb": "stop", "session": "main"})),
        ("resume Shop", json!({"verb": "start", "session": "shop"})),
        ("clear", json!({"verb": "clear", "session": "main"})),
        ("restart", json!({"verb": "restart", "session": "main"})),
        ("restart --link", json!({"verb": "restart_link"})),
        ("say fix it -s shop", json!({"verb": "say", "session": "shop", "text": "fix it"})),
        (
            "new --project shop --agent gemini go",
            json!({"verb": "new", "project": "shop", "agent": "gemini", "prompt": "go"}),
        ),
        ("allow K7M2Q --always", json!({"verb": "allow", "id": "k7m2q", "always": true})),
        ("deny k7m2q not yet", json!({"verb": "deny", "id": "k7m2q", "reason": "not yet"})),
        ("answer k7m2q 1 3", json!({"verb": "answer", "text": "1 3"})),
        ("project add shop src --check make", json!({"source": {"folder": here.join("src")}, "checks": ["make"]})),
        ("project add shop git@git.example:shop.git", json!({"source": {"url": "git@git.example:shop.git"}})),
        ("project add shop ~/shop", json!({"source": {"folder": "~/shop"}})),
        (
            "project edit shop --members qa,ops --checks --chats self 1-2@g.us +15550002222",
            json!({"members": ["qa", "ops"], "checks": [], "default_branch": null,
                "chats": ["own", {"group": "1-2"}, {"direct": "+15550002222"}]}),
        ),
        ("project search shop refresh token", json!({"verb": "search_project", "query": "refresh token"})),
        ("web --user qa", json!({"verb": "web_link", "user": "qa"})),
        ("tasks --before 9", json!({"verb": "tasks", "before": 9})),
    ];
    let home = Home::new();
    let daemon = Daemon::answering(&home, Reply::SignedOut);
    for (line, expected) in cases {
        assert_eq!(home.run(line).code, 0, "{line}");
        let sent = serde_json::to_value(daemon.heard().pop()).unwrap();
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(&sent[key], value, "{line}");
        }
    }
}

#[test]
fn json_is_the_data_of_the_reply() {
    let home = Home::new();
    Daemon::start(&home, |_| vec![told(status())]);
    let shown = home.run("status --json").json();
    assert_eq!((&shown["link"]["state"], &shown["sessions"][0]["id"]), (&json!("up"), &json!("main")));
    Daemon::answering(&home, Reply::Approvals(vec![approval()]));
    assert_eq!(home.run("--json approvals").json()[0]["action"], "git push origin fix");
    Daemon::answering(&home, Reply::SignedOut);
    assert_eq!(home.run("logout --json").json(), Value::Object(Default::default()));
}

#[test]
fn the_exit_code_tells_refusal_usage_and_an_absent_daemon_apart() {
    let home = Home::new();
    assert_eq!(home.run("status").code, 3);
    drop(std::os::unix::net::UnixListener::bind(home.paths.control_socket()));
    assert!(home.run("status").errors.contains("ccrd is not running"));
    let typo = home.run("stauts");
    assert!(typo.code == 2 && typo.errors.contains("'status'"), "{typo:?}");
    assert_eq!(home.run("restart main --link").code, 2);
    assert_eq!(home.run("--help").code, 0);
    let unknown = Refusal::Unknown { noun: Noun::Session, name: "shp".into(), suggestion: Some("shop".into()) };
    Daemon::start(&home, move |_| vec![refuse(unknown.clone())]);
    let refused = home.run("stop shp --json");
    assert!(refused.code == 1 && refused.output.is_empty() && refused.errors.contains("shop"), "{refused:?}");
    Daemon::start(&home, |_| vec![Step::HangUp]);
    assert_eq!(home.run("stop").code, 1);
    let session = session(SessionState::Backoff);
    Daemon::answering(&home, Reply::Changed { change: Change::Restarted, session, warning: None });
    assert_eq!(home.run("restart").code, 1);
}

#[test]
fn escapes_reach_the_output_only_as_colour_on_a_terminal() {
    let home = Home::new();
    let patch = "+\x1b]0;title\x07\n".to_owned();
    Daemon::answering(&home, Reply::Diff { session: SessionId::main(), summary: String::new(), patch });
    assert!(!home.run("diff").output.contains('\x1b'));
    let coloured = home.run_with(&["diff"], "", |streams| streams.colour = true).output;
    assert!(coloured.starts_with("\x1b[32m+") && !coloured.contains("\x1b]"), "{coloured:?}");
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let home = Home::new();
    Daemon::start(&home, |_| vec![told(status())]);
    for args in [&["status"][..], &["completions", "bash"], &["--help"]] {
        let ran = home.run_with(args, "", |streams| streams.output = Box::new(std::io::pipe().unwrap().1));
        assert_eq!((ran.code, ran.errors.as_str()), (0, ""));
    }
}

#[test]
fn changing_a_number_keeps_the_role() {
    let home = Home::new();
    let name: UserName = "qa".parse().unwrap();
    let qa = UserView { name: name.clone(), phone: None, role: Role::Viewer, has_password: false, projects: vec![] };
    let daemon = Daemon::answering(&home, Reply::Users(vec![qa]));
    home.run_with(&["user", "add", "qa", "--phone", "+1 (555) 000-2222"], "", |_| {});
    assert_eq!(
        daemon.heard().pop(),
        Some(Request::AddUser { name, phone: "+15550002222".parse().ok(), role: Role::Viewer })
    );
    home.run("user add ops");
    assert!(matches!(daemon.heard().pop(), Some(Request::AddUser { role: Role::Developer, .. })));
}

#[test]
fn the_audit_is_filtered_and_names_its_next_page() {
    let home = Home::new();
    let daemon = Daemon::answering(&home, Reply::Audit { entries: Vec::new(), next: Some(AuditId(41)) });
    assert!(home.run("audit --kind Decision --since 2h -n 5").errors.contains("--before 41"));
    let Some(Request::Audit { filter }) = daemon.heard().pop() else { panic!() };
    assert!(filter.kind == Some(AuditKind::Decision) && filter.limit == Some(5) && filter.since.is_some());
}

#[test]
fn restarting_the_daemon_waits_for_the_new_one() {
    let home = Home::new();
    Daemon::start(&home, |request| match request {
        Request::RestartDaemon => vec![reply(Reply::Restarting), Step::HangUp],
        _ => vec![told(status())],
    });
    assert_eq!(home.run("restart --daemon --json").json()["link"]["state"], "up");
}
