//! Headless Chromium with a fresh profile, driven over WebDriver. Every call blocks, and waits for what it needs.

use crate::installation::{Running, eventually};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};
use tempfile::TempDir;

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";

/// WebDriver's name for the field that holds an element's id.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
const PATIENCE: Duration = Duration::from_secs(180);

const FLAGS: [&str; 11] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--hide-scrollbars",
    // It can reach nothing but loopback.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    // It ends when the driver does.
    "--remote-debugging-pipe",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Screen {
    Phone,
    Desktop,
}

pub struct Browser {
    http: ureq::Agent,
    /// The address of the WebDriver session.
    session: String,
    _driver: Running,
    home: TempDir,
}

impl Browser {
    pub fn start(screen: Screen) -> Self {
        let home = tempfile::Builder::new().prefix("ccr-").tempdir().unwrap();
        let mut command = Command::new(on_path(&["chromedriver"]));
        command.env_clear().env("HOME", home.path()).env("TMPDIR", home.path()).env("PATH", "/usr/bin:/bin");
        let driver = Running::start(command.env("TZ", "UTC").arg("--port=0"));
        let port = eventually("chromedriver listens", || {
            Some(driver.printed().split_once("successfully on port ")?.1.split_once('.')?.0.to_owned())
        });
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        let http = config.timeout_global(Some(PATIENCE)).build().into();
        let mut browser = Self { http, session: format!("http://127.0.0.1:{port}/session"), _driver: driver, home };

        // Chromium refuses to run its sandbox as root.
        let unsandboxed = nix::unistd::geteuid().is_root().then_some("--no-sandbox");
        let options = json!({
            "binary": on_path(&["chromium", "chromium-browser"]),
            "args": FLAGS.into_iter().chain(unsandboxed).collect::<Vec<_>>(),
            "prefs": { "download.default_directory": browser.downloads() },
        });
        let wanted = json!({ "goog:chromeOptions": options, "goog:loggingPrefs": { "browser": "WARNING" } });
        let started = browser.send("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        browser.resize(screen);
        browser
    }

    pub fn downloads(&self) -> PathBuf {
        self.home.path().join("downloads")
    }

    pub fn resize(&self, screen: Screen) {
        let (width, height) = match screen {
            Screen::Phone => (360, 760),
            Screen::Desktop => (1200, 760),
        };
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", metrics);
    }

    #[track_caller]
    pub fn open(&self, url: &str) {
        self.send("/url", json!({ "url": url }));
    }

    #[track_caller]
    pub fn reload(&self) {
        self.send("/refresh", json!({}));
    }

    /// Runs the body of a function in the page, and gives what it returns or resolves to.
    #[track_caller]
    pub fn run(&self, script: &str) -> Value {
        self.send("/execute/sync", json!({ "script": script, "args": [] }))
    }

    #[track_caller]
    pub fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.send("/goog/cdp/execute", json!({ "cmd": command, "params": parameters }))
    }

    #[track_caller]
    pub fn count(&self, selector: &str) -> usize {
        self.run(&format!("return document.querySelectorAll({}).length", json!(selector))).as_u64().unwrap() as usize
    }

    /// Waits until an element that matches `selector` shows `words`, and gives all its text.
    #[track_caller]
    pub fn shows(&self, selector: &str, words: &str) -> String {
        let script = format!(
            "return [...document.querySelectorAll({})].map((one) => one.innerText ?? '').find((text) => text.includes({}))",
            json!(selector),
            json!(words),
        );
        eventually(&format!("{selector} shows {words:?}"), || self.run(&script).as_str().map(str::to_owned))
    }

    /// Waits until nothing matches `selector`.
    #[track_caller]
    pub fn lacks(&self, selector: &str) {
        eventually(&format!("{selector} is gone"), || (self.count(selector) == 0).then_some(()));
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.act(&format!("{selector}:not(:disabled)"), "click", &json!({}));
    }

    /// Replaces the text of a field by typing.
    #[track_caller]
    pub fn fill(&self, selector: &str, text: &str) {
        self.act(selector, "clear", &json!({}));
        self.act(selector, "value", &json!({ "text": text }));
    }

    /// Types into whatever has the focus.
    #[track_caller]
    pub fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|way| json!({ "type": way, "value": key })));
        let keyboard = json!({ "type": "key", "id": "keyboard", "actions": strokes.collect::<Vec<_>>() });
        self.send("/actions", json!({ "actions": [keyboard] }));
    }

    /// The console's errors and warnings since the last call, failed requests included.
    pub fn complaints(&self) -> Vec<String> {
        let entries = self.send("/se/log", json!({ "type": "browser" }));
        entries.as_array().unwrap().iter().map(|entry| entry["message"].as_str().unwrap().to_owned()).collect()
    }

    /// Saves what is on screen as a PNG.
    pub fn photograph(&self, file: &Path) {
        let picture = self.devtools("Page.captureScreenshot", json!({}));
        fs::write(file, BASE64_STANDARD.decode(picture["data"].as_str().unwrap()).unwrap()).unwrap();
    }

    /// Tries until the element is there and can be reached.
    #[track_caller]
    fn act(&self, selector: &str, action: &str, body: &Value) {
        eventually(&format!("{selector} takes a {action}"), || {
            let found = self.try_send("/element", &json!({ "using": "css selector", "value": selector })).ok()?;
            self.try_send(&format!("/element/{}/{action}", found[ELEMENT].as_str()?), body).ok()
        });
    }

    #[track_caller]
    fn send(&self, path: &str, body: Value) -> Value {
        self.try_send(path, &body).unwrap_or_else(|why| panic!("WebDriver refused {path} {body}: {why}"))
    }

    fn try_send(&self, path: &str, body: &Value) -> Result<Value, String> {
        let request = self.http.post(format!("{}{path}", self.session)).content_type("application/json");
        let mut response = request.send(body.to_string()).map_err(|error| error.to_string())?;
        let mut answer: Value = serde_json::from_reader(response.body_mut().as_reader()).unwrap_or_default();
        if response.status().is_success() {
            Ok(answer["value"].take())
        } else {
            Err(answer["value"]["message"].to_string())
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let script = json!({ "script": "return `${location.hash}\n${document.body.innerText}`", "args": [] });
            eprintln!("--- the page\n{:?}", self.try_send("/execute/sync", &script));
            eprintln!("--- its console\n{:?}", self.try_send("/se/log", &json!({ "type": "browser" })));
        }
        // It may never have started.
        let _ = self.http.delete(&self.session).call();
    }
}

fn on_path(names: &[&str]) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut candidates = env::split_paths(&path).flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    candidates.find(|program| program.is_file()).unwrap_or_else(|| panic!("this test needs {} on PATH", names[0]))
}
