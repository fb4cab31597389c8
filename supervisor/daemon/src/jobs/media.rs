//! Brings a file from WhatsApp to where its session can read it, or turns a voice note into text.

use crate::{
    daemon::{Daemon, blocking},
    site::{self, Area},
};
use anyhow::{Context, Result, anyhow, ensure};
use ccr_channel::{ChannelError, Connection, Media, MediaKind};
use ccr_config::TranscriptionSettings;
use ccr_core::{
    TaskId,
    agent::Attachment,
    supervisor::{MAX_MEDIA, Outcome},
};
use reqwest::multipart::{Form, Part};
use std::{io::Write, sync::Arc, time::Duration};
use tokio::time::timeout;

const PATIENCE: Duration = Duration::from_mins(3);
const LONGEST_NAME: usize = 60;
const LONGEST_TRANSCRIPT: u64 = ccr_core::MAX_TEXT as u64;

pub async fn fetch(
    daemon: Arc<Daemon>,
    connection: Option<Arc<Connection>>,
    key: String,
    task: TaskId,
    media: Media,
) -> Result<Outcome> {
    let settings = daemon.settings();
    let listener = match media.kind {
        MediaKind::Voice => {
            Some(settings.transcription.as_ref().context("Voice notes need [transcription] in ccr.toml.")?)
        }
        MediaKind::Image | MediaKind::File => None,
    };
    let connection = connection.ok_or(ChannelError::NotConnected)?;
    let download = timeout(PATIENCE, connection.download(&media, MAX_MEDIA)).await;
    let bytes = download
        .map_err(|_| anyhow!("it took too long"))
        .and_then(|done| Ok(done?))
        .context("I could not download it")?;
    let name = format!("{}-{}", task.0, file_name(&media));
    if let Some(listener) = listener {
        return transcribe(listener, bytes, name).await.map(Outcome::Transcribed).context("I could not transcribe it");
    }
    blocking(move || {
        let path = Area::Sessions.make(&daemon.paths, &key)?.join(&name);
        let (data, place) = (site::data(&daemon.paths)?, Area::Sessions.of(&key).join(&name));
        // Whatever a session has put there, such as a link or a pipe, is not written through.
        let _ = data.remove_file(&place);
        let file = data.open_with(&place, cap_std::fs::OpenOptions::new().write(true).create_new(true));
        file.and_then(|mut file| file.write_all(&bytes)).context("I could not save it")?;
        Ok(Outcome::Attached(Attachment { path, mime: media.mime }))
    })
    .await
}

/// The sender chooses both the name and the type, so only plain characters of them are kept.
fn file_name(media: &Media) -> String {
    let subtype = media.mime.split(['/', ';']).nth(1).unwrap_or("bin");
    let name = media.file_name.clone().unwrap_or_else(|| format!("attachment.{subtype}"));
    let plain = |c: char| if c.is_alphanumeric() || c == '.' || c == '-' { c } else { '_' };
    name.chars().skip(name.chars().count().saturating_sub(LONGEST_NAME)).map(plain).collect()
}

async fn transcribe(settings: &TranscriptionSettings, audio: Vec<u8>, name: String) -> Result<String> {
    #[derive(serde::Deserialize)]
    struct Transcript {
        text: String,
    }
    let form = Form::new().text("model", settings.model.clone()).part("file", Part::bytes(audio).file_name(name));
    let url = format!("{}/audio/transcriptions", settings.base_url.trim_end_matches('/'));
    let mut request = ccr_channel::http_client().post(url).multipart(form).timeout(PATIENCE);
    if let Some(key) = &settings.api_key {
        request = request.bearer_auth(key.expose());
    }
    let response = request.send().await.and_then(reqwest::Response::error_for_status).map_err(ccr_channel::failure)?;
    let Transcript { text } = serde_json::from_slice(&ccr_channel::read_body(response, LONGEST_TRANSCRIPT).await?)?;
    ensure!(!text.trim().is_empty(), "no words were heard");
    Ok(text.trim().to_owned())
}
