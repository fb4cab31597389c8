//! The dashboard's HTTP front: signing in, keeping other sites out, limits, events and health.

use crate::{
    ECHO,
    dashboard_client::{Client, link_for},
    install, script,
};
use ccr_testkit::installation::eventually;
use serde_json::{Value, json};
use std::{
    fs,
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    path::Path,
};

const STATUS: &str = r#"{"verb": "status"}"#;
const PASSWORD: &str = "seven green ladders";

fn verb(name: &str) -> Value {
    json!({ "verb": name })
}

#[test]
fn nothing_works_without_signing_in() {
    let ccr = install();
    let _ccrd = ccr.supervise(ECHO);
    let visitor = Client::visitor(&ccr);
    let unopened = link_for(&ccr, "owner").split_once("#link=").unwrap().1.to_owned();
    for token in [None, Some("made-up".to_owned()), Some(unopened)] {
        let caller = Client { token, ..visitor.clone() };
        for request in [
            verb("status"),
            verb("web_link"),
            json!({ "verb": "say", "text": "hello" }),
            json!({ "verb": "allow", "id": "k7m2q" }),
            json!({ "verb": "add_user", "name": "newcomer", "role": "admin" }),
            json!({ "verb": "set_password", "password": PASSWORD }),
        ] {
            let (status, refusal) = caller.post(&[], &request.to_string());
            assert_eq!((status, &refusal["refusal"]), (401, &json!("sign_in_needed")), "{request}");
            assert!(refusal["message"].as_str().unwrap().contains("ccrctl web"), "{refusal}");
        }
        assert_eq!(caller.get("/api/v1/events").status(), 401);
    }
    assert!(visitor.enter_password("owner", "").is_err());
    assert_eq!(ccr.json(["tasks"])["tasks"], json!([]));
}

#[test]
fn a_link_works_once_and_its_token_lasts_until_signing_out() {
    let ccr = install();
    let ccrd = ccr.supervise(ECHO);
    let (visitor, link) = (Client::visitor(&ccr), link_for(&ccr, "owner"));
    let owner = visitor.open_link(&link).unwrap();
    assert_eq!(visitor.open_link(&link).err().unwrap()["refusal"], "wrong_credential");

    ccrd.stop();
    let _ccrd = ccr.supervise(ECHO);
    let owner = Client { token: owner.token, ..Client::visitor(&ccr) };
    assert!(Client::visitor(&ccr).open_link(&link).is_err());
    assert_eq!(owner.call(verb("who_am_i"))["role"], "admin");
    owner.call(verb("sign_out"));
    assert_eq!(owner.status_of(verb("status")), 401);
}

#[test]
fn an_invited_user_sets_a_password_which_signs_them_out_elsewhere() {
    let ccr = install();
    let ccrd = ccr.supervise(ECHO);
    let (visitor, owner) = (Client::visitor(&ccr), Client::signed_in(&ccr, "owner"));
    owner.call(json!({ "verb": "add_user", "name": "dev", "role": "developer" }));
    let invitation = owner.call(json!({ "verb": "web_link", "user": "dev" }))["url"].as_str().unwrap().to_owned();
    let (dev, elsewhere) = (visitor.open_link(&invitation).unwrap(), Client::signed_in(&ccr, "dev"));
    assert_eq!(dev.status_of(json!({ "verb": "web_link", "user": "owner" })), 403);

    assert_eq!(dev.status_of(json!({ "verb": "set_password", "password": "short" })), 422);
    dev.call(json!({ "verb": "set_password", "password": PASSWORD }));
    assert_eq!((dev.status_of(verb("status")), elsewhere.status_of(verb("status"))), (200, 401));
    assert!(visitor.enter_password("owner", PASSWORD).is_err());
    let again = visitor.enter_password("Dev ", PASSWORD).unwrap();
    assert_eq!(again.call(verb("who_am_i"))["name"], "dev");

    let mut kept = ccrd.printed() + &ccr.ctl(["logs"]);
    for file in ["ccr.db", "ccr.db-wal"] {
        kept += &String::from_utf8_lossy(&fs::read(ccr.state().join(file)).unwrap());
    }
    assert!(kept.contains("$argon2id$"));
    for secret in [PASSWORD, again.token.as_ref().unwrap(), invitation.split_once('=').unwrap().1] {
        assert!(!kept.contains(secret), "{secret} was written down");
    }
}

#[test]
fn five_wrong_passwords_lock_a_name_but_not_its_link() {
    let ccr = install();
    let _ccrd = ccr.supervise(ECHO);
    let visitor = Client::visitor(&ccr);
    Client::signed_in(&ccr, "owner").call(json!({ "verb": "set_password", "password": PASSWORD }));
    // A name that does not exist gets the same answers.
    for user in ["owner", "nobody"] {
        for _ in 0..5 {
            assert_eq!(visitor.enter_password(user, "not the password").err().unwrap()["refusal"], "wrong_credential");
        }
        let right = json!({ "verb": "sign_in", "credential": { "password": { "user": user, "password": PASSWORD } } });
        let response = visitor.send("POST", "/api/v1/request", &[], &right.to_string());
        let wait: u64 = response.headers()["retry-after"].to_str().unwrap().parse().unwrap();
        assert!(response.status() == 429 && (1..=301).contains(&wait), "{response:?}");
    }
    assert_eq!(Client::signed_in(&ccr, "owner").status_of(verb("status")), 200);
}

#[test]
fn no_cookie_is_set_and_none_authorises_anything() {
    let ccr = install();
    let _ccrd = ccr.supervise(ECHO);
    let (visitor, link) = (Client::visitor(&ccr), link_for(&ccr, "owner"));
    let sign_in = json!({ "verb": "sign_in", "credential": { "link": link.split_once('=').unwrap().1 } });
    let response = visitor.send("POST", "/api/v1/request", &[], &sign_in.to_string());
    assert!(!response.headers().contains_key("set-cookie") && response.headers()["cache-control"] == "no-store");
    let reply: Value = serde_json::from_reader(response.into_body().into_reader()).unwrap();
    let token = reply["data"]["token"].as_str().unwrap();

    let cookie = format!("ccr.token={token}; token={token}; session={token}");
    assert_eq!(visitor.post(&[("cookie", &cookie)], STATUS).0, 401);
    assert_eq!(visitor.send("GET", "/api/v1/events", &[("cookie", &cookie)], "").status(), 401);
    assert_eq!(visitor.post(&[("authorization", &format!("Bearer {token}"))], STATUS).0, 200);
}

#[test]
fn another_host_name_or_origin_is_refused_even_with_a_token() {
    let ccr = install();
    let _ccrd = ccr.supervise(ECHO);
    let owner = Client::signed_in(&ccr, "owner");
    for host in ["rebound.example", "localhost.rebound.example:8088", "127.0.0.1.rebound.example"] {
        assert_eq!(owner.post(&[("host", host)], STATUS).0, 421, "{host}");
        assert_eq!(owner.send("GET", "/", &[("host", host)], "").status(), 421, "{host}");
    }
    // The second is an agent's dev server on another port.
    for origin in ["https://other.example", "http://127.0.0.1:3", "null"] {
        assert_eq!(owner.post(&[("origin", origin)], STATUS).0, 403, "{origin}");
        let preflight = owner.send("OPTIONS", "/api/v1/request", &[("origin", origin)], "");
        assert!(!preflight.headers().contains_key("access-control-allow-origin"));
    }
    assert_eq!(owner.post(&[("content-type", "text/plain")], STATUS).0, 415);
    assert_eq!(owner.post(&[("origin", &owner.url)], STATUS).0, 200);
    // As through `ssh -L`.
    assert_eq!(owner.post(&[("host", "localhost:9000"), ("origin", "http://localhost:9000")], STATUS).0, 200);
}

#[test]
fn a_public_url_admits_its_proxy_and_is_used_in_links() {
    let ccr = install();
    ccr.configure(&script(ECHO));
    let _ccrd = ccr.start();
    let owner = Client::signed_in(&ccr, "owner");
    let proxied = [("origin", "https://ccr.example"), ("host", "ccr.example")];
    assert!(owner.post(&proxied, STATUS).1["message"].as_str().unwrap().contains("web.public_url"));

    let listen = owner.url.strip_prefix("http://").unwrap();
    ccr.configure(&format!("{}[web]\nlisten = \"{listen}\"\npublic_url = \"https://ccr.example/\"\n", script(ECHO)));
    ccr.ctl(["restart", "--link"]);
    ccr.status_when("the address has changed", |status| status["web"] == "https://ccr.example");
    assert!(link_for(&ccr, "owner").starts_with("https://ccr.example/#link="));
    // Some proxies keep the host name, and some do not.
    assert_eq!((owner.post(&proxied, STATUS).0, owner.post(&proxied[..1], STATUS).0), (200, 200));
    assert_eq!(owner.post(&[("origin", "https://ccr.example:8443"), proxied[1]], STATUS).0, 403);
}

#[test]
fn every_file_of_the_app_is_served_under_a_strict_content_policy() {
    let ccr = install();
    let _ccrd = ccr.supervise(ECHO);
    let visitor = Client::visitor(&ccr);
    let assets = Path::new(env!("CARGO_MANIFEST_DIR")).join("supervisor/web/assets");
    let mut paths = vec![assets.clone()];
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        let address = format!("/{}", path.strip_prefix(&assets).unwrap().display());
        let mut response = visitor.get(&address);
        assert!(response.body_mut().read_to_vec().unwrap() == fs::read(&path).unwrap(), "{address} is not embedded");
        let header = |name: &str| response.headers()[name].to_str().unwrap();
        let policy = header("content-security-policy");
        for part in ["default-src 'none'", "script-src 'self';", "frame-ancestors 'none'"] {
            assert!(policy.contains(part) && !policy.contains("unsafe"), "{policy}");
        }
        assert_eq!(header("x-content-type-options"), "nosniff");
        assert_eq!(visitor.send("GET", &address, &[("if-none-match", header("etag"))], "").status(), 304);
    }
    assert_eq!(visitor.get("/../Cargo.toml").status(), 404);
}

#[test]
fn a_malformed_or_oversized_request_is_refused_with_its_cause() {
    let ccr = install();
    let _ccrd = ccr.supervise(ECHO);
    let owner = Client::signed_in(&ccr, "owner");
    let say = |bytes| json!({ "verb": "say", "text": "x".repeat(bytes) }).to_string();
    for (body, status, cause) in [
        ("{", 400, "EOF"),
        (r#"{"verb": "stauts"}"#, 400, "stauts"),
        (r#"{"verb": "stop", "sesion": "other"}"#, 400, "sesion"),
        (r#"{"verb": "watch"}"#, 400, "/api/v1/events"),
        (&format!(r#"{{"verb": "say", "text": {}"#, "[".repeat(100_000)), 400, "recursion"),
        (r#"{"verb": "stop", "session": "mian"}"#, 404, "Did you mean main?"),
        (&say(256 * 1024 + 1), 422, "256 KiB"),
    ] {
        let (got, refusal) = owner.post(&[], body);
        assert!(got == status && refusal["message"].as_str().unwrap().contains(cause), "{got} {refusal}");
    }
    assert_eq!(owner.post(&[], &say(256 * 1024)).0, 200);

    // The answer comes before the body does.
    let mut stream = TcpStream::connect(owner.url.strip_prefix("http://").unwrap()).unwrap();
    let head = "Host: localhost\r\nContent-Type: application/json\r\nContent-Length: 3000000\r\nConnection: close";
    write!(stream, "POST /api/v1/request HTTP/1.1\r\n{head}\r\n\r\n").unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 413") && answer.contains("2 MiB"), "{answer}");
}

#[test]
fn events_announce_changes_and_end_when_their_user_is_removed() {
    let ccr = install();
    let _ccrd = ccr.supervise(ECHO);
    ccr.ctl(["user", "add", "second", "--role", "admin"]);
    let second = Client::signed_in(&ccr, "second");
    let mut events = second.events();
    assert_eq!(events.next(), Some(json!({ "update": "changed" })));

    ccr.ctl(["say", "hello"]);
    events.find(|_| second.call(verb("tasks"))["tasks"][0]["answer"] == "got hello").unwrap();
    ccr.ctl(["user", "remove", "second"]);
    assert!(events.all(|event| event["update"] == "changed"));
    assert_eq!(second.status_of(verb("status")), 401);
}

#[test]
fn health_needs_no_sign_in_and_fails_while_a_session_is_down() {
    let ccr = install();
    let _ccrd = ccr.supervise("read -r line; exit 1");
    let visitor = Client::visitor(&ccr);
    let health_is = |status: u16, body: &str| {
        let mut response = eventually(body, || Some(visitor.get("/health")).filter(|got| got.status() == status));
        assert_eq!(response.body_mut().read_to_string().unwrap(), body);
    };
    health_is(200, r#"{"ok":true}"#);
    ccr.ctl(["say", "crash"]);
    health_is(503, r#"{"ok":false}"#);
    ccr.ctl(["stop"]);
    health_is(200, r#"{"ok":true}"#);
}

#[test]
fn the_timeline_tells_a_requested_restart_from_an_outage() {
    let ccr = install();
    let _ccrd = ccr.supervise("read -r line; exit 1");
    let owner = Client::signed_in(&ccr, "owner");
    ccr.session_is("main", "idle");
    ccr.ctl(["restart"]);
    ccr.ctl(["say", "crash"]);
    let conditions = eventually("the crash is marked", || {
        let marks = owner.call(verb("timeline"))["marks"].as_array().unwrap().clone();
        let own = marks.iter().filter(|mark| mark["subject"]["session"] == "main");
        Some(own.map(|mark| mark["condition"].clone()).collect::<Vec<_>>()).filter(|seen| seen.contains(&json!("down")))
    });
    assert_eq!(conditions[..4], ["up", "off", "up", "down"]);
}

#[test]
fn a_taken_port_is_reported_and_the_supervisor_carries_on() {
    let (ccr, taken) = (install(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = taken.local_addr().unwrap().to_string();
    ccr.configure(&format!("{}[web]\nlisten = \"{address}\"\n", script(ECHO)));
    let _ccrd = ccr.start();
    assert_eq!(ccr.ctl(["say", "--wait", "hello"]), "got hello\n");
    let problems = ccr.status()["problems"].to_string();
    assert!(problems.contains(&address) && problems.contains("already in use"), "{problems}");
    assert!(ccr.refused(["web"]).contains("web.listen"));

    drop(taken);
    ccr.ctl(["restart", "--link"]);
    ccr.status_when("the dashboard is up", |status| status["web"].is_string() && status["problems"] == json!([]));
    assert_eq!(Client::signed_in(&ccr, "owner").status_of(verb("status")), 200);
}
