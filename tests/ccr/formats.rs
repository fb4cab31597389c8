//! What a released ccr has stored opens whole. A fixture is never made again: a new format gets one of its own.

use crate::{ECHO, install, script};
use serde_json::{Value, json};

fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn format_1_opens_whole() {
    let ccr = install();
    std::fs::create_dir_all(ccr.state()).unwrap();
    std::fs::write(ccr.state().join("ccr.db"), include_bytes!("fixtures/format-1.db")).unwrap();
    ccr.configure(&(script(ECHO) + "[audit]\nretention = \"36500d\"\n"));
    let _ccrd = ccr.start();

    let status = ccr.status();
    assert_eq!(column(&status["sessions"], "id"), json!(["main", "shop"]));
    assert_eq!(status["sessions"][1]["state"], "stopped");
    assert_eq!(column(&status["approvals"], "action"), json!(["git push origin HEAD:open"]));
    assert!(status["link"]["outbox"].as_u64().unwrap() > 0);

    let projects = ccr.json(["project", "list"]);
    assert_eq!((column(&projects, "checks"), column(&projects, "members")), (json!([["make test"]]), json!([["dev"]])));
    assert!(column(&ccr.json(["user", "list"]), "role").as_array().unwrap().contains(&json!("developer")));

    ccr.logged(Some("main"), "got job waiting");
    let prompts = column(&ccr.json(["tasks"])["tasks"], "prompt");
    assert_eq!(prompts, json!(["job waiting", "push open", "job second", "job first"]));
    assert_eq!(ccr.json(["task", "3"])["task"]["state"], "uncertain");
    assert_eq!(ccr.json(["task", "1"])["steps"].as_array().unwrap().len(), 4);
    assert_eq!(ccr.json(["audit", "--kind", "tool"])["entries"].as_array().unwrap().len(), 9);
    ccr.ctl(["deny", status["approvals"][0]["id"].as_str().unwrap()]);
}
