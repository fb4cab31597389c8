//! Attachments: what a message says about one, and fetching it.

use super::Link;
use crate::{ChannelError, Locator, Media, MediaKind};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use whatsapp_rust::{
    download::{DownloadParams, DownloadUtils, Downloadable, MediaRoute, MediaType},
    prelude::wa,
    wacore::net::HttpRequest,
};

/// The most that padding and the MAC add to a file.
const ENCRYPTION_BYTES: u64 = 26;

#[derive(Serialize, Deserialize)]
struct Source {
    path: String,
    key: String,
    encrypted_hash: String,
}

pub(super) fn describe(message: &wa::Message) -> Option<(Media, Option<&wa::ContextInfo>)> {
    let (file, kind, mime, name, context): (&dyn Downloadable, _, _, _, _) =
        if let Some(image) = message.image_message.as_option() {
            (image, MediaKind::Image, &image.mimetype, &None, &image.context_info)
        } else if let Some(audio) = message.audio_message.as_option() {
            (audio, MediaKind::Voice, &audio.mimetype, &None, &audio.context_info)
        } else {
            let document = message.document_message.as_option()?;
            (document, MediaKind::File, &document.mimetype, &document.file_name, &document.context_info)
        };
    let source = Source {
        path: file.direct_path()?.to_owned(),
        key: BASE64_STANDARD.encode(file.media_key()?),
        encrypted_hash: BASE64_STANDARD.encode(file.file_enc_sha256()?),
    };
    let media = Media {
        kind,
        mime: mime.clone().unwrap_or_else(|| "application/octet-stream".to_owned()),
        file_name: name.clone(),
        bytes: file.file_length(),
        locator: Locator(serde_json::to_string(&source).ok()?),
    };
    Some((media, context.as_option()))
}

impl Link {
    pub async fn download(self: Arc<Self>, media: Media, max_bytes: u64) -> Result<Vec<u8>, ChannelError> {
        let too_large = ChannelError::TooLarge { max_bytes };
        if media.bytes.is_some_and(|bytes| bytes > max_bytes) {
            return Err(too_large);
        }
        // The sender chose the path, and it is put straight after WhatsApp's host name.
        let source = serde_json::from_str(&media.locator.0).ok().filter(|source: &Source| source.path.starts_with('/'));
        let source = source.ok_or_else(|| ChannelError::failed("the file has no address on WhatsApp"))?;
        let key = BASE64_STANDARD.decode(source.key).map_err(ChannelError::failed)?;
        let hash = BASE64_STANDARD.decode(source.encrypted_hash).map_err(ChannelError::failed)?;
        let kind = match media.kind {
            MediaKind::Image => MediaType::Image,
            MediaKind::Voice => MediaType::Audio,
            MediaKind::File => MediaType::Document,
        };
        let route = MediaRoute::from(&self.client()?.refresh_media_conn(false).await.map_err(ChannelError::failed)?);
        let file = DownloadParams::encrypted(source.path, &key, &[], &hash, 0, kind);
        let mut failure = ChannelError::failed("WhatsApp named no server for files");
        for request in DownloadUtils::prepare_download_requests(&file, &route).map_err(ChannelError::failed)? {
            let limit = max_bytes.saturating_add(ENCRYPTION_BYTES);
            failure = match self.server.fetch(HttpRequest::get(request.url), limit).await {
                Ok(response) if response.status_code == 200 => {
                    let bytes = DownloadUtils::verify_and_decrypt(&response.body, &key, kind);
                    let bytes = bytes.map_err(ChannelError::failed)?;
                    return if bytes.len() as u64 > max_bytes { Err(too_large) } else { Ok(bytes) };
                }
                Ok(response) => ChannelError::Failed(format!("WhatsApp answered {}", response.status_code)),
                Err(ChannelError::TooLarge { .. }) => return Err(too_large),
                Err(error) => error,
            };
        }
        Err(failure)
    }
}
