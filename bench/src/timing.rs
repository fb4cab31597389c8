//! Times commands, and sums up the times.

use std::{
    process::{Command, Stdio},
    time::Instant,
};

/// In milliseconds.
#[derive(Clone, Default)]
pub struct Samples(pub Vec<f64>);

impl Samples {
    pub fn of(times: usize, mut work: impl FnMut()) -> Self {
        Self((0..times).map(|_| millis(&mut work)).collect())
    }

    pub fn quantile(&self, share: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[((sorted.len() as f64 * share).ceil() as usize).max(1) - 1]
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }
}

pub fn millis(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e3
}

/// Runs a command that must succeed, and reads all that it prints.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    let output = command.stdin(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// The median of each piece of work. They take turns in a shuffled order, since a heavy one cools the caches.
pub fn side_by_side(rounds: usize, work: &mut [&mut dyn FnMut()]) -> Vec<f64> {
    let (mut samples, mut order) = (vec![Samples::default(); work.len()], Vec::from_iter(0..work.len()));
    let mut dice = fastrand::Rng::with_seed(1);
    for _ in 0..rounds {
        dice.shuffle(&mut order);
        order.iter().for_each(|&index| samples[index].0.push(millis(&mut work[index])));
    }
    samples.iter().map(Samples::median).collect()
}

pub fn heading(title: &str, columns: &[&str]) {
    println!("\n## {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn row(name: &str, figures: impl IntoIterator<Item = f64>) {
    let shown = |figure: f64| match figure.is_nan() {
        true => String::new(),
        false => format!("{figure:.*}", [1.0, 100.0].iter().filter(|&&limit| figure < limit).count()),
    };
    println!("| {name} | {} |", figures.into_iter().map(shown).collect::<Vec<_>>().join(" | "));
}
