//! Pull requests, with their counts and patches taken from the repository.

use super::{NAME, State, rest};
use crate::endpoint::{Received, json_response};
use axum::response::Response;
use serde_json::{Value, json};

/// An open pull request.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Pull {
    pub title: String,
    pub body: Option<String>,
    pub head: String,
    pub base: String,
    pub draft: bool,
    pub remarks: Vec<Remark>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Remark {
    /// `state` is such as `APPROVED` or `CHANGES_REQUESTED`.
    Review {
        state: &'static str,
        body: String,
    },
    OnLine {
        path: String,
        line: u32,
        body: String,
    },
    Comment(String),
}

pub(super) fn link(origin: &str, number: usize) -> String {
    format!("{origin}/{NAME}/pull/{number}")
}

impl Pull {
    /// Each kind of remark has a route of its own.
    pub(super) fn remarks_at(&self, under: &str, kind: &str) -> Vec<Value> {
        let user = json!({"login": "octocat"});
        let at_route = |(id, remark): (usize, &Remark)| match (under, kind, remark) {
            ("pulls", "reviews", Remark::Review { state, body }) => {
                Some(json!({"id": id, "user": user, "state": state, "body": body}))
            }
            ("pulls", "comments", Remark::OnLine { path, line, body }) => {
                Some(json!({"id": id, "user": user, "path": path, "line": line, "body": body}))
            }
            ("issues", "comments", Remark::Comment(body)) => Some(json!({"id": id, "user": user, "body": body})),
            _ => None,
        };
        (1..).zip(&self.remarks).filter_map(at_route).collect()
    }
}

impl State {
    pub(super) fn create_pull(&mut self, request: &Received) -> Response {
        let asked = request.json();
        let text = |name: &str| asked[name].as_str().map(str::to_owned);
        let (Some(title), Some(head), Some(base)) = (text("title"), text("head"), text("base")) else {
            return rest::error(422, "Invalid request.\n\n\"title\", \"head\" or \"base\" wasn't supplied.");
        };
        let head = head.trim_start_matches("acme:").to_owned();
        let pull = Pull { title, body: text("body"), head, base, draft: asked["draft"] == true, remarks: Vec::new() };
        let invalid = |field: &str| json!({"resource": "PullRequest", "field": field, "code": "invalid"});
        let custom = |message: String| json!({"resource": "PullRequest", "code": "custom", "message": message});
        let Pull { head, base, .. } = &pull;
        let problem = if self.repository.tip(head).is_none() {
            invalid("head")
        } else if self.repository.tip(base).is_none() {
            invalid("base")
        } else if self.commits(&pull) == 0 {
            custom(format!("No commits between {base} and {head}"))
        } else if self.pulls.iter().any(|open| (&open.head, &open.base) == (head, base)) {
            custom(format!("A pull request already exists for acme:{head}."))
        } else if pull.draft && !self.takes_drafts {
            custom("Draft pull requests are not supported in this repository.".to_owned())
        } else {
            self.pulls.push(pull);
            return json_response(201, &self.pull(request, self.pulls.len()).unwrap());
        };
        json_response(422, &json!({"message": "Validation Failed", "errors": [problem], "status": "422"}))
    }

    pub(super) fn list_pulls(&self, request: &Received) -> Vec<Value> {
        // GitHub ignores a `head` that lacks its owner.
        let head = request.parameter("head").filter(|head| head.contains(':'));
        let open = matches!(request.parameter("state"), None | Some("open" | "all"));
        let newest_first = (1..=self.pulls.len()).rev().filter_map(|number| self.listed_pull(request, number));
        newest_first.filter(|pull| open && head.is_none_or(|head| pull["head"]["label"] == head)).collect()
    }

    /// A list leaves out the counts and whether it can be merged.
    fn listed_pull(&self, request: &Received, number: usize) -> Option<Value> {
        let pull = self.pulls.get(number - 1)?;
        let branch =
            |name: &str| json!({"label": format!("acme:{name}"), "ref": name, "sha": self.repository.tip(name)});
        Some(json!({
            "id": 1000 + number, "number": number, "state": "open", "html_url": link(&request.origin(), number),
            "title": pull.title, "body": pull.body, "draft": pull.draft, "user": {"login": "octocat"},
            "head": branch(&pull.head), "base": branch(&pull.base), "merged_at": null,
        }))
    }

    pub(super) fn pull(&self, request: &Received, number: usize) -> Option<Value> {
        let (mut shown, pull) = (self.listed_pull(request, number)?, &self.pulls[number - 1]);
        let files = self.files(pull);
        for lines in ["additions", "deletions"] {
            shown[lines] = json!(files.iter().filter_map(|file| file[lines].as_u64()).sum::<u64>());
        }
        (shown["commits"], shown["changed_files"]) = (json!(self.commits(pull)), json!(files.len()));
        // GitHub works `mergeable` out in the background, and it is null until then.
        (shown["merged"], shown["mergeable"]) = (json!(false), Value::Null);
        Some(shown)
    }

    fn commits(&self, Pull { base, head, .. }: &Pull) -> usize {
        self.repository.git(&["rev-list", &format!("{base}..{head}"), "--"]).unwrap().lines().count()
    }

    pub(super) fn files(&self, Pull { base, head, .. }: &Pull) -> Vec<Value> {
        let diff = self.repository.git(&["diff", "--no-renames", &format!("{base}...{head}"), "--"]).unwrap();
        let file = |diff: &str| {
            let (header, patch) = diff.split_at(diff.find("\n@@").map_or(diff.len(), |start| start + 1));
            let status = [("\nnew file", "added"), ("\ndeleted file", "removed")];
            let status = status.iter().find(|(mark, _)| header.contains(mark)).map_or("modified", |(_, status)| status);
            let count = |mark: char| patch.lines().filter(|line| line.starts_with(mark)).count();
            json!({
                "filename": header.split(" b/").next(), "status": status, "patch": patch,
                "additions": count('+'), "deletions": count('-'), "changes": count('+') + count('-'),
            })
        };
        format!("\n{diff}").split("\ndiff --git a/").skip(1).map(file).collect()
    }
}
