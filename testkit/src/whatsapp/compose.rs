//! Turns a post into the stanza that WhatsApp would deliver.

use super::{
    Attachment, AttachmentKind, Matter, OWNER, Post, Route, lid_of,
    server::{DEVICE, Server},
    stanza::{SERVER, jid, leaf},
};
use whatsapp_rust::{
    NodeBuilder,
    buffa::Message as _,
    download::MediaType,
    prelude::{MessageBuilderExt, MessageExt, MessageField, wa},
    proto_helpers::build_reaction_message,
    wacore::{messages::wrap_device_sent, upload::encrypt_media},
    wacore_binary::Node,
};

const META_AI: &str = "13135550002";

/// Whose phone encrypts it, and the addresses on the stanza.
fn envelope(route: &Route) -> (String, Vec<(&'static str, String)>) {
    let (number, lid) = (|user: &str| format!("{user}@{SERVER}"), |user: &str| format!("{}@lid", lid_of(user)));
    let own = |recipient| (OWNER.into(), vec![("from", number(OWNER)), ("recipient", recipient)]);
    match route {
        Route::Own => own(number(OWNER)),
        Route::OwnByLid => (OWNER.into(), vec![("from", lid(OWNER)), ("recipient", lid(OWNER))]),
        Route::To(friend) => own(number(friend)),
        Route::ToBot => own("867051314767696@bot".into()),
        Route::Sync => (OWNER.into(), vec![("from", number(OWNER))]),
        Route::Echo => {
            ("echo".into(), vec![("from", number(&format!("{OWNER}:{DEVICE}"))), ("recipient", number(OWNER))])
        }
        Route::From(user) => (user.clone(), vec![("from", number(user)), ("sender_lid", lid(user))]),
        Route::FromLid(user) => (user.clone(), vec![("from", lid(user)), ("sender_pn", number(user))]),
        Route::FromBot => (META_AI.into(), vec![("from", number(META_AI))]),
        Route::Group(group, user) => {
            let from = format!("{group}@g.us");
            (user.clone(), vec![("from", from), ("participant", lid(user)), ("participant_pn", number(user))])
        }
        Route::Status(user) => (user.clone(), vec![("from", "status@broadcast".into()), ("participant", number(user))]),
        Route::Newsletter => ("newsletter".into(), vec![("from", "120363000000000001@newsletter".into())]),
    }
}

pub fn author(post: &Post) -> String {
    envelope(&post.route).0
}

impl Server {
    /// The author must have a session with ccr.
    pub fn compose(&mut self, post: &Post) -> Node {
        let (author, addresses) = envelope(&post.route);
        let address = |name| addresses.iter().find(|(key, _)| *key == name).map(|(_, address)| address.clone());
        let message = self.message(post);
        let author = self.person(&author);
        let mut stanza = NodeBuilder::new("message").attr("id", post.id.as_str()).attr("type", "text");
        let content = match (&post.route, address("recipient")) {
            (Route::Newsletter, _) => vec![leaf("plaintext", message.encode_to_vec())],
            (Route::Group(..) | Route::Status(_), _) => author.encrypt_for_group(&address("from").unwrap(), &message),
            (_, Some(recipient)) => vec![author.encrypt(&wrap_device_sent(message, recipient))],
            (_, None) => vec![author.encrypt(&message)],
        };
        for (name, address) in &addresses {
            stanza = stanza.attr(name, jid(address));
        }
        if let Some(time) = post.time {
            stanza = stanza.attr("t", time.to_string());
        }
        match post.route {
            Route::Sync => stanza.attr("category", "peer"),
            Route::Group(..) => stanza.attr("addressing_mode", "lid"),
            _ => stanza,
        }
        .children(content)
        .build()
    }

    fn message(&mut self, post: &Post) -> wa::Message {
        let context = wa::ContextInfo {
            is_forwarded: Some(post.forwarded),
            stanza_id: post.quotes.clone(),
            ..Default::default()
        };
        match &post.matter {
            Matter::Text(text) if post.forwarded || post.quotes.is_some() => {
                wa::Message::text_with_context(text, context)
            }
            Matter::Text(text) => wa::Message::text(text),
            Matter::Reaction { to, emoji } => {
                build_reaction_message(wa::MessageKey { id: Some(to.clone()), ..Default::default() }, emoji, 0)
            }
            Matter::Attachment(attachment) => {
                let mut message = self.attach(&post.id, attachment);
                message.set_context_info(context);
                message
            }
        }
    }

    fn attach(&mut self, id: &str, Attachment { kind, bytes, declared, caption }: &Attachment) -> wa::Message {
        let path = format!("/v/{id}.enc");
        // The three kinds have the same fields and no common type.
        macro_rules! message {
            ($field:ident, $kind:ident, $media:ident, $($name:ident: $value:expr),*) => {{
                let file = encrypt_media(bytes, MediaType::$media).unwrap();
                self.files.insert(path.clone(), file.data_to_upload);
                let $field = MessageField::some(wa::message::$kind {
                    direct_path: Some(path),
                    media_key: Some(file.media_key.into()),
                    file_sha256: Some(file.file_sha256.into()),
                    file_enc_sha256: Some(file.file_enc_sha256.into()),
                    file_length: Some(*declared),
                    mimetype: Some(kind.mime().into()),
                    $($name: Some($value),)*
                    ..Default::default()
                });
                wa::Message { $field, ..Default::default() }
            }};
        }
        match kind {
            AttachmentKind::Image => message!(image_message, ImageMessage, Image, caption: caption.clone()),
            AttachmentKind::Voice => message!(audio_message, AudioMessage, Audio, ptt: true),
            AttachmentKind::File(name) => {
                message!(document_message, DocumentMessage, Document, caption: caption.clone(), file_name: name.clone())
            }
        }
    }
}
