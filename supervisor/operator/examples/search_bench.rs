//! Measures code search on a scratch copy of a repository: see docs/operator.md.
//!
//! `search_bench ROOT QUESTIONS [BASE_URL MODEL]`. Each line of QUESTIONS is a question, a tab, and the end of the path
//! of the file that answers it. The first question's file is edited and put back.

use anyhow::{Context, Result, bail};
use ccr_config::OperatorSettings;
use ccr_operator::search;
use nix::time::{ClockId, clock_gettime};
use std::path::Path;
use std::time::{Duration, Instant};

const ROUNDS: usize = 5;

/// The result, then the wall time and this process's CPU time.
async fn timed<T>(job: impl Future<Output = Result<T>>) -> Result<(T, [Duration; 2])> {
    let cpu = || clock_gettime(ClockId::CLOCK_PROCESS_CPUTIME_ID).map(Duration::from);
    let (wall_before, cpu_before) = (Instant::now(), cpu()?);
    let result = job.await?;
    Ok((result, [wall_before.elapsed(), cpu()? - cpu_before]))
}

fn report(what: &str, times: &[[Duration; 2]]) {
    for (column, clock) in ["wall", "CPU"].into_iter().enumerate() {
        let mut times: Vec<_> = times.iter().map(|time| time[column]).collect();
        times.sort();
        println!("{what}, {clock}: median {:.1?}, slowest {:.1?}", times[times.len() / 2], times[times.len() - 1]);
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let [root, questions, model @ ..] = &args[..] else { bail!("usage: search_bench ROOT QUESTIONS [BASE_URL MODEL]") };
    let settings = OperatorSettings {
        base_url: model.first().cloned(),
        embeddings_model: model.get(1).cloned(),
        ..Default::default()
    };
    let questions = std::fs::read_to_string(questions)?;
    let questions: Vec<_> = questions.lines().filter_map(|line| line.split_once('\t')).collect();
    let scratch = tempfile::tempdir()?;
    let (root, db) = (Path::new(root), scratch.path().join("index.db"));

    let (indexed, time) = timed(search::index(root, &db, &settings, |_| ())).await?;
    println!("{indexed:?}, {} MB", db.metadata()?.len() / 1_000_000);
    report("first index", &[time]);

    let first = questions.first().context("no questions")?.1;
    let edited = ignore::Walk::new(root).flatten().find(|file| file.path().ends_with(first)).context("no such file")?;
    let original = std::fs::read_to_string(edited.path())?;
    let mut times = Vec::new();
    for round in 0..ROUNDS {
        std::fs::write(edited.path(), format!("// edit {round}\n{original}"))?;
        let reindexed = timed(search::index(root, &db, &settings, |_| ())).await;
        std::fs::write(edited.path(), &original)?;
        times.push(reindexed?.1);
    }
    search::index(root, &db, &settings, |_| ()).await?;
    report("index after one edit", &times);

    let (mut times, mut ranks) = (Vec::new(), Vec::new());
    for (question, answer) in &questions {
        let mut rank = None;
        for _ in 0..ROUNDS {
            let (found, time) = timed(search::find(root, &db, &settings, question, 10)).await?;
            if let Some(caveat) = found.caveat {
                bail!(caveat);
            }
            rank = found.hits.iter().position(|hit| Path::new(&hit.path).ends_with(answer)).map(|place| place + 1);
            times.push(time);
        }
        println!("{:>2} {question}", rank.map_or("-".into(), |rank| rank.to_string()));
        ranks.extend(rank);
    }
    report("query", &times);
    for top in [1, 5, 10] {
        println!("recall at {top}: {}/{}", ranks.iter().filter(|rank| **rank <= top).count(), questions.len());
    }
    Ok(())
}
