//! The JSON API: one `Request` in, one `Reply` or `Refusal` out.

use crate::{Backend, connections::PATIENCE, refusal::Refused};
use axum::{
    Json,
    body::{Body, HttpBody, to_bytes},
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use ccr_config::Secret;
use ccr_core::{MAX_FRAME, Reply, Request};
use serde_json::json;

pub async fn request<B: Backend>(State(backend): State<B>, headers: HeaderMap, body: Body) -> Response {
    let reply = async { Ok::<_, Refused>(backend.call(token(&headers), read(&headers, body).await?).await?) };
    match reply.await {
        Ok(reply) => Json(reply).into_response(),
        Err(refused) => refused.worded_for(&headers),
    }
}

pub async fn health<B: Backend>(State(backend): State<B>) -> Response {
    // A monitor should hear that a stuck supervisor is unwell, rather than wait for it.
    let reply = tokio::time::timeout(PATIENCE / 6, backend.call(None, Request::Health)).await;
    let ok = matches!(reply, Ok(Ok(Reply::Health { ok: true })));
    (if ok { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(json!({ "ok": ok }))).into_response()
}

/// Cookies are never read: they ignore ports, so any server on the same host would receive them.
pub fn token(headers: &HeaderMap) -> Option<Secret> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| Secret::new(token.trim()))
}

async fn read(headers: &HeaderMap, body: Body) -> Result<Request, Refused> {
    // Another site can post a form or plain text without asking the browser first, but not JSON.
    let media_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    if !media_type.is_some_and(|name| name.trim().eq_ignore_ascii_case("application/json")) {
        return Err(Refused::malformed(StatusCode::UNSUPPORTED_MEDIA_TYPE, "send Content-Type: application/json"));
    }
    let too_large = || {
        let why = format!("the request was cut off or is larger than {} MiB", MAX_FRAME >> 20);
        Refused::malformed(StatusCode::PAYLOAD_TOO_LARGE, why)
    };
    if body.size_hint().lower() > MAX_FRAME as u64 {
        return Err(too_large());
    }
    let bytes = tokio::time::timeout(PATIENCE, to_bytes(body, MAX_FRAME))
        .await
        .map_err(|_| Refused::malformed(StatusCode::REQUEST_TIMEOUT, "the request took too long to arrive"))?
        .map_err(|_| too_large())?;
    match serde_json::from_slice(&bytes) {
        Ok(Request::Watch) => Err(Refused::malformed(StatusCode::BAD_REQUEST, "to watch, GET /api/v1/events")),
        Ok(request) => Ok(request),
        Err(error) => Err(Refused::malformed(StatusCode::BAD_REQUEST, error.to_string())),
    }
}
