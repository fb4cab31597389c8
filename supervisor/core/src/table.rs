//! Rows that remember which of them have changed, so that only those are saved.

use crate::{AuditEntry, Mark, TaskView};
use serde::{Serialize, de::DeserializeOwned};
use std::collections::{BTreeMap, BTreeSet};

/// One saved row of the supervisor's state. Its key and body are JSON.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub shelf: String,
    pub key: String,
    /// `None` removes the row.
    pub body: Option<String>,
}

/// What must be committed, all or nothing, before the effects that came with it are carried out.
#[derive(Clone, Debug, PartialEq)]
pub enum Write {
    Record(Record),
    Task(TaskView),
    Audit(AuditEntry),
    Mark(Mark),
}

#[derive(Debug)]
pub struct Table<K, V> {
    rows: BTreeMap<K, V>,
    changed: BTreeSet<K>,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { rows: BTreeMap::new(), changed: BTreeSet::new() }
    }
}

impl<K, V> std::ops::Deref for Table<K, V> {
    type Target = BTreeMap<K, V>;

    fn deref(&self) -> &Self::Target {
        &self.rows
    }
}

impl<K: Ord + Clone, V> Table<K, V> {
    pub fn edit(&mut self, key: &K) -> Option<&mut V> {
        let row = self.rows.get_mut(key)?;
        self.changed.insert(key.clone());
        Some(row)
    }

    pub fn put(&mut self, key: K, row: V) {
        self.changed.insert(key.clone());
        self.rows.insert(key, row);
    }

    pub fn take(&mut self, key: &K) -> Option<V> {
        let row = self.rows.remove(key)?;
        self.changed.insert(key.clone());
        Some(row)
    }

    pub fn keys_where(&self, wanted: impl Fn(&V) -> bool) -> Vec<K> {
        self.rows.iter().filter(|(_, row)| wanted(row)).map(|(key, _)| key.clone()).collect()
    }

    pub fn discard(&mut self, unwanted: impl Fn(&V) -> bool) {
        for key in self.keys_where(unwanted) {
            self.take(&key);
        }
    }

    /// Takes the first row in `order` once more than `limit` have a place in it.
    pub fn trim<O: Ord>(&mut self, limit: usize, order: impl Fn(&V) -> Option<O>) -> Option<V> {
        let ranked = || self.rows.iter().filter_map(|(key, row)| Some((order(row)?, key)));
        let key = (self.rows.len() > limit && ranked().count() > limit).then(|| ranked().min())??.1.clone();
        self.take(&key)
    }

    /// Keeps at least the last `keep` rows in `order`. It takes many at a time, so that few calls cost anything.
    pub fn prune<O: Ord>(&mut self, keep: usize, order: impl Fn(&V) -> O) -> Vec<V> {
        if self.rows.len() <= keep + keep / 10 {
            return Vec::new();
        }
        let mut ranked: Vec<_> = self.rows.iter().map(|(key, row)| (order(row), key.clone())).collect();
        let excess = ranked.len() - keep;
        let (first, ..) = ranked.select_nth_unstable(excess);
        first.iter().filter_map(|(_, key)| self.take(key)).collect()
    }
}

/// A part of the state that can be loaded and saved.
pub trait Shelf {
    fn load(&mut self, key: &str, body: &str) -> serde_json::Result<()>;
    fn save(&mut self, shelf: &str, writes: &mut Vec<Write>);
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("records hold only text, numbers and Unicode paths")
}

impl<K: Ord + Serialize + DeserializeOwned, V: Serialize + DeserializeOwned> Shelf for Table<K, V> {
    fn load(&mut self, key: &str, body: &str) -> serde_json::Result<()> {
        self.rows.insert(serde_json::from_str(key)?, serde_json::from_str(body)?);
        Ok(())
    }

    fn save(&mut self, shelf: &str, writes: &mut Vec<Write>) {
        writes.extend(std::mem::take(&mut self.changed).into_iter().map(|key| {
            Write::Record(Record { shelf: shelf.to_owned(), key: json(&key), body: self.rows.get(&key).map(json) })
        }));
    }
}

/// A single value that is saved whenever it differs from what was saved last.
#[derive(Debug, Default)]
pub struct Slot<V> {
    value: V,
    saved: V,
}

impl<V> std::ops::Deref for Slot<V> {
    type Target = V;

    fn deref(&self) -> &V {
        &self.value
    }
}

impl<V> std::ops::DerefMut for Slot<V> {
    fn deref_mut(&mut self) -> &mut V {
        &mut self.value
    }
}

impl<V: Clone + PartialEq + Serialize + DeserializeOwned> Shelf for Slot<V> {
    fn load(&mut self, _key: &str, body: &str) -> serde_json::Result<()> {
        self.value = serde_json::from_str(body)?;
        self.saved = self.value.clone();
        Ok(())
    }

    fn save(&mut self, shelf: &str, writes: &mut Vec<Write>) {
        if self.value != self.saved {
            self.saved = self.value.clone();
            writes.push(Write::Record(Record {
                shelf: shelf.to_owned(),
                key: json(&()),
                body: Some(json(&self.value)),
            }));
        }
    }
}
