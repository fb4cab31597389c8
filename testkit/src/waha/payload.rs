//! A post as each of WAHA's engines writes it.

use crate::whatsapp::{AttachmentKind, Matter, OWNER, Post, Route, lid_of};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Gows,
    Noweb,
    Webjs,
}

impl Engine {
    pub(super) fn name(self) -> String {
        format!("{self:?}").to_uppercase()
    }
}

pub fn number(user: &str) -> String {
    format!("{user}@c.us")
}

pub fn lid(user: &str) -> String {
    format!("{}@lid", lid_of(user))
}

/// The chat, and whose number wrote there. WAHA reports nothing of the phone's housekeeping.
fn addresses(engine: Engine, route: &Route) -> Option<(String, &str)> {
    Some(match route {
        Route::Own | Route::Echo => (number(OWNER), OWNER),
        Route::OwnByLid => (lid(OWNER), OWNER),
        Route::From(user) => (number(user), user),
        Route::FromLid(user) => (lid(user), user),
        Route::To(user) => (lid(user), OWNER),
        Route::Group(group, user) => (format!("{group}@g.us"), user),
        Route::Status(user) => ("status@broadcast".into(), user),
        Route::Newsletter => ("120363000000000001@newsletter".into(), ""),
        // Baileys files a question to Meta AI under the account's own chat.
        Route::ToBot if engine == Engine::Noweb => (lid(OWNER), OWNER),
        Route::ToBot => ("867051314767696@bot".into(), OWNER),
        Route::FromBot => (number("13135550002"), "13135550002"),
        Route::Sync => return None,
    })
}

pub fn write(engine: Engine, post: &Post, by_api: bool) -> Option<Value> {
    let (chat, author) = addresses(engine, &post.route)?;
    let from_me = author == OWNER;
    let participant = matches!(post.route, Route::Group(..) | Route::Status(_)).then(|| lid(author));
    let long = |from_me: bool, id: &str| match &participant {
        Some(participant) => format!("{from_me}_{chat}_{id}_{participant}"),
        None if from_me && engine == Engine::Webjs => format!("true_{chat}_{id}_out"),
        None => format!("{from_me}_{chat}_{id}"),
    };
    let (from, to) = match engine {
        Engine::Webjs if from_me => (number(OWNER), Some(chat.clone())),
        Engine::Webjs => (chat.clone(), Some(number(OWNER))),
        Engine::Gows | Engine::Noweb => (chat.clone(), participant.as_ref().map(|_| chat.clone())),
    };
    // The other two engines are as forgetful here as they are at their worst.
    let source = if by_api && engine == Engine::Gows { "api" } else { "app" };
    let mut payload = json!({
        "id": long(from_me, &post.id), "timestamp": post.time, "from": from, "to": to, "fromMe": from_me,
        "source": source, "participant": participant,
    });
    let (text, attachment) = match &post.matter {
        Matter::Reaction { to, emoji } => {
            payload["reaction"] = json!({ "text": emoji, "messageId": long(true, to) });
            return Some(payload);
        }
        Matter::Text(text) => (text, None),
        Matter::Attachment(attachment) => (&attachment.caption, Some(attachment)),
    };
    let mime = attachment.map(|attachment| attachment.kind.mime());
    let size = attachment.map(|attachment| attachment.declared);
    let (kind, name) = match attachment.map(|attachment| &attachment.kind) {
        None => ("extendedTextMessage", None),
        Some(AttachmentKind::Image) => ("imageMessage", None),
        Some(AttachmentKind::Voice) => ("audioMessage", None),
        Some(AttachmentKind::File(name)) => ("documentMessage", Some(name)),
    };
    let message = json!({
        kind: {
            "mimetype": mime, "fileName": name, "fileLength": size, "contextInfo": { "isForwarded": post.forwarded },
        },
        "messageContextInfo": { "botMetadata": (post.route == Route::ToBot).then(|| json!({})) },
    });
    let alternative = (!from_me).then(|| format!("{author}@s.whatsapp.net"));
    payload["_data"] = match engine {
        Engine::Gows => json!({ "Info": { "Chat": chat, "SenderAlt": alternative }, "Message": message }),
        Engine::Noweb if participant.is_some() => {
            json!({ "key": { "participantAlt": alternative }, "message": message })
        }
        Engine::Noweb => json!({ "key": { "remoteJidAlt": alternative }, "message": message }),
        Engine::Webjs => json!({
            "isForwarded": post.forwarded, "quotedStanzaID": post.quotes,
            "mimetype": mime, "filename": name, "size": size,
        }),
    };
    payload["body"] = json!(text);
    payload["hasMedia"] = json!(attachment.is_some());
    payload["replyTo"] = json!(post.quotes.as_ref().map(|id| json!({ "id": (engine != Engine::Webjs).then_some(id) })));
    Some(payload)
}
