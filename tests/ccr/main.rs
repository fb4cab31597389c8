//! Black-box tests of the three programs. Those that need an outside program are ignored unless asked for.

mod acp;
mod browser;
mod browser_tour;
mod containment;
mod containment_cell;
mod containment_staged;
mod conversation;
mod daemon;
mod dashboard;
mod dashboard_client;
mod dashboard_history;
mod day;
mod formats;
mod hand_run;
mod link;
mod linked;
mod logs;
mod main_job;
mod messages;
mod operator;
mod recovery;
mod recovery_agent;
mod service;
mod sessions;
mod stage;
mod teams;
mod transcript;
mod waha;

use ccr_testkit::installation::Installation;

fn install() -> Installation {
    Installation::new(stage::programs().join("ccrd"))
}

/// The `[agent]` table for a shell script.
fn script(text: &str) -> String {
    format!("[agent]\nkind = \"command\"\ncommand = [\"sh\", \"-c\", {}]\n", serde_json::json!(text))
}

/// Answers each line.
const ECHO: &str = r#"while read -r line; do echo "got $line"; done"#;

/// The id that a prompt on the phone tells the owner to send.
#[track_caller]
fn request_id(prompt: &ccr_testkit::whatsapp::Received) -> String {
    let (_, after) = prompt.text().and_then(|text| text.split_once('(')).expect("a prompt has its id in brackets");
    after[..5].to_owned()
}
