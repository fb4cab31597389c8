//! A loopback GitHub with one private repository, `acme/shop`.
//!
//! It is laid out as Enterprise Server is: the REST API under `/api/v3`, and a real git repository behind
//! `git http-backend`. Pull requests are worked out from that repository. Job logs are on a second host.

mod actions;
mod pulls;
mod repository;
mod rest;

pub use crate::endpoint::Received;
pub use actions::{Job, Run, Step};
pub use pulls::{Pull, Remark};
pub use rest::RateLimit;

use crate::endpoint::Endpoint;
use repository::Repository;
use std::sync::{Arc, Mutex, MutexGuard};

/// May read and write everything.
pub const TOKEN: &str = "ghp_loopbackWriter0000000000000000000000";
/// May read the code and its pull requests, and nothing else.
pub const READER_TOKEN: &str = "ghp_loopbackReader0000000000000000000000";

const NAME: &str = "acme/shop";

#[derive(Clone, Copy, PartialEq)]
enum Caller {
    Anonymous,
    Unknown,
    Reader,
    Writer,
}

impl Caller {
    fn holding(token: Option<&str>) -> Self {
        match token {
            None => Self::Anonymous,
            Some(TOKEN) => Self::Writer,
            Some(READER_TOKEN) => Self::Reader,
            Some(_) => Self::Unknown,
        }
    }
}

struct State {
    repository: Repository,
    pulls: Vec<Pull>,
    runs: Vec<Run>,
    limit: Option<RateLimit>,
    takes_drafts: bool,
    storage: String,
}

pub struct GitHub {
    site: Endpoint,
    storage: Endpoint,
    state: Arc<Mutex<State>>,
}

impl GitHub {
    /// The default branch, `main`, starts with one commit of these paths and contents.
    pub fn start(files: &[(&str, &str)]) -> Self {
        let state = State {
            repository: Repository::new(),
            pulls: Vec::new(),
            runs: Vec::new(),
            limit: None,
            takes_drafts: true,
            storage: String::new(),
        };
        let state = Arc::new(Mutex::new(state));
        let (for_site, for_storage) = (state.clone(), state.clone());
        let site = Endpoint::start(move |request| {
            let mut state = for_site.lock().unwrap();
            Some(match request.path.strip_prefix("/api/v3/") {
                Some(route) => state.rest(request, route),
                None => state.repository.serve(request),
            })
        });
        let storage = Endpoint::start(move |request| Some(for_storage.lock().unwrap().stored_log(request)));
        let github = Self { site, storage, state };
        github.state().storage = github.storage.origin.clone();
        github.commit("main", "Open the shop", files);
        github
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The value for `github_url`.
    pub fn api_url(&self) -> String {
        format!("{}/api/v3", self.site.origin)
    }

    pub fn clone_url(&self) -> String {
        format!("{}/{NAME}.git", self.site.origin)
    }

    pub fn pull_url(&self, number: usize) -> String {
        pulls::link(&self.site.origin, number)
    }

    /// What git prints in the server's repository. Panics if it fails.
    pub fn git(&self, args: &[&str]) -> String {
        self.state().repository.git(args).unwrap_or_else(|| panic!("git {args:?} failed"))
    }

    pub fn branches(&self) -> Vec<String> {
        self.git(&["for-each-ref", "--format=%(refname:short)"]).lines().map(str::to_owned).collect()
    }

    /// Someone else pushes a commit. A new branch starts from `main`.
    pub fn commit(&self, branch: &str, message: &str, files: &[(&str, &str)]) {
        self.state().repository.commit(branch, message, files);
    }

    /// Oldest first, so a pull request's number is its place, counted from 1.
    pub fn pulls(&self) -> Vec<Pull> {
        self.state().pulls.clone()
    }

    /// Someone else opens a pull request.
    pub fn add_pull(&self, pull: Pull) {
        self.state().pulls.push(pull);
    }

    /// A run's id is its place, counted from 1.
    pub fn add_run(&self, run: Run) {
        self.state().runs.push(run);
    }

    pub fn limit_rate(&self, limit: RateLimit) {
        self.state().limit = Some(limit);
    }

    /// As on a plan that has no draft pull requests, where asking for one is a 422.
    pub fn refuse_drafts(&self) {
        self.state().takes_drafts = false;
    }

    /// Every request to the API or to git so far.
    pub fn requests(&self) -> Vec<Received> {
        self.site.received()
    }

    /// The requests that would change something: a push, or a `POST` to the API.
    pub fn writes(&self) -> Vec<Received> {
        let writes = |request: &Received| request.method != "GET" && !request.path.ends_with("/git-upload-pack");
        self.requests().into_iter().filter(writes).collect()
    }

    /// Every request to the host that keeps the logs.
    pub fn storage_requests(&self) -> Vec<Received> {
        self.storage.received()
    }
}
