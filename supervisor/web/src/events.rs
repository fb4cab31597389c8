//! `Update`s as server-sent events.

use crate::{Backend, api, refusal::Refused};
use axum::{
    extract::State,
    http::HeaderMap,
    response::{
        IntoResponse, Response,
        sse::{Event, KeepAlive, Sse},
    },
};
use ccr_core::{Pairing, Update};
use futures_util::{StreamExt, stream};
use qrcode::{EcLevel, QrCode};
use serde::Serialize;
use std::time::Duration;

/// Keeps proxies from closing the stream, and lets the page notice a dead one.
const HEARTBEAT: Duration = Duration::from_secs(15);

#[derive(Serialize)]
struct Data {
    #[serde(flatten)]
    update: Update,
    /// The rows of a pairing QR, with `1` for a dark module.
    #[serde(skip_serializing_if = "Option::is_none")]
    modules: Option<Vec<String>>,
}

pub async fn stream<B: Backend>(State(backend): State<B>, headers: HeaderMap) -> Response {
    let mut updates = match backend.watch(api::token(&headers)).await {
        Ok(updates) => updates,
        Err(refusal) => return Refused::from(refusal).worded_for(&headers),
    };
    // The first event covers whatever changed before the stream opened.
    let events = stream::iter([Update::Changed]).chain(stream::poll_fn(move |cx| updates.poll_recv(cx))).map(event);
    let events = Sse::new(events).keep_alive(KeepAlive::new().interval(HEARTBEAT));
    // nginx would otherwise hold events back in its buffer.
    ([("x-accel-buffering", "no")], events).into_response()
}

fn event(update: Update) -> Result<Event, axum::Error> {
    let modules = match &update {
        Update::Pairing { pairing: Pairing::Qr { payload } } => modules(payload),
        _ => None,
    };
    Event::default().json_data(Data { update, modules })
}

fn modules(payload: &str) -> Option<Vec<String>> {
    let code = QrCode::with_error_correction_level(payload, EcLevel::L).ok()?;
    let colours = code.to_colors();
    Some(colours.chunks(code.width()).map(|row| row.iter().map(|colour| colour.select('1', '0')).collect()).collect())
}
