//! Draws a pairing code for a phone's camera.

use qrcode::{EcLevel, QrCode, render::unicode::Dense1x2};

/// For a terminal. It brings its own black and white, which no theme changes.
pub fn qr(payload: &str) -> String {
    plain(payload).lines().map(|row| format!("\x1b[38;5;231;48;5;16m{row}\x1b[0m\n")).collect()
}

/// Its blocks are the light modules, as a dark background needs.
pub fn plain(payload: &str) -> String {
    match QrCode::with_error_correction_level(payload, EcLevel::L) {
        Ok(code) => code.render().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build() + "\n",
        Err(error) => format!("The QR code cannot be drawn ({error}). Use `ccrctl login --phone NUMBER`.\n"),
    }
}
