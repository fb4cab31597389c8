//! Sending through WAHA.

use super::{
    Link,
    api::Failure,
    payload::{bare, sent_id},
    remember,
    session::Status,
};
use crate::{ChannelError, Chat, Content, LinkEvent, Outbound, scope::lock};
use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::Method;
use serde_json::{Value, json};
use std::sync::Arc;

impl Link {
    pub async fn send(self: Arc<Self>, message: Outbound) -> Result<(), ChannelError> {
        let chat = match &message.chat {
            Chat::Own => format!("{}@c.us", self.account()?.number.digits()),
            Chat::Direct(phone) => format!("{}@c.us", phone.digits()),
            Chat::Group(group) => format!("{}@g.us", group.0),
        };
        // Its echo can arrive before the answer.
        remember(&self.handled, message.id.clone());
        let outcome = self.write(&chat, &message).await;
        let Outbound { id, content, .. } = message;
        let is_new = matches!(content, Content::Text(_) | Content::Document { .. });
        match outcome {
            Ok(answer) => {
                let long = sent_id(&answer).filter(|_| is_new).unwrap_or(&id.0).to_owned();
                self.scope.hear();
                self.scope.emit(LinkEvent::Accepted { id, wire_id: bare(&long) });
                remember(&self.sent, long);
            }
            Err(failure) if self.is_final(&failure, is_new).await => {
                self.scope.emit(LinkEvent::Rejected { id, reason: failure.to_string() });
            }
            Err(failure) => return Err(failure.into()),
        }
        Ok(())
    }

    /// WAHA gives the same codes for a bad request and a session that is down. Any error in an engine is a 500,
    /// which for a reaction or an edit means that the message is gone.
    async fn is_final(&self, failure: &Failure, is_new: bool) -> bool {
        let refused = match failure.status() {
            Some(400 | 404 | 413 | 422 | 501) => true,
            Some(500) => !is_new,
            _ => false,
        };
        refused && self.session().await.is_ok_and(|session| session.status == Status::Working)
    }

    async fn write(&self, chat: &str, Outbound { id, content, .. }: &Outbound) -> Result<Value, Failure> {
        let session = &*self.options.session;
        // A preview would make WAHA fetch any address that an agent wrote.
        match content {
            Content::Text(text) => {
                let body = json!({ "session": session, "chatId": chat, "id": id, "text": text, "linkPreview": false });
                self.api.call(Method::POST, &["sendText"], &body).await
            }
            Content::Document { file_name, caption, text } => {
                let data = BASE64_STANDARD.encode(text);
                let file = json!({ "mimetype": "text/plain", "filename": file_name, "data": data });
                let body = json!({ "session": session, "chatId": chat, "id": id, "file": file, "caption": caption });
                self.api.call(Method::POST, &["sendFile"], &body).await
            }
            Content::Reaction { to, emoji } => {
                let body = json!({ "session": session, "messageId": to, "reaction": emoji });
                self.api.call(Method::PUT, &["reaction"], &body).await
            }
            Content::Edit { of, text } => {
                // WEBJS finds a message only by the very id that it gave.
                let given = lock(&self.sent).iter().find(|long| long.contains('_') && bare(long) == *of).cloned();
                let long = given.unwrap_or_else(|| format!("true_{chat}_{}", of.0));
                let body = json!({ "text": text, "linkPreview": false });
                self.api.call(Method::PUT, &[session, "chats", chat, "messages", &long], &body).await
            }
        }
    }
}
