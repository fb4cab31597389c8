//! The files of the app, embedded in the binary.

use axum::{
    http::{HeaderMap, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use std::hash::{DefaultHasher, Hash, Hasher};

struct Asset {
    path: &'static str,
    media_type: &'static str,
    bytes: &'static [u8],
}

macro_rules! assets {
    ($($media_type:literal: [$($path:literal),* $(,)?],)*) => {
        &[$($(Asset { path: $path, media_type: $media_type, bytes: include_bytes!(concat!("../assets/", $path)) },)*)*]
    };
}

static ASSETS: &[Asset] = assets! {
    "text/html; charset=utf-8": ["index.html"],
    "application/manifest+json": ["manifest.webmanifest"],
    "image/svg+xml": ["icon.svg"],
    "image/png": ["icon.png"],
    "text/css; charset=utf-8": [
        "styles/base.css", "styles/chat.css", "styles/content.css", "styles/controls.css", "styles/frame.css",
    ],
    "text/javascript; charset=utf-8": [
        "api.js", "dom.js", "export.js", "feed.js", "format.js", "frame.js", "live.js", "main.js", "routes.js",
        "sections.js", "state.js", "worker.js", "pages/account.js", "pages/approvals.js", "pages/audit.js",
        "pages/chat.js", "pages/logs.js", "pages/more.js", "pages/overview.js", "pages/pair.js", "pages/project.js",
        "pages/projects.js", "pages/session.js", "pages/sessions.js", "pages/settings.js", "pages/sign-in.js",
        "pages/task.js", "pages/users.js", "parts/approval.js", "parts/changes.js", "parts/controls.js",
        "parts/feedback.js", "parts/icons.js", "parts/layout.js", "parts/log.js", "parts/markdown.js",
        "parts/patch.js", "parts/session.js", "parts/task.js", "parts/timeline.js",
    ],
};

pub async fn file(uri: Uri, headers: HeaderMap) -> Response {
    let path = uri.path().strip_prefix('/').filter(|path| !path.is_empty()).unwrap_or("index.html");
    let Some(asset) = ASSETS.iter().find(|asset| asset.path == path) else {
        return (StatusCode::NOT_FOUND, "There is no such page.\n").into_response();
    };
    let mut hasher = DefaultHasher::new();
    asset.bytes.hash(&mut hasher);
    let tag = format!("W/\"{:x}\"", hasher.finish());
    // The browser asks each time, so an upgrade never leaves it with a mix of versions.
    let caching = [(header::CACHE_CONTROL, "no-cache"), (header::ETAG, tag.as_str())];
    if headers.get(header::IF_NONE_MATCH).is_some_and(|known| *known == tag) {
        return (StatusCode::NOT_MODIFIED, caching).into_response();
    }
    (caching, [(header::CONTENT_TYPE, asset.media_type)], asset.bytes).into_response()
}
