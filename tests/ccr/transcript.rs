//! A chat with ccr from another number, which is printed at the end as that phone shows it.

use ccr_testkit::whatsapp::{AttachmentKind, Matter, Phone, Post, Received, Route, Shown, WhatsApp};
use std::{cell::RefCell, time::Instant};

pub struct Chat {
    pub phone: WhatsApp,
    number: &'static str,
    posts: RefCell<Vec<(Instant, Post)>>,
    notes: RefCell<Vec<(Instant, String)>>,
}

impl Chat {
    pub fn new(phone: WhatsApp, number: &'static str) -> Self {
        Self { phone, number, posts: RefCell::default(), notes: RefCell::default() }
    }

    pub fn post(&self, post: Post) -> String {
        self.posts.borrow_mut().push((Instant::now(), post.clone()));
        self.phone.post(post.via(Route::From(self.number.to_owned())))
    }

    pub fn say(&self, text: &str) -> String {
        self.post(Post::text(text))
    }

    pub fn reply(&self, to: &Received, text: &str) -> String {
        self.post(Post::text(text).quoting(&to.id))
    }

    /// Something that happens outside the chat.
    pub fn note(&self, what: &str) {
        self.notes.borrow_mut().push((Instant::now(), format!("({what})")));
    }

    fn transcript(&self) -> String {
        let received = self.phone.seen().received;
        let excerpt = |id: &str| {
            let text = received.iter().find(|it| it.id == id).and_then(Received::text).unwrap_or_default();
            text.lines().next().unwrap_or_default().to_owned()
        };
        // Reactions and edits change a message where it stands.
        let changes = |id: &str| -> String {
            let change = |it: &Received| match &it.shown {
                Shown::Reaction { to, emoji } if to == id => Some(format!("  {emoji}")),
                Shown::Edit { of, text } if of == id => Some(format!("\n  (edited) {text}")),
                _ => None,
            };
            received.iter().filter_map(change).collect()
        };
        let mut bubbles = self.notes.take();
        for (at, post) in self.posts.take() {
            let words = match &post.matter {
                Matter::Text(text) => text.clone(),
                Matter::Reaction { to, emoji } => format!("{emoji}  (on: {})", excerpt(to)),
                Matter::Attachment(it) if it.kind == AttachmentKind::Voice => "(voice note)".to_owned(),
                Matter::Attachment(it) => format!("({}) {}", it.kind.mime(), it.caption),
            };
            let quote = post.quotes.map(|id| format!("  (replying to: {})", excerpt(&id))).unwrap_or_default();
            bubbles.push((at, format!("You: {words}{quote}{}", changes(&post.id))));
        }
        for (index, message) in received.iter().enumerate() {
            let words = match &message.shown {
                _ if received[..index].iter().any(|earlier| earlier.id == message.id) => continue,
                Shown::Text(text) => text.clone(),
                Shown::Document { file_name, caption, .. } => format!("{caption}\n  (file: {file_name})"),
                Shown::Reaction { .. } | Shown::Edit { .. } => continue,
            };
            bubbles.push((message.at, words + &changes(&message.id)));
        }
        bubbles.sort();
        bubbles.into_iter().map(|(_, words)| words + "\n\n").collect()
    }
}

impl Drop for Chat {
    fn drop(&mut self) {
        println!("\n{}", self.transcript());
    }
}
