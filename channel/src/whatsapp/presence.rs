//! Keeps ccr from appearing online, which would silence the phone's notifications.
//!
//! The library announces itself whenever it knows the account's display name, and has no switch for that. So it is
//! kept from knowing the name. It also holds up a login without a name, for minutes, to fetch one. So it has a
//! stand-in from the login until the next answer from the server: after it looks, and before it would announce.

use crate::scope::Scope;
use futures_util::FutureExt;
use std::sync::Arc;
use whatsapp_rust::{Client, NodeBuilder, store::commands::DeviceCommand};

pub(super) fn lend_name(client: &Client, scope: &Arc<Scope>) {
    set_name(client, scope, "-");
}

pub(super) fn withdraw_name(client: &Client, scope: &Arc<Scope>) {
    if !client.push_name().is_empty() {
        set_name(client, scope, "");
    }
}

/// Takes effect before the library's next step, unless the device is locked just then.
fn set_name(client: &Client, scope: &Arc<Scope>, name: &'static str) {
    let device = client.persistence_manager();
    let mut change = async move { device.process_command(DeviceCommand::SetPushName(name.to_owned())).await }.boxed();
    if (&mut change).now_or_never().is_none() {
        scope.spawn(change);
    }
}

pub(super) fn declare_unavailable(client: Arc<Client>, scope: &Arc<Scope>) {
    scope.spawn(async move {
        // It fails only with the socket, which is reported anyway.
        let _ = client.send_node(NodeBuilder::new("presence").attr("type", "unavailable").build()).await;
    });
}
