//! Codex's `apply_patch`, run as a command.

use super::Call;
use crate::{Action, judge::weigh, shell::Shell};

pub fn judge(shell: &mut Shell, call: &Call) -> Option<String> {
    if !matches!(call.program, "apply_patch" | "applypatch") {
        return None;
    }
    let patch = call.args.first().map_or(call.stdin, String::as_str);
    if shell.scene.spend(patch.len()) && shell.vet_code(patch) {
        weigh(&Action::from_patch(patch), shell);
    }
    Some(call.unknown_output())
}
