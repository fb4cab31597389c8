//! `login`: follows the pairing, then sets up the alerts.

use crate::{
    alerts,
    args::Routes,
    connection::Connection,
    console::Console,
    failure::{Failure, Outcome},
    qr,
};
use ccr_config::{Paths, Phone};
use ccr_core::{Pairing, Request, Update};

const WHERE: &str = "On the phone, open WhatsApp > Settings > Linked devices > Link a device";
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

pub fn run(phone: Option<Phone>, routes: Routes, paths: &Paths, console: &mut Console) -> Outcome {
    let wants_code = phone.is_some();
    let mut connection = Connection::watching(paths, console)?;
    connection.call(&Request::Login { phone }, console)?;
    let mut drawn = false;
    let number = loop {
        let Update::Pairing { pairing } = connection.next_update("Waiting for the phone", console)? else { continue };
        if console.json {
            console.data(&pairing)?;
        }
        match pairing {
            Pairing::Paired { number } => break number,
            Pairing::Failed { why } => return Err(Failure::Failed(why)),
            _ if console.json => {}
            Pairing::Qr { .. } if wants_code => {}
            Pairing::Qr { payload } => {
                // A camera must not find the code that has run out.
                if std::mem::replace(&mut drawn, true) && console.screen {
                    console.write(CLEAR_SCREEN)?;
                }
                console.write(&if console.screen { qr::qr(&payload) } else { qr::plain(&payload) })?;
                console.line(&format!("{WHERE}, and scan this."))?;
            }
            Pairing::Code { code } => {
                console.line(&format!("{WHERE} > Link with phone number instead, and enter: {code}"))?;
            }
        }
    };
    drop(connection);
    if !console.json {
        console.line(&format!("Linked as {number}. To try it, send /ccr status to yourself in WhatsApp."))?;
    }
    if alerts::can_choose(&routes, console) { alerts::set_up(routes, Some(&number), paths, console) } else { Ok(()) }
}
