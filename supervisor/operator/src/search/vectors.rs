//! Embeddings: asking the model for them, keeping them, and finding the nearest.

use super::chunk;
use super::store::{ChunkId, Store, digest};
use crate::model::{Endpoint, Patience};
use anyhow::{Result, ensure};
use rusqlite::{OptionalExtension, TransactionBehavior::Immediate, params};
use serde::Deserialize;
use serde_json::json;

/// Stays within the 512 tokens that small models take.
const EMBEDDED_BYTES: usize = 1000;

/// In the order of the digests, so that each page of vectors is read once.
const WITHOUT_VECTOR: &str = "FROM chunks INDEXED BY chunks_by_digest WHERE digest NOT IN (SELECT digest FROM vectors)";

/// A direction, at one signed byte a dimension: a quarter of the size to read for each search.
pub struct Vector(Vec<u8>);

impl Vector {
    fn new(values: &[f32]) -> Self {
        let largest = values.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        Self(values.iter().map(|value| ((value / largest * 127.0).round() as i8).cast_unsigned()).collect())
    }

    /// The cosine, times a factor that is the same for every `other`.
    fn closeness(&self, other: &[u8]) -> f32 {
        let (mut product, mut length) = (0i32, 0i32);
        for (a, b) in self.0.iter().zip(other) {
            let (a, b) = (i32::from(a.cast_signed()), i32::from(b.cast_signed()));
            product = product.wrapping_add(a * b);
            length = length.wrapping_add(b * b);
        }
        product as f32 / (length.max(1) as f32).sqrt()
    }
}

pub async fn embed(endpoint: &Endpoint, texts: &[String], patience: Patience) -> Result<Vec<Vector>> {
    #[derive(Deserialize)]
    struct Answer {
        data: Vec<Item>,
    }
    #[derive(Deserialize)]
    struct Item {
        #[serde(default)]
        index: usize,
        embedding: Vec<f32>,
    }
    let input: Vec<_> = texts.iter().map(|text| &text[..text.floor_char_boundary(EMBEDDED_BYTES)]).collect();
    let mut answer: Answer = endpoint.post(&json!({"model": endpoint.model, "input": input}), patience).await?;
    let (asked, got) = (texts.len(), answer.data.len());
    ensure!(asked == got, "{} gave {got} embeddings for {asked} texts. Check embeddings_model.", endpoint.model);
    answer.data.sort_by_key(|item| item.index);
    Ok(answer.data.iter().map(|item| Vector::new(&item.embedding)).collect())
}

impl Store {
    /// Forgets the vectors of any other model, and counts the chunks that have none.
    pub fn adopt(&mut self, model: &str) -> Result<usize> {
        let known: Option<String> = self.db.query_row("SELECT name FROM model", [], |row| row.get(0)).optional()?;
        if known.as_deref() != Some(model) {
            let db = self.db.transaction_with_behavior(Immediate)?;
            db.execute_batch("DELETE FROM vectors; DELETE FROM model;")?;
            db.execute("INSERT INTO model VALUES (?)", [model])?;
            db.commit()?;
        }
        // Every vector has a chunk, and two counts cost a search far less than a look-up for each chunk.
        self.count("SELECT (SELECT count(DISTINCT digest) FROM chunks) - (SELECT count(*) FROM vectors)")
    }

    pub fn files_to_embed(&self) -> Result<Vec<String>> {
        let mut select = self.db.prepare(&format!("SELECT DISTINCT path {WITHOUT_VECTOR}"))?;
        Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// The digest and text of each chunk of `path` that has no vector.
    pub fn texts_to_embed(&self, path: &str) -> Result<Vec<(i64, String)>> {
        let mut wanted = self.db.prepare_cached(&format!("SELECT 1 {WITHOUT_VECTOR} AND digest = ?"))?;
        let mut texts = Vec::new();
        for chunk in chunk::chunks(&self.text(path).unwrap_or_default()) {
            let digest = digest(path, chunk.text);
            if wanted.exists([digest])? {
                texts.push((digest, format!("{path}\n{}", crate::excerpt::line(chunk.text, EMBEDDED_BYTES))));
            }
        }
        Ok(texts)
    }

    pub fn keep(&mut self, digests: &[i64], vectors: &[Vector]) -> Result<()> {
        let db = self.db.transaction_with_behavior(Immediate)?;
        for (digest, vector) in digests.iter().zip(vectors) {
            // Another process may have replaced the chunk while the model worked.
            let sql = "REPLACE INTO vectors SELECT digest, ?2 FROM chunks WHERE digest = ?1 LIMIT 1";
            db.prepare_cached(sql)?.execute(params![digest, vector.0])?;
        }
        Ok(db.commit()?)
    }

    pub fn nearest(&self, query: &Vector, limit: usize) -> Result<Vec<ChunkId>> {
        let mut scored: Vec<(f32, i64)> = Vec::new();
        let mut select = self.db.prepare("SELECT digest, vector FROM vectors")?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let vector = row.get_ref(1)?.as_blob()?;
            if vector.len() != query.0.len() {
                self.db.execute("DELETE FROM model", [])?;
                anyhow::bail!("the embeddings model has changed under the same name, so its vectors will be rebuilt");
            }
            scored.push((query.closeness(vector), row.get(0)?));
        }
        scored.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let mut chunk = self.db.prepare("SELECT id FROM chunks WHERE digest = ?")?;
        let ids = scored.iter().take(limit).map(|(_, digest)| chunk.query_row([digest], |row| row.get(0).map(ChunkId)));
        Ok(ids.filter_map(|id| id.optional().transpose()).collect::<Result<_, _>>()?)
    }
}
