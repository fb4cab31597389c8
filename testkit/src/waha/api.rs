//! The part of WAHA's HTTP API that ccr uses.

use super::{
    API_KEY, Engine, SESSION, Shared,
    payload::{lid, number},
    service::{Service, web_client_id},
};
use crate::whatsapp::{
    Fault, OWNER, Place, Post, Received, Route, Shown,
    phone::{lock, number_of},
};
use axum::{
    Json, Router,
    body::Bytes,
    extract::{Path, Query, State},
    http::{HeaderMap, Method, StatusCode},
    response::{IntoResponse, Response},
    routing::any,
};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use std::{collections::HashMap, time::Instant};

pub const QR: &str = "2@loopback,noise,identity,secret";
pub const CODE: &str = "ABCD-EFGH";

type Parameters = HashMap<String, String>;
type Answer = Result<Value, StatusCode>;

pub fn routes(service: Shared) -> Router {
    Router::new().route("/api/{*path}", any(handle)).with_state(service)
}

async fn handle(
    State(service): State<Shared>,
    method: Method,
    Path(path): Path<String>,
    Query(query): Query<Parameters>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let path: Vec<&str> = path.split('/').collect();
    let response = {
        let mut service = lock(&service);
        match &path[..] {
            _ if service.faults.contains(&Fault::BlackHole) => None,
            _ if service.faults.contains(&Fault::Outage) => Some(StatusCode::BAD_GATEWAY.into_response()),
            _ if headers.get("X-Api-Key").is_none_or(|key| key != API_KEY) => {
                Some(StatusCode::UNAUTHORIZED.into_response())
            }
            ["files", id] => Some(service.files.get(*id).cloned().ok_or(StatusCode::NOT_FOUND).into_response()),
            path => {
                let answer =
                    service.answer(method.as_str(), path, &query, &serde_json::from_slice(&body).unwrap_or_default());
                let sends = method == Method::PUT || path[0].starts_with("send");
                (!(sends && service.faults.contains(&Fault::WithholdAcks))).then(|| answer.map(Json).into_response())
            }
        }
    };
    match response {
        Some(response) => response,
        None => std::future::pending().await,
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("expected text, found {value}")).into()
}

fn part(long: &str, index: usize) -> String {
    long.split('_').nth(index).unwrap_or_default().into()
}

fn page(items: impl Iterator<Item = Value>, query: &Parameters) -> Value {
    items.skip(query["offset"].parse().unwrap()).take(query["limit"].parse().unwrap()).collect()
}

impl Service {
    fn answer(&mut self, method: &str, path: &[&str], query: &Parameters, body: &Value) -> Answer {
        match (method, path, self.status) {
            ("POST", ["sessions"], None) if body["name"] == SESSION && body["start"] == true => self.start(),
            (_, _, None) => return Err(StatusCode::NOT_FOUND),
            ("GET", ["sessions", SESSION], Some(status)) => {
                self.record.note(|seen| seen.probes += 1);
                // WEBJS gave no LID before 2026.7.
                let me = json!({ "id": number(OWNER), "lid": (self.engine != Engine::Webjs).then(|| lid(OWNER)) });
                let engine = json!({ "engine": self.engine.name() });
                return Ok(json!({ "status": status, "me": self.paired.then_some(me), "engine": engine }));
            }
            ("POST", ["sessions", SESSION, "start" | "restart"], _) => self.start(),
            ("POST", ["sessions", SESSION, "logout"], _) => self.inject(Fault::Logout),
            ("GET", [SESSION, "auth", "qr"], Some("SCAN_QR_CODE")) if query["format"] == "raw" => {
                return Ok(json!({ "value": QR }));
            }
            ("POST", [SESSION, "auth", "request-code"], Some("SCAN_QR_CODE")) if body["phoneNumber"] == OWNER => {
                return Ok(json!({ "code": CODE }));
            }
            ("GET", [SESSION, rest @ ..], Some("WORKING")) => return self.look_up(rest, query),
            ("POST" | "PUT", _, Some("WORKING")) if !self.faults.contains(&Fault::RefuseSends) => {
                return self.send(path, body);
            }
            _ => return Err(StatusCode::UNPROCESSABLE_ENTITY),
        }
        Ok(json!({}))
    }

    fn look_up(&self, path: &[&str], query: &Parameters) -> Answer {
        let chat_of = |message: &Value| part(&text(&message["id"]), 1);
        match path {
            ["lids", lid] => Ok(json!({ "lid": lid, "pn": number(number_of(lid.trim_end_matches("@lid"))) })),
            _ if self.faults.contains(&Fault::NoHistory) => Err(StatusCode::BAD_REQUEST),
            ["chats"] => {
                let latest: HashMap<_, _> = self.history.iter().map(|one| (chat_of(one), &one["timestamp"])).collect();
                let chats = latest.into_iter().map(|(chat, time)| {
                    let (user, server) = chat.split_once('@').unwrap();
                    json!({ "id": { "user": user, "server": server }, "timestamp": time })
                });
                Ok(page(chats, query))
            }
            ["chats", "all", "messages"] if self.engine == Engine::Webjs => Err(StatusCode::INTERNAL_SERVER_ERROR),
            ["chats", chat, "messages"] => {
                let since = query["filter.timestamp.gte"].parse().ok();
                let wanted =
                    |one: &&Value| (*chat == "all" || chat_of(one) == *chat) && one["timestamp"].as_i64() >= since;
                Ok(page(self.history.iter().rev().filter(wanted).cloned(), query))
            }
            ["chats", _, "messages", id] => {
                let mut message =
                    self.history.iter().find(|one| one["id"] == *id).ok_or(StatusCode::NOT_FOUND)?.clone();
                message["media"] = json!({ "url": format!("http://waha.invalid/api/files/{id}") });
                Ok(message)
            }
            _ => Err(StatusCode::NOT_FOUND),
        }
    }

    fn send(&mut self, path: &[&str], body: &Value) -> Answer {
        let chosen = body["id"].as_str().filter(|_| self.engine != Engine::Webjs);
        let id = chosen.map_or_else(web_client_id, str::to_owned);
        let (chat, shown, echo) = match path {
            ["sendText"] => {
                let said = text(&body["text"]);
                (text(&body["chatId"]), Shown::Text(said.clone()), Some(Post::text(&said)))
            }
            ["sendFile"] => {
                let (file_name, caption) = (text(&body["file"]["filename"]), text(&body["caption"]));
                let bytes = BASE64_STANDARD.decode(text(&body["file"]["data"])).unwrap();
                let echo = Post::file(&file_name, &bytes, &caption);
                let shown = Shown::Document { file_name, caption, text: String::from_utf8(bytes).unwrap() };
                (text(&body["chatId"]), shown, Some(echo))
            }
            ["reaction"] => {
                let (long, emoji) = (text(&body["messageId"]), text(&body["reaction"]));
                let echo = Post::reaction(&part(&long, 2), &emoji);
                (part(&long, 1), Shown::Reaction { to: part(&long, 2), emoji }, Some(echo))
            }
            [SESSION, "chats", chat, "messages", long] => {
                if self.engine == Engine::Webjs && !self.history.iter().any(|one| one["id"] == *long) {
                    return Err(StatusCode::INTERNAL_SERVER_ERROR);
                }
                (chat.to_string(), Shown::Edit { of: part(long, 2), text: text(&body["text"]) }, None)
            }
            _ => return Err(StatusCode::NOT_FOUND),
        };
        let place = Place::of(&chat);
        let route = match &place {
            Place::Own => Route::Own,
            Place::Number(number) => Route::To(number.clone()),
            Place::Group(group) => Route::Group(group.clone(), OWNER.into()),
        };
        let long = echo.map(|echo| self.echo(&echo.with_id(&id).via(route)));
        self.record.note(|seen| seen.received.push(Received { id: id.clone(), place, shown, at: Instant::now() }));
        Ok(match self.engine {
            Engine::Gows => json!({ "id": long }),
            Engine::Noweb => json!({ "key": { "remoteJid": chat, "fromMe": true, "id": id } }),
            Engine::Webjs => json!({ "id": { "fromMe": true, "remote": chat, "id": id, "_serialized": long } }),
        })
    }
}
