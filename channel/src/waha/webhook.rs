//! Takes WAHA's webhooks. One is answered with success only once its message is stored.

use super::{Link, payload::Payload};
use crate::{ChannelError, LinkEvent};
use axum::{
    Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode, header::CONNECTION},
    middleware::map_response,
    response::{IntoResponse, Response},
    routing::post,
};
use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use serde_json::Value;
use std::{
    io,
    sync::{Arc, Once},
};
use tokio::net::TcpListener;

/// Files are not inlined, so this is far above a message with its thumbnail and quote.
const BODY_BYTES: usize = 4 << 20;

#[derive(Deserialize)]
struct Envelope {
    event: String,
    session: String,
    #[serde(default)]
    payload: Value,
}

pub(super) async fn serve(listener: TcpListener, link: Arc<Link>) -> io::Error {
    // A socket kept alive would go on leading to this connection after the next has taken the port.
    let once = map_response(async |response: Response| ([(CONNECTION, "close")], response).into_response());
    let routes = Router::new().route("/api/v1/webhooks/waha", post(receive)).layer(DefaultBodyLimit::max(BODY_BYTES));
    let served = axum::serve(listener, routes.layer(once).with_state(link)).await;
    served.err().unwrap_or_else(|| io::Error::other("the webhook listener stopped"))
}

fn is_signed(key: &str, signature: &[u8], body: &[u8]) -> bool {
    let mac = Hmac::<sha2::Sha512>::new_from_slice(key.as_bytes()).expect("HMAC takes a key of any length");
    hex::decode(signature).is_ok_and(|signature| mac.chain_update(body).verify_slice(&signature).is_ok())
}

async fn receive(State(link): State<Arc<Link>>, headers: HeaderMap, body: Bytes) -> (StatusCode, String) {
    let signature = headers.get("X-Webhook-Hmac").map_or(&[][..], |signature| signature.as_bytes());
    if !is_signed(link.options.hmac_key.expose(), signature, &body) {
        static WARNED: Once = Once::new();
        WARNED.call_once(|| tracing::warn!("refused a webhook that was not signed with whatsapp.waha.hmac_key"));
        return (StatusCode::UNAUTHORIZED, "X-Webhook-Hmac is missing or wrong".to_owned());
    }
    let Ok(envelope) = serde_json::from_slice(&body) else {
        return (StatusCode::BAD_REQUEST, "the body is not a WAHA event".to_owned());
    };
    match link.scope.call(link.clone().notified(envelope)).await {
        Ok(()) => (StatusCode::OK, String::new()),
        Err(error) => (StatusCode::SERVICE_UNAVAILABLE, error.to_string()),
    }
}

impl Link {
    async fn notified(self: Arc<Self>, envelope: Envelope) -> Result<(), ChannelError> {
        match &*envelope.event {
            _ if envelope.session != self.options.session => Ok(()),
            // It may be an old one, tried again, so only the session itself is believed.
            "session.status" => self.check().await.map(drop),
            "message" | "message.any" | "message.reaction" => {
                self.scope.hear();
                let Ok(payload) = serde_json::from_value::<Payload>(envelope.payload) else {
                    self.scope.emit(LinkEvent::Unreadable(None));
                    return Ok(());
                };
                let _turn = self.turn.lock().await;
                match self.read(&payload, false).await? {
                    Some(message) => self.hand_over(message).await,
                    None => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_signature_in_wahas_manual_is_accepted() {
        let body = br#"{"event":"message","session":"default","engine":"WEBJS"}"#;
        let signature = b"208f8a55dde9e05519e898b10b89bf0d0b3b0fdf11fdbf09b6b90476301b98d8\
                          097c462b2b17a6ce93b6b47a136cf2e78a33a63f6752c2c1631777076153fa89";
        assert!(super::is_signed("my-secret-key", signature, body));
        assert!(!super::is_signed("my-secret-key", &signature[..64], body));
    }
}
