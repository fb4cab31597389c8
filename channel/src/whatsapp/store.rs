//! The pairing on disk: the library's database, which exists only once a phone has accepted ccr.

use diesel::{Connection, RunQueryDsl, SqliteConnection, connection::SimpleConnection, sql_query, sql_types::Text};
use scheduled_thread_pool::ScheduledThreadPool;
use std::{
    fs::{self, DirBuilder, File},
    io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};
use whatsapp_rust::{
    anyhow::{Context, Result},
    store::{SqliteStore, SqliteStoreConfig, error::StoreError},
};

const DATABASE: &str = "store.db";
const DRAFT: &str = "store.new";

#[derive(Clone, Debug)]
pub(crate) struct Store(PathBuf);

impl Store {
    pub fn new(folder: PathBuf) -> Self {
        Self(folder)
    }

    pub fn is_paired(&self) -> bool {
        // A folder that cannot be read counts as paired, so that opening it reports the cause.
        self.0.join(DATABASE).try_exists().unwrap_or(true)
    }

    /// Leaves the folder and its lock, which the caller holds.
    pub fn forget(&self) -> io::Result<()> {
        [DATABASE, "store.db-wal", "store.db-shm", DRAFT].into_iter().try_for_each(|name| remove(&self.0.join(name)))
    }

    pub(super) async fn open(&self) -> Result<SqliteStore> {
        let path = self.0.join(DATABASE);
        let database = async {
            // The library would try a damaged file again for half a minute.
            SqliteConnection::establish(text(&path)?)?
                .batch_execute("PRAGMA busy_timeout = 30000; PRAGMA schema_version")?;
            connect(text(&path)?).await
        };
        database.await.with_context(|| format!("could not open the pairing in {}", path.display()))
    }

    /// Replaces the pairing with a finished one from `scratch`.
    pub(super) async fn adopt(&self, paired: &SqliteStore) -> Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
        let draft = self.0.join(DRAFT);
        remove(&draft)?;
        // SQLite gives its other files the mode of this one.
        let file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
        let copy = sql_query("VACUUM INTO ?").bind::<Text, _>(text(&draft)?.to_owned());
        paired.shared().run(|connection| copy.execute(connection).map_err(failure)).await?;
        file.sync_all()?;
        ["store.db-wal", "store.db-shm"].into_iter().try_for_each(|name| remove(&self.0.join(name)))?;
        fs::rename(draft, self.0.join(DATABASE))?;
        Ok(File::open(&self.0)?.sync_all()?)
    }
}

/// A database in memory, so that an attempt to pair that fails leaves the disk as it was.
pub(super) async fn scratch() -> Result<SqliteStore> {
    connect("file::memory:").await
}

/// The library keeps each message in plain text until it is handed over. Deleting zeroes it in the database, and
/// this empties the write-ahead log, which has a copy.
pub(super) async fn scrub(database: &SqliteStore) -> Result<()> {
    // No waiting for a reader such as a backup: messages would queue behind it.
    let sql = "PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = 30000;";
    Ok(database.shared().run(|connection| connection.batch_execute(sql).map_err(failure)).await?)
}

async fn connect(url: &str) -> Result<SqliteStore> {
    // The library would start two threads to look after its one connection.
    static THREAD: LazyLock<Arc<ScheduledThreadPool>> = LazyLock::new(|| Arc::new(ScheduledThreadPool::new(1)));
    let config = SqliteStoreConfig { cache_size_kib: 128, thread_pool: Some(THREAD.clone()), ..Default::default() }
        .with_connection_init(|connection| Ok(connection.batch_execute("PRAGMA secure_delete = ON")?));
    Ok(SqliteStore::with_config(url, config).await?)
}

fn text(path: &Path) -> Result<&str> {
    path.to_str().with_context(|| format!("{} is not a UTF-8 path", path.display()))
}

fn failure(error: diesel::result::Error) -> StoreError {
    StoreError::Database(Box::new(error))
}

fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
