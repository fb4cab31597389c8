//! The settings in force, for the dashboard.

use super::{list, span, word};
use crate::Mask;
use ccr_config::Settings;

/// Names each key that is shown, so that a new secret cannot slip in.
pub fn settings(settings: &Settings, mask: &Mask) -> Vec<(String, String)> {
    let Settings { agent, restart, whatsapp, .. } = settings;
    let set = |present: bool| if present { "set" } else { "not set" }.to_owned();
    let values = [
        ("agent.kind", word(agent.kind)),
        ("agent.command", agent.command.join(" ")),
        ("agent.dir", list(agent.dir.iter().map(|dir| dir.display()))),
        ("agent.sandbox", agent.sandbox.to_string()),
        ("agents", list(settings.agents.keys())),
        ("restart.backoff", list(restart.backoff.iter().copied().map(span))),
        ("restart.stable_after", span(restart.stable_after)),
        ("restart.memory_cap", list(restart.memory_cap.map(|bytes| format!("{} MB", bytes >> 20)))),
        ("whatsapp.transport", word(whatsapp.transport)),
        ("whatsapp.owners", list(&whatsapp.owners)),
        ("whatsapp.spare_number", whatsapp.spare_number.to_string()),
        ("whatsapp.notifications", whatsapp.notifications.to_string()),
        ("approvals.timeout", span(settings.approvals.timeout)),
        ("alerts.desktop", settings.alerts.desktop.to_string()),
        ("alerts.ntfy", set(settings.alerts.ntfy.is_some())),
        ("operator.model", list(&settings.operator.model)),
        ("transcription", set(settings.transcription.is_some())),
        ("web.public_url", list(&settings.web.public_url)),
        ("audit.retention", span(settings.audit.retention)),
    ];
    values.into_iter().map(|(key, value)| (key.to_owned(), mask.command(&value))).collect()
}
