//! The server's one port: WebSocket with Noise for stanzas, and plain HTTP for files and the version.

use super::{phone::lock, server::Server, signal::key_pair, stanza::big_endian};
use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::{StatusCode, Uri},
    routing::get,
};
use futures_util::{SinkExt, StreamExt};
use std::{
    io,
    net::SocketAddr,
    sync::{Arc, Mutex},
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::mpsc,
};
use tokio_websockets::{Message, ServerBuilder, WebSocketStream};
use whatsapp_rust::{
    anyhow::{Context, Result},
    buffa::Message as _,
    prelude::{MessageField, wa},
    wacore::{
        framing::encode_frame,
        handshake::{NoiseCipher, NoiseHandshake},
    },
    wacore_binary::{consts, marshal, util::unpack},
};

type Shared = Arc<Mutex<Server>>;

pub async fn serve(listener: TcpListener, server: Shared) {
    let address = listener.local_addr().unwrap();
    lock(&server).media_host = address.to_string();
    let (web, requests) = mpsc::unbounded_channel();
    let routes = Router::new()
        .route("/sw.js", get(async || r#"{"client_revision":1000000001}"#))
        .route("/{*path}", get(download).post(upload))
        .layer(DefaultBodyLimit::disable());
    tokio::spawn(axum::serve(Requests(requests, address), routes.with_state(server.clone())).into_future());
    while let Ok((stream, _)) = listener.accept().await {
        let (web, server) = (web.clone(), server.clone());
        tokio::spawn(async move {
            let mut start = [0; 8];
            stream.set_nodelay(true)?;
            stream.peek(&mut start).await?;
            if &start == b"GET /ws/" { converse(stream, &server).await } else { Ok(web.send(stream)?) }
        });
    }
}

struct Requests(mpsc::UnboundedReceiver<TcpStream>, SocketAddr);

impl axum::serve::Listener for Requests {
    type Io = TcpStream;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (TcpStream, SocketAddr) {
        let Some(stream) = self.0.recv().await else { return std::future::pending().await };
        (stream, self.1)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok(self.1)
    }
}

async fn download(State(server): State<Shared>, uri: Uri) -> Result<Vec<u8>, StatusCode> {
    lock(&server).files.get(uri.path()).cloned().ok_or(StatusCode::NOT_FOUND)
}

async fn upload(State(server): State<Shared>, uri: Uri, body: Bytes) -> Json<serde_json::Value> {
    lock(&server).files.insert(uri.path().into(), body.into());
    Json(serde_json::json!({ "url": uri.path(), "direct_path": uri.path() }))
}

async fn converse(stream: TcpStream, server: &Shared) -> Result<()> {
    if !lock(server).admit() {
        return Ok(());
    }
    let mut frames = Frames { socket: ServerBuilder::new().accept(stream).await?.1, buffer: Vec::new() };
    let (client_key, payload, (opener, sealer)) = handshake(&mut frames).await?;
    let (outgoing, mut queued) = mpsc::unbounded_channel();
    let line = lock(server).connected(outgoing, client_key, payload.username.is_some());
    let (mut read, mut written) = (0, 0);
    let outcome = async {
        loop {
            tokio::select! {
                biased;
                stanza = queued.recv() => {
                    let Some(stanza) = stanza else { return Ok(()) };
                    frames.write(&sealer.encrypt_with_counter(written, &marshal::marshal(&stanza)?)?).await?;
                    written += 1;
                }
                frame = frames.read() => {
                    let mut frame = frame?;
                    opener.decrypt_in_place_with_counter(read, &mut frame)?;
                    read += 1;
                    lock(server).handle(line, &marshal::unmarshal_ref(&unpack(&frame)?)?.to_owned());
                }
            }
        }
    }
    .await;
    lock(server).hang_up(line);
    // Closing with input unread would reset the socket, and could take the last stanza with it.
    frames.socket.close().await?;
    outcome
}

struct Frames {
    socket: WebSocketStream<TcpStream>,
    buffer: Vec<u8>,
}

impl Frames {
    async fn fill(&mut self) -> Result<()> {
        let message = self.socket.next().await.context("closed")??;
        if message.is_binary() {
            self.buffer.extend_from_slice(message.as_payload());
        }
        Ok(())
    }

    async fn read(&mut self) -> Result<Vec<u8>> {
        loop {
            match self.buffer.get(..3).map(|length| 3 + big_endian(length) as usize) {
                Some(end) if end <= self.buffer.len() => return Ok(self.buffer.drain(..end).skip(3).collect()),
                _ => self.fill().await?,
            }
        }
    }

    async fn write(&mut self, frame: &[u8]) -> Result<()> {
        Ok(self.socket.send(Message::binary(encode_frame(frame, None)?)).await?)
    }
}

/// The responder's side of Noise XX. Returns the client's static key, its login and the two ciphers.
async fn handshake(frames: &mut Frames) -> Result<(Vec<u8>, wa::ClientPayload, (NoiseCipher, NoiseCipher))> {
    frames.fill().await?;
    frames.buffer = frames.buffer.strip_prefix(&consts::WA_CONN_HEADER).context("no header")?.to_vec();
    let hello = wa::HandshakeMessage::decode_from_slice(&frames.read().await?)?.client_hello;
    let theirs = hello.into_option().and_then(|hello| hello.ephemeral).context("no hello")?;
    let (lasting, ephemeral) = (key_pair(), key_pair());
    let mut noise = NoiseHandshake::new(consts::NOISE_PATTERN_XX, &consts::WA_CONN_HEADER)?;
    noise.authenticate(&theirs);
    noise.authenticate(ephemeral.public_key.public_key_bytes());
    noise.mix_shared_secret(ephemeral.private_key.serialize(), &theirs)?;
    let sealed_key = noise.encrypt(lasting.public_key.public_key_bytes())?;
    noise.mix_shared_secret(lasting.private_key.serialize(), &theirs)?;
    let chain = wa::CertChain {
        intermediate: certificate(1, &[1; 32]),
        leaf: certificate(2, lasting.public_key.public_key_bytes()),
    };
    let server_hello = MessageField::some(wa::handshake_message::ServerHello {
        ephemeral: Some(ephemeral.public_key.public_key_bytes().to_vec()),
        r#static: Some(sealed_key),
        payload: Some(noise.encrypt(&chain.encode_to_vec())?),
        ..Default::default()
    });
    frames.write(&wa::HandshakeMessage { server_hello, ..Default::default() }.encode_to_vec()).await?;
    let finish = wa::HandshakeMessage::decode_from_slice(&frames.read().await?)?.client_finish;
    let finish = finish.into_option().context("no finish")?;
    let client_key = noise.decrypt(&finish.r#static.context("no key")?)?;
    noise.mix_shared_secret(ephemeral.private_key.serialize(), &client_key)?;
    let payload = wa::ClientPayload::decode_from_slice(&noise.decrypt(&finish.payload.context("no login")?)?)?;
    Ok((client_key, payload, noise.finish()?))
}

/// It has no dates, so the client never caches it to try the shorter IK handshake.
fn certificate(serial: u32, key: &[u8]) -> MessageField<wa::cert_chain::NoiseCertificate> {
    let details = wa::cert_chain::noise_certificate::Details {
        serial: Some(serial),
        issuer_serial: Some(serial - 1),
        key: Some(key.to_vec()),
        ..Default::default()
    };
    MessageField::some(wa::cert_chain::NoiseCertificate {
        signature: Some(vec![0; 64]),
        details: Some(details.encode_to_vec()),
    })
}
