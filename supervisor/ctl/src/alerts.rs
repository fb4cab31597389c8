//! Finds out what should ring, saves the answer and sends a test.

use crate::{
    args::Routes,
    commands,
    connection::Connection,
    console::Console,
    failure::{Failure, Outcome},
    settings_file::{self, Edit},
};
use ccr_config::{Paths, Phone, Settings};
use ccr_core::Request;

pub fn run(routes: Routes, paths: &Paths, console: &mut Console) -> Outcome {
    let status = Connection::open(paths)?.status(console)?;
    set_up(routes, status.link.number.as_ref(), paths, console)
}

/// Whether there are flags to follow or someone to ask.
pub fn can_choose(routes: &Routes, console: &Console) -> bool {
    *routes != Routes::default() || (console.interactive && !console.json)
}

pub fn set_up(mut routes: Routes, linked: Option<&Phone>, paths: &Paths, console: &mut Console) -> Outcome {
    let settings = Settings::load(paths).map_err(Failure::of)?;
    let asked = routes == Routes::default() && can_choose(&routes, console);
    if asked {
        routes = interview(&settings, linked, console)?;
    }
    if routes.ring.is_some() && routes.ring.as_ref() == linked {
        return Err(Failure::of(SAME_NUMBER));
    }
    let is_new_topic = routes.ntfy == Some(None);
    let ntfy = routes.ntfy.map(|url| url.map_or_else(random_topic, Ok)).transpose()?;
    let edits = [
        routes.spare_number.filter(|&spare| spare != settings.whatsapp.spare_number).map(Edit::SpareNumber),
        routes.ring.filter(|number| !settings.whatsapp.owners.contains(number)).map(Edit::AddOwner),
        ntfy.clone().map(Edit::Ntfy),
    ];
    if edits.iter().any(Option::is_some) {
        settings_file::edit(paths, edits.into_iter().flatten())?;
        console.remark(&format!("Saved in {}.", paths.settings().display()));
    }
    if let Some(url) = ntfy.filter(|_| is_new_topic) {
        console.remark(&format!("Subscribe to this in the ntfy app, and keep it to yourself: {url}"));
        if asked {
            console.ask("Then press Enter for a test.")?;
        }
    }
    let tested = Connection::open(paths)?.call(&Request::TestAlerts, console)?;
    commands::show(&tested, console)
}

const SAME_NUMBER: &str = "That is the linked number, and WhatsApp does not ring for a message to yourself.";

fn interview(settings: &Settings, linked: Option<&Phone>, console: &mut Console) -> Outcome<Routes> {
    let mut routes = Routes::default();
    console.remark("Message Yourself does not ring, so you could miss a question from the agent.");
    if let Some(linked) = linked {
        let question = format!("Is {linked} a spare number, used by ccr alone?");
        routes.spare_number = confirm(&question, settings.whatsapp.spare_number, console)?;
    }
    while routes.spare_number == Some(true) && routes.ring.is_none() {
        let answer = console.ask("Which number should ring? It can give commands too. (Enter for none)")?;
        match answer.filter(|answer| !answer.is_empty()).map(|answer| answer.parse::<Phone>()) {
            None => break,
            Some(Ok(number)) if Some(&number) == linked => console.remark(SAME_NUMBER),
            Some(Ok(number)) => routes.ring = Some(number),
            Some(Err(error)) => console.remark(&error.to_string()),
        }
    }
    if routes.ring.is_none() && !rings(settings, linked) {
        let offer = "Ring the ntfy app through a random topic on ntfy.sh? It never carries a command's text.";
        routes.ntfy = (confirm(offer, true, console)? == Some(true)).then_some(None);
    }
    Ok(routes)
}

/// Whether any route reaches a phone with a sound.
pub fn rings(settings: &Settings, linked: Option<&Phone>) -> bool {
    settings.alerts.ntfy.is_some() || settings.whatsapp.owners.iter().any(|owner| Some(owner) != linked)
}

/// `None` at the end of the input.
fn confirm(question: &str, default: bool, console: &mut Console) -> Outcome<Option<bool>> {
    let question = format!("{question} [{}]", if default { "Y/n" } else { "y/N" });
    while let Some(answer) = console.ask(&question)? {
        match answer.to_lowercase().as_str() {
            "" => return Ok(Some(default)),
            "y" | "yes" => return Ok(Some(true)),
            "n" | "no" => return Ok(Some(false)),
            _ => {}
        }
    }
    Ok(None)
}

/// A topic's name is its only password.
fn random_topic() -> Outcome<String> {
    let mut bytes = [0; 12];
    getrandom::fill(&mut bytes).map_err(Failure::of)?;
    Ok(format!("https://ntfy.sh/ccr-{}", hex::encode(bytes)))
}
