//! A message as WAHA's three engines write it. They share the outer fields, and `_data` is each engine's own.

use crate::{Body, GroupId, Locator, Media, MediaKind, MessageId};
use ccr_config::Phone;
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Address {
    Number(Phone),
    Lid(String),
    Group(GroupId),
    /// Status, broadcast lists, channels and bots.
    Other,
}

impl Address {
    pub fn parse(address: &str) -> Self {
        let (user, server) = address.split_once('@').unwrap_or_default();
        let user = user.split_once(':').map_or(user, |(user, _device)| user);
        match server {
            "c.us" | "s.whatsapp.net" if user.starts_with("1313555") || user.starts_with("131655500") => Self::Other,
            "c.us" | "s.whatsapp.net" => format!("+{user}").parse().map_or(Self::Other, Self::Number),
            "lid" => Self::Lid(user.to_owned()),
            "g.us" => Self::Group(GroupId(user.to_owned())),
            _ => Self::Other,
        }
    }
}

/// WAHA's long id is `fromMe_chat_id`, and then for some messages the author or a direction.
pub(super) fn bare(id: &str) -> MessageId {
    MessageId(id.split('_').nth(2).unwrap_or(id).to_owned())
}

/// The long or bare id in the answer to a send: GOWS's, NOWEB's or WEBJS's.
pub(super) fn sent_id(answer: &Value) -> Option<&str> {
    let places = [&answer["id"], &answer["key"]["id"], &answer["id"]["_serialized"], &answer["id"]["id"]];
    places.into_iter().find_map(Value::as_str)
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Payload {
    pub id: String,
    #[serde(default)]
    timestamp: Value,
    pub from_me: bool,
    source: Option<String>,
    participant: Option<String>,
    body: Option<String>,
    has_media: Option<bool>,
    #[serde(default)]
    pub media: Value,
    #[serde(default)]
    reply_to: Value,
    reaction: Option<Reaction>,
    #[serde(default, rename = "_data")]
    data: Value,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reaction {
    text: Option<String>,
    message_id: String,
}

impl Payload {
    /// `from` and `to` mean different things on each engine. The id does not.
    pub fn chat(&self) -> &str {
        self.id.split('_').nth(1).unwrap_or_default()
    }

    /// Who wrote it, when that is not the account itself.
    pub fn author(&self) -> Address {
        let chat = Address::parse(self.chat());
        if !matches!(chat, Address::Group(_)) {
            return chat;
        }
        Address::parse(self.participant.as_deref().or(self.id.split('_').nth(3)).unwrap_or_default())
    }

    /// The author's number, where the engine gives it beside a LID.
    pub fn author_number(&self) -> Option<Phone> {
        let key = &self.data["key"];
        [&self.data["Info"]["SenderAlt"], &key["participantAlt"], &key["remoteJidAlt"]].into_iter().find_map(
            |address| if let Address::Number(phone) = Address::parse(address.as_str()?) { Some(phone) } else { None },
        )
    }

    /// Whether the account's own message may have been sent through WAHA. GOWS knows the sending device. The
    /// other engines forget what they sent within minutes, so there every id of a web client's form counts.
    pub fn may_be_from_api(&self) -> bool {
        let id = bare(&self.id).0;
        let by_web_client = (id.starts_with("3EB0") || id.starts_with("BAE5")) && id.len() != 32;
        match self.source.as_deref() {
            Some("app") if self.data["Info"].is_object() => false,
            Some("app") | None => by_web_client,
            Some(_) => true,
        }
    }

    pub fn is_for_a_bot(&self) -> bool {
        self.find("botMetadata").is_some()
    }

    pub fn sent_at(&self) -> Option<i64> {
        // Reactions have fractions, and some versions of NOWEB give text.
        let seconds = self.timestamp.as_f64().or_else(|| self.timestamp.as_str()?.parse().ok())?;
        (seconds >= 1.0).then_some(seconds as i64)
    }

    pub fn is_forwarded(&self) -> bool {
        self.find("isForwarded").is_some_and(|flag| flag == true)
    }

    pub fn quotes(&self) -> Option<MessageId> {
        self.reply_to["id"].as_str().or(self.data["quotedStanzaID"].as_str()).map(bare)
    }

    pub fn body(&self) -> Option<Body> {
        if let Some(Reaction { text, message_id }) = &self.reaction {
            return Some(Body::Reaction { to: bare(message_id), emoji: text.clone().unwrap_or_default() });
        }
        let text = self.body.clone().unwrap_or_default();
        if self.has_media != Some(true) {
            return (!text.is_empty()).then_some(Body::Text(text));
        }
        // History leaves `media` empty.
        let field = |outer: &str, inner: &str| {
            self.media[outer].as_str().or_else(|| self.find(inner).or_else(|| self.find(outer))?.as_str())
        };
        let mime = field("mimetype", "mimetype").unwrap_or("application/octet-stream");
        let kind = match mime.split('/').next() {
            Some("image") => MediaKind::Image,
            Some("audio") => MediaKind::Voice,
            _ => MediaKind::File,
        };
        let media = Media {
            kind,
            mime: mime.to_owned(),
            file_name: field("filename", "fileName").map(str::to_owned),
            bytes: self.find("fileLength").or(self.data.get("size")).and_then(Value::as_u64),
            locator: Locator(self.id.clone()),
        };
        Some(Body::Media { caption: text, media })
    }

    /// A field of the message itself, at whatever depth the engine put it, and not of one that it quotes.
    fn find(&self, name: &str) -> Option<&Value> {
        fn search<'a>(value: &'a Value, name: &str) -> Option<&'a Value> {
            let fields = value.as_object()?;
            let mut own = fields.iter().filter(|(key, _)| !key.starts_with("quoted"));
            fields.get(name).filter(|found| !found.is_null()).or_else(|| own.find_map(|(_, inner)| search(inner, name)))
        }
        search(&self.data, name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn payload(value: Value) -> Payload {
        serde_json::from_value(value).unwrap()
    }

    /// The shape of a report on WAHA's tracker: NOWEB called its own send `app`.
    #[test]
    fn an_api_send_that_noweb_mislabels_is_still_known() {
        let message = |id: &str, data| {
            payload(json!({ "id": format!("true_1@lid_{id}"), "fromMe": true, "source": "app", "_data": data }))
        };
        assert!(message("3EB03166C14ACBB1F4A2F2", json!({ "key": {}, "status": 2 })).may_be_from_api());
        assert!(!message("3EB03166C14ACBB1F4A2F2", json!({ "Info": {} })).may_be_from_api());
        assert!(!message("3EB0F1DF33062A533AE947FD5AE71400", json!({ "key": {} })).may_be_from_api());
    }

    /// The example in WAHA's manual.
    #[test]
    fn a_reaction_has_a_fractional_time_and_a_long_id() {
        let reaction = payload(json!({
            "id": "false_79111111@c.us_11111111111111111111111111111111",
            "from": "79111111@c.us", "fromMe": false, "participant": "79111111@c.us", "to": "79111111@c.us",
            "timestamp": 1710481111.853,
            "reaction": { "text": "🙏", "messageId": "true_79111111@c.us_22222222222222222222222222222222" }
        }));
        assert_eq!(reaction.sent_at(), Some(1710481111));
        assert_eq!(reaction.author(), Address::Number("+79111111".parse().unwrap()));
        assert_eq!(reaction.body(), Some(Body::Reaction { to: MessageId("2".repeat(32)), emoji: "🙏".into() }));
    }

    #[test]
    fn quoting_a_forwarded_message_is_not_forwarding() {
        let quoted = json!({ "extendedTextMessage": { "contextInfo": { "isForwarded": true } } });
        let message = json!({ "extendedTextMessage": { "contextInfo": { "quotedMessage": quoted } } });
        assert!(!payload(json!({ "id": "x", "fromMe": true, "_data": { "message": message } })).is_forwarded());
    }
}
