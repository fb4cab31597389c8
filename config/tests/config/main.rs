//! `ccr.toml`, from the text to the settings or the error.

use ccr_config::{EXAMPLE, Paths, Secret, Settings};
use std::{fs, path::Path, time::Duration};

fn paths() -> Paths {
    Paths::under(Path::new("/ccr"), "/home/me".into())
}

fn parse(text: &str) -> Settings {
    Settings::parse(text, &paths()).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn mistake(text: &str) -> String {
    Settings::parse(text, &paths()).expect_err(text).to_string()
}

fn uncommented(wanted: impl Fn(&str) -> bool) -> String {
    let lines = EXAMPLE.lines().skip(1);
    lines.map(|line| line.strip_prefix("# ").filter(|line| wanted(line)).unwrap_or(line).to_owned() + "\n").collect()
}

#[test]
fn the_example_changes_no_default_even_with_its_default_lines_uncommented() {
    let defaults = uncommented(|line| !line.contains("# e.g."));
    assert!(defaults.contains("\nbackoff = "));
    assert_eq!(parse(&defaults), parse(""));
    assert_eq!(parse(EXAMPLE), parse(""));
}

#[test]
fn every_line_of_the_example_is_valid() {
    let settings = parse(&uncommented(|_| true));
    assert_eq!(settings.agent.dir.unwrap(), Path::new("/home/me/code/shop"));
    assert_eq!(settings.restart.memory_cap, Some(8 << 30));
}

#[test]
fn a_mistake_is_told_by_file_line_and_cause() {
    for (text, expected) in [
        ("\n[whatsapp]\nspare-number = true", "3: unknown key `spare-number`; did you mean `spare_number`?"),
        ("[aproval]", "1: unknown key `aproval`; did you mean `approvals`?"),
        ("[agent]\nkind = \"cluade\"", "2: unknown value `cluade`; did you mean `claude`?"),
        ("[agent]\nowners = []", "2: unknown key `owners` here; it belongs under [whatsapp]"),
        ("[agent]\nsandbox = no", "2: write text in quotes, and true or false in lower case"),
        ("[agent]\nsandbox = \"off\"", "2: expected true or false"),
        ("[agent]\nkind = \"acp\"", "2: this kind of agent needs a `command`"),
        ("[approvals]\ntimeout = 30", "2: expected a number and its unit"),
        ("[approvals]\ntimeout = \"0s\"", "2: `0s` is not a length of time"),
        ("[whatsapp]\nowners = [\"555 000 2222\"]", "2: `555 000 2222` is not an international phone number"),
        ("[whatsapp]\ntransport = \"waha\"", "2: transport \"waha\" needs a [whatsapp.waha] table"),
        ("[operator]\nmax_steps = 0", "2: max_steps must be at least 1"),
        ("[agents.Pi]\n[agents.pi]", "2: `pi` is given twice"),
    ] {
        let told = mistake(text);
        assert!(told.starts_with(&format!("/ccr/config/ccr.toml:{expected}")), "{told}");
    }
}

#[test]
fn what_a_paste_brings_along_is_named() {
    assert!(mistake("[agent]\nkind = “claude”").contains("curled quotes"));
    assert!(mistake("[agent]\nkind\u{a0}= \"claude\"").contains("no-break"));
    assert!(mistake("```toml\n[agent]\n```").contains("Markdown fence"));
}

#[test]
fn a_value_written_another_way_means_the_same() {
    for (written, clean) in [
        ("\u{feff}[agent]\r\nkind = \" Operator\"\r\n", "agent.kind = 'operator'"),
        ("agent.sandbox = 'False'", "agent.sandbox = false"),
        ("agent.dir = '$HOME/shop'", "agent.dir = '~/shop'"),
        (
            "agent.env = { PORT = 3000, CI = true, kind = 'A' }",
            "agent.env = { PORT = '3000', CI = 'true', kind = 'A' }",
        ),
        ("[agents.Gemini]", "[agents.gemini]"),
        ("whatsapp.owners = '+1 (555) 000-2222'", "whatsapp.owners = [15550002222]"),
        ("restart.backoff = '1 Minute'", "restart.backoff = ['60s']"),
        ("operator = { max_steps = '12', api_key = 'key ' }", "operator = { max_steps = 12, api_key = 'key' }"),
        ("web.listen = 'localhost:9000'", "web.listen = '127.0.0.1:9000'"),
    ] {
        assert_eq!(parse(written), parse(clean), "{written}");
        assert_ne!(parse(written), parse(""));
    }
    assert_eq!(parse("agent.env.kind = 'A'").agent.env["kind"], "A");
    assert_eq!(parse("audit.retention = '2 years'").audit.retention, Duration::from_hours(2 * 365 * 24));
}

#[test]
fn a_secret_can_come_from_a_file_which_is_then_listed() {
    let root = tempfile::tempdir().unwrap();
    let paths = Paths::under(root.path(), root.path().to_owned());
    fs::create_dir(&paths.config).unwrap();
    fs::write(paths.config.join("key"), "\u{feff}hunter2\r\n").unwrap();
    fs::write(root.path().join("token"), "swordfish\n").unwrap();
    fs::write(paths.settings(), "operator.api_key_file = 'key'\nprojects.shop.github_token_file = '~/token'").unwrap();
    let settings = Settings::load(&paths).unwrap();
    assert_eq!(settings.secrets().iter().map(|secret| secret.expose()).collect::<Vec<_>>(), ["swordfish", "hunter2"]);
    assert_eq!(settings.secret_files, [paths.config.join("key"), root.path().join("token")]);
    assert!(!format!("{settings:?}").contains("hunter2"));
    assert!(mistake("[operator]\napi_key_file = 'absent'").contains(":2: cannot read `api_key_file`"));
    assert!(mistake("[operator]\napi_key = 'a'\napi_key_file = 'key'").contains("not both"));
}

#[test]
fn the_ntfy_topic_is_a_secret() {
    let settings = parse("alerts.ntfy = 'https://ntfy.example/topic/'");
    assert_eq!(settings.secrets(), [&Secret::new("https://ntfy.example/topic")]);
}

#[test]
fn an_error_does_not_quote_a_secret() {
    for text in
        ["operator.api_key = 8675309", "operator = '8675309'", "operator.api_key = x8675309", "alerts.ntfy = '8675309'"]
    {
        assert!(!mistake(text).contains("8675309"), "{text}");
    }
}

#[test]
fn the_home_and_its_ancestors_are_never_the_workplace() {
    for wanted in ["/", "/home", "/home/me", "~"] {
        assert_eq!(paths().workplace(Path::new(wanted)), Path::new("/home/me/ccr-work"));
    }
    assert_eq!(paths().workplace(Path::new("~/shop")), Path::new("/home/me/shop"));
}
