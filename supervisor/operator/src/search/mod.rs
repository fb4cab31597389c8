//! Code search: words through SQLite FTS5, merged with embeddings when a model is set.

mod chunk;
mod store;
mod vectors;
mod words;

use crate::model::{Endpoint, Patience};
use crate::{secrets::Mask, workspace::Workspace};
use anyhow::{Result, ensure};
use ccr_config::OperatorSettings;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use store::{ChunkId, Store, discard_if_damaged};

const FILES_A_BATCH: usize = 256;
const TEXTS_A_REQUEST: usize = 32;
/// A search embeds this many new chunks itself, which covers a day's edits. More is a job for [`index`].
const EMBEDDED_BY_A_SEARCH: usize = 128;
const MOST_HITS: usize = 1000;
const HITS_A_FILE: usize = 3;

/// Counts changed files, and then chunks to embed as well: `total` grows once, when that number is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Indexed {
    /// Text files in the index.
    pub files: usize,
    /// Files that this run added, changed or removed.
    pub changed: usize,
    /// Chunks in the index.
    pub chunks: usize,
    /// Chunks that this run embedded.
    pub embedded: usize,
}

/// `snippet` is exactly the lines from `first_line` to `last_line`, counted from 1, with very long ones cut.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hit {
    pub path: String,
    pub first_line: u32,
    pub last_line: u32,
    pub snippet: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Found {
    pub hits: Vec<Hit>,
    /// Why the embeddings model, though set, had no part in the result.
    pub caveat: Option<String>,
}

/// Brings the index at `db` up to date with the files under `root`. An interrupted run keeps what it has done.
pub async fn index(
    root: &Path,
    db: &Path,
    settings: &OperatorSettings,
    mut progress: impl FnMut(Progress),
) -> Result<Indexed> {
    match index_once(root, db, settings, &mut progress).await {
        Err(error) if discard_if_damaged(db, &error) => index_once(root, db, settings, &mut progress).await,
        outcome => outcome,
    }
}

async fn index_once(
    root: &Path,
    db: &Path,
    settings: &OperatorSettings,
    progress: &mut impl FnMut(Progress),
) -> Result<Indexed> {
    let index = Index::open(root, db, settings).await?;
    let mut files_done = 0;
    let on_files = |files: Progress| {
        files_done = files.done;
        progress(files);
    };
    let changed = index.refresh(on_files).await?;
    let mut embedded = 0;
    if let Some(model) = settings.embeddings_model.clone() {
        let endpoint = Endpoint::new(settings, &model, "embeddings")?;
        let total = files_done + index.with(move |store| store.adopt(&model)).await?;
        let on_chunks = |done| progress(Progress { done: total.min(files_done + done), total });
        embedded = index.embed(&endpoint, Patience::FULL, on_chunks).await?;
    }
    let files = index.with(|store| store.count("SELECT count(digest) FROM files")).await?;
    let chunks = index.with(|store| store.count("SELECT count(*) FROM chunks")).await?;
    Ok(Indexed { files, changed, chunks, embedded })
}

/// The best places for `query`, which may be any text. Changed files are indexed first, so lines are never stale.
pub async fn find(root: &Path, db: &Path, settings: &OperatorSettings, query: &str, limit: usize) -> Result<Found> {
    match find_once(root, db, settings, query, limit).await {
        Err(error) if discard_if_damaged(db, &error) => find_once(root, db, settings, query, limit).await,
        outcome => outcome,
    }
}

async fn find_once(root: &Path, db: &Path, settings: &OperatorSettings, query: &str, limit: usize) -> Result<Found> {
    let index = Index::open(root, db, settings).await?;
    index.refresh(|_| ()).await?;
    let (terms, limit) = (words::terms(query), limit.min(MOST_HITS));
    let candidates = (limit * 10).max(100);
    let (mut by_meaning, mut caveat) = (Vec::new(), None);
    if let Some(model) = settings.embeddings_model.as_ref().filter(|_| !terms.is_empty()) {
        match index.nearest(settings, model, query, candidates).await {
            Ok(nearest) => by_meaning = nearest,
            Err(error) => caveat = Some(format!("Searched by words alone. {error:#}")),
        }
    }
    let search = move |store: &mut Store| {
        let ranked = fuse([store.matching(&terms, candidates)?, by_meaning]);
        hits(store, &ranked, &terms, limit)
    };
    Ok(Found { hits: index.with(search).await?, caveat })
}

/// Reciprocal rank fusion, which needs no common scale for the two scores.
fn fuse(rankings: [Vec<ChunkId>; 2]) -> Vec<ChunkId> {
    let mut scores = HashMap::<ChunkId, f32>::new();
    for (rank, id) in rankings.iter().flat_map(|ranking| ranking.iter().enumerate()) {
        *scores.entry(*id).or_default() += 1.0 / (60.0 + rank as f32);
    }
    let mut ids: Vec<_> = scores.keys().copied().collect();
    ids.sort_by(|a, b| scores[b].total_cmp(&scores[a]).then(a.cmp(b)));
    ids
}

fn hits(store: &Store, ranked: &[ChunkId], terms: &[String], limit: usize) -> Result<Vec<Hit>> {
    let mut hits = Vec::<Hit>::new();
    for id in ranked {
        if hits.len() == limit {
            break;
        }
        if let Some(span) = store.span(*id)?
            && hits.iter().filter(|hit| hit.path == span.path).count() < HITS_A_FILE
            && let Some(text) = store.text(&span.path)
        {
            hits.extend(chunk::hit(span.path, &text, span.first_line, span.last_line, terms));
        }
    }
    Ok(hits)
}

fn trouble(db: &Path, error: anyhow::Error) -> anyhow::Error {
    error.context(format!("cannot use the search index {} (safe to delete)", db.display()))
}

/// The store, used off the async threads.
struct Index {
    store: Arc<Mutex<Store>>,
    path: PathBuf,
}

impl Index {
    async fn open(root: &Path, db: &Path, settings: &OperatorSettings) -> Result<Self> {
        let (workspace, path, mask) = (Workspace::open(root)?, db.to_owned(), Mask::new(settings, None));
        let store = tokio::task::spawn_blocking(move || Store::open(workspace, &path, mask)).await?;
        let store = store.map_err(|error| trouble(db, error))?;
        Ok(Self { store: Arc::new(Mutex::new(store)), path: db.to_owned() })
    }

    async fn with<T: Send + 'static>(&self, job: impl FnOnce(&mut Store) -> Result<T> + Send + 'static) -> Result<T> {
        let store = self.store.clone();
        let done = tokio::task::spawn_blocking(move || job(&mut store.lock().unwrap_or_else(PoisonError::into_inner)));
        done.await?.map_err(|error| trouble(&self.path, error))
    }

    async fn refresh(&self, mut progress: impl FnMut(Progress)) -> Result<usize> {
        let mut stale = self.with(|store| store.stale()).await?.into_iter();
        let (total, mut changed) = (stale.len(), 0);
        progress(Progress { done: 0, total });
        while stale.len() > 0 {
            let batch: Vec<_> = stale.by_ref().take(FILES_A_BATCH).collect();
            changed += self.with(move |store| store.refresh(&batch)).await?;
            progress(Progress { done: total - stale.len(), total });
        }
        Ok(changed)
    }

    async fn embed(&self, endpoint: &Endpoint, patience: Patience, mut progress: impl FnMut(usize)) -> Result<usize> {
        let mut paths = self.with(|store| store.files_to_embed()).await?;
        let (mut waiting, mut done) = (Vec::new(), 0);
        loop {
            while waiting.len() < TEXTS_A_REQUEST
                && let Some(path) = paths.pop()
            {
                waiting.extend(self.with(move |store| store.texts_to_embed(&path)).await?);
            }
            if waiting.is_empty() {
                return Ok(done);
            }
            let (digests, texts): (Vec<_>, Vec<_>) = waiting.drain(..waiting.len().min(TEXTS_A_REQUEST)).unzip();
            let vectors = vectors::embed(endpoint, &texts, patience).await?;
            self.with(move |store| store.keep(&digests, &vectors)).await?;
            done += texts.len();
            progress(done);
        }
    }

    async fn nearest(
        &self,
        settings: &OperatorSettings,
        model: &str,
        query: &str,
        limit: usize,
    ) -> Result<Vec<ChunkId>> {
        let endpoint = Endpoint::new(settings, model, "embeddings")?;
        let model = model.to_owned();
        let missing = self.with(move |store| store.adopt(&model)).await?;
        let mut asked = vectors::embed(&endpoint, &[query.to_owned()], Patience::BRIEF).await?;
        // With part of the project embedded, that part would crowd out the rest.
        ensure!(
            missing <= EMBEDDED_BY_A_SEARCH,
            "{missing} chunks have no embedding yet: `ccrctl project index` adds them."
        );
        if missing > 0 {
            self.embed(&endpoint, Patience::BRIEF, |_| ()).await?;
        }
        self.with(move |store| store.nearest(&asked.remove(0), limit)).await
    }
}
