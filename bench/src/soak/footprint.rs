//! The memory, descriptors and disk that ccrd holds at one moment.

use crate::processes;
use std::{fmt, fs, path::Path};

pub const HEADINGS: [&str; 5] = ["Private MiB", "Descriptors", "Database MiB", "Pairing MiB", "Logs MiB"];
/// Growth that is only noise: the database includes its write-ahead log. Logs grow until they rotate,
/// which takes far longer than a soak.
const SLACK: [f64; 5] = [0.5, 2.0, 0.5, 0.5, f64::INFINITY];

pub struct Footprint([f64; 5]);

impl Footprint {
    pub fn of(pid: u64, state: &Path) -> Self {
        let size = |path: &Path| -> f64 {
            let files = path.read_dir().unwrap().flatten().filter_map(|file| file.metadata().ok());
            files.filter(fs::Metadata::is_file).map(|file| file.len()).sum::<u64>() as f64 / f64::from(1 << 20)
        };
        let (private, descriptors) = (processes::private(&processes::own(pid)), processes::descriptors(pid) as f64);
        Self([private, descriptors, size(state), size(&state.join("whatsapp")), size(&state.join("logs"))])
    }

    pub fn assert_flat_since(&self, earlier: &Self) {
        for (index, heading) in HEADINGS.iter().enumerate() {
            let (then, now) = (earlier.0[index], self.0[index]);
            assert!(now - then <= SLACK[index], "{heading} grew from {then:.1} to {now:.1}");
        }
    }
}

impl fmt::Display for Footprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [private, descriptors, database, pairing, logs] = self.0;
        write!(f, "{private:.1} | {descriptors} | {database:.1} | {pairing:.1} | {logs:.1}")
    }
}
