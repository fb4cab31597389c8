//! What every REST call shares: tokens, rate limits, routes, errors and pages.

use super::{Caller, NAME, State};
use crate::endpoint::{Received, json_response, with_header};
use axum::response::Response;
use serde_json::{Value, json};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// GitHub's links to further pages name the repository by its id.
const BY_ID: &str = "repositories/1296269/";

/// Every call to the API is refused until the given time.
#[derive(Debug, Clone, Copy)]
pub enum RateLimit {
    /// A 403 with `x-ratelimit-remaining: 0` and `x-ratelimit-reset`.
    Primary { until: SystemTime },
    /// A 429 with `retry-after`.
    Secondary { until: SystemTime },
}

impl RateLimit {
    fn refusal(self) -> Option<Response> {
        let (Self::Primary { until } | Self::Secondary { until }) = self;
        let left = until.duration_since(SystemTime::now()).ok()?;
        let rounded_up = |time: Duration| time.as_secs() + 1;
        Some(match self {
            Self::Primary { .. } => {
                let refusal =
                    with_header(error(403, "API rate limit exceeded for user ID 1."), "x-ratelimit-remaining", 0);
                with_header(refusal, "x-ratelimit-reset", rounded_up(until.duration_since(UNIX_EPOCH).unwrap()))
            }
            Self::Secondary { .. } => {
                with_header(error(429, "You have exceeded a secondary rate limit."), "retry-after", rounded_up(left))
            }
        })
    }
}

impl State {
    pub(super) fn rest(&mut self, request: &Received, route: &str) -> Response {
        if let Some(refusal) = self.limit.and_then(RateLimit::refusal) {
            return refusal;
        }
        let token = request.header("authorization").and_then(|value| Some(value.split_once(' ')?.1));
        let response = match Caller::holding(token) {
            _ if request.header("user-agent").is_none() => Some(error(403, "A User-Agent header is required.")),
            Caller::Unknown => Some(error(401, "Bad credentials")),
            // GitHub does not admit that a private repository exists.
            Caller::Anonymous => None,
            Caller::Reader if request.method != "GET" || route.contains("/actions/") => {
                Some(error(403, "Resource not accessible by personal access token"))
            }
            Caller::Reader | Caller::Writer => self.route(request, route),
        };
        // These come with every answer, so their presence alone is no rate limit.
        let response = with_header(response.unwrap_or_else(|| error(404, "Not Found")), "x-ratelimit-remaining", 4999);
        with_header(response, "x-ratelimit-reset", UNIX_EPOCH.elapsed().unwrap().as_secs() + 3600)
    }

    fn route(&mut self, request: &Received, route: &str) -> Option<Response> {
        let route = route.strip_prefix(&format!("repos/{NAME}/")).or_else(|| route.strip_prefix(BY_ID))?;
        let page = |key, items| page(request, route, key, items);
        let number = |text: &str| text.parse::<usize>().ok().filter(|number| *number > 0);
        Some(match (request.method.as_str(), &route.split('/').collect::<Vec<_>>()[..]) {
            ("POST", ["pulls"]) => self.create_pull(request),
            ("GET", ["pulls"]) => page(None, self.list_pulls(request)),
            ("GET", ["pulls", n]) => json_response(200, &self.pull(request, number(n)?)?),
            ("GET", ["pulls", n, "files"]) => page(None, self.files(self.pulls.get(number(n)? - 1)?)),
            ("GET", [under, n, kind])
                if matches!((*under, *kind), ("pulls", "reviews") | ("pulls" | "issues", "comments")) =>
            {
                page(None, self.pulls.get(number(n)? - 1)?.remarks_at(under, kind))
            }
            ("GET", ["actions", "runs"]) => page(Some("workflow_runs"), self.list_runs(request)),
            ("GET", ["actions", "runs", id]) => json_response(200, &self.run(request, number(id)?)?),
            ("GET", ["actions", "runs", id, "jobs"]) => page(Some("jobs"), self.jobs(number(id)?)?),
            ("GET", ["actions", "jobs", id, "logs"]) => self.log_link(number(id)?)?,
            _ => return None,
        })
    }
}

/// A list with a `key` is wrapped in an object with its count, as the Actions API does.
fn page(request: &Received, route: &str, key: Option<&str>, items: Vec<Value>) -> Response {
    let number = |name: &str| request.parameter(name)?.parse::<usize>().ok().filter(|number| *number > 0);
    let (size, page) = (number("per_page").unwrap_or(30).min(100), number("page").unwrap_or(1));
    let (total, last) = (items.len(), items.len().div_ceil(size));
    let shown: Vec<_> = items.into_iter().skip((page - 1) * size).take(size).collect();
    let response = json_response(200, &key.map_or(json!(shown), |key| json!({"total_count": total, key: shown})));
    let kept = request.query.split('&').filter(|pair| !pair.is_empty() && !pair.starts_with("page="));
    let base =
        format!("{}/api/v3/{BY_ID}{route}?{}", request.origin(), kept.flat_map(|pair| [pair, "&"]).collect::<String>());
    let links = [
        ("prev", page - 1, page > 1),
        ("next", page + 1, page < last),
        ("last", last, page < last),
        ("first", 1, page > 1),
    ];
    let links: Vec<_> = links
        .iter()
        .filter(|(.., given)| *given)
        .map(|(rel, page, _)| format!("<{base}page={page}>; rel=\"{rel}\""))
        .collect();
    if links.is_empty() { response } else { with_header(response, "link", links.join(", ")) }
}

pub(super) fn error(status: u16, message: &str) -> Response {
    let documentation = "https://docs.github.com/rest";
    json_response(
        status,
        &json!({"message": message, "documentation_url": documentation, "status": status.to_string()}),
    )
}
