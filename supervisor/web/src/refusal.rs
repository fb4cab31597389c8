//! A refusal as an HTTP response: a status, the refusal's own fields and its wording.

use axum::{
    Json,
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use ccr_core::{
    Refusal, Time,
    wording::{Front, Voice},
};
use jiff::{Timestamp, tz::TimeZone};
use serde::Serialize;

pub struct Refused {
    status: StatusCode,
    refusal: Refusal,
}

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    refusal: &'a Refusal,
    message: String,
}

impl From<Refusal> for Refused {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal {
            Refusal::SignInNeeded | Refusal::WrongCredential => StatusCode::UNAUTHORIZED,
            Refusal::TooManyAttempts { .. } => StatusCode::TOO_MANY_REQUESTS,
            Refusal::Forbidden { .. } => StatusCode::FORBIDDEN,
            Refusal::Unknown { .. } => StatusCode::NOT_FOUND,
            Refusal::AlreadySettled { .. } => StatusCode::CONFLICT,
            Refusal::WhichProject { .. } | Refusal::TypedIdNeeded { .. } | Refusal::Invalid { .. } => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            Refusal::Failed { .. } => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self { status, refusal }
    }
}

impl Refused {
    /// For what never became a `Request`.
    pub fn malformed(status: StatusCode, why: impl Into<String>) -> Self {
        Self { status, refusal: Refusal::Invalid { why: why.into() } }
    }

    /// Times are told in the zone that the caller names, since an owner who is away may be in another.
    pub fn worded_for(self, request: &HeaderMap) -> Response {
        let now = Time(Timestamp::now().as_millisecond());
        let zone = request.get("time-zone").and_then(|name| TimeZone::get(name.to_str().ok()?).ok());
        let message = Voice::new(Front::Web, now, zone.unwrap_or(TimeZone::UTC)).refusal(&self.refusal);
        let mut response = (self.status, Json(Body { refusal: &self.refusal, message })).into_response();
        if let Refusal::TooManyAttempts { until } = self.refusal {
            response.headers_mut().insert(header::RETRY_AFTER, (until.since(now).as_secs() + 1).into());
        }
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
