//! A scripted model on loopback, for real agents to talk to. It speaks Anthropic Messages, OpenAI Responses and Chat
//! Completions, and Gemini.
//!
//! ```
//! use ccr_testkit::model::{Model, Step};
//!
//! let model = Model::start();
//! model.on("push it", [Step::shell("git push"), Step::say("Pushed.")]);
//! ```

mod anthropic;
mod chat;
mod gemini;
mod request;
mod responses;
mod script;
mod server;

pub use request::{Entry, Request};
pub use script::{DONE, Step};

use script::Script;
use std::{
    net::TcpListener,
    sync::{Arc, Condvar, Mutex},
    time::Duration,
};
use tokio::{runtime::Runtime, sync::watch};

/// An agent can take this long to start on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(180);

#[derive(Default)]
struct Shared {
    script: Mutex<Script>,
    requests: Mutex<Vec<Request>>,
    arrived: Condvar,
    released: watch::Sender<bool>,
}

/// Serves until it is dropped.
pub struct Model {
    url: String,
    shared: Arc<Shared>,
    _runtime: Runtime,
}

impl Model {
    pub fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let shared = Arc::<Shared>::default();
        runtime.spawn(server::serve(listener, shared.clone()));
        Self { url, shared, _runtime: runtime }
    }

    /// With no path, such as `http://127.0.0.1:4000`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Answers a prompt that contains `words` with `steps`, one for each request, and then with [`DONE`], which is also
    /// the answer to any other prompt. The same `words` again replace their steps.
    pub fn on(&self, words: &str, steps: impl IntoIterator<Item = Step>) -> &Self {
        self.shared.script.lock().unwrap().set(words, steps.into_iter().collect());
        self
    }

    /// Answers every request with `step`, until it is called with `None`.
    pub fn always(&self, step: Option<Step>) {
        self.shared.script.lock().unwrap().always = step;
    }

    /// Lets every [`Step::Held`] go on, now and later.
    pub fn release(&self) {
        self.shared.released.send_replace(true);
    }

    /// Oldest first, without the agents' side requests for titles and the like.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    /// Waits for a request that is `wanted`, and gives the first.
    #[track_caller]
    pub fn request(&self, wanted: impl Fn(&Request) -> bool) -> Request {
        let requests = self.shared.requests.lock().unwrap();
        let missing = |requests: &mut Vec<Request>| !requests.iter().any(&wanted);
        let requests = self.shared.arrived.wait_timeout_while(requests, PATIENCE, missing).unwrap().0.clone();
        match requests.iter().find(|request| wanted(request)) {
            Some(request) => request.clone(),
            None => panic!("the model got no such request. The last was {:#?}", requests.last().map(|r| &r.entries)),
        }
    }

    /// Waits for a request in which a prompt or a tool's result contains `words`, and gives the first.
    #[track_caller]
    pub fn heard(&self, words: &str) -> Request {
        self.request(|request| request.mentions(words))
    }
}
