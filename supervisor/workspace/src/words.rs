//! Counts, sizes and names, short enough for a phone.

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn size(bytes: u64) -> String {
    let units = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    match units.into_iter().map(|(scale, unit)| (bytes as f64 / scale, unit)).find(|(number, _)| *number >= 0.9995) {
        Some((number, unit)) if number < 9.95 => format!("{number:.1} {unit}"),
        Some((number, unit)) => format!("{number:.0} {unit}"),
        None => count(bytes as usize, "byte"),
    }
}

/// Text that an agent may have written, on one short line.
pub fn short(text: &str) -> String {
    const MAX: usize = 72;
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let line = words.collect::<Vec<_>>().join(" ");
    if line.chars().count() > MAX { line.chars().take(MAX - 1).chain(['…']).collect() } else { line }
}
