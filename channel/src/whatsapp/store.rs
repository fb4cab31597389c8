//! The pairing on disk: the library's database, which exists only once a phone has accepted ccr.

use diesel::{Connection, RunQueryDsl, SqliteConnection, connection::SimpleConnection, sql_query, sql_types::Text};
use rustix::fs::{FallocateFlags, fallocate, fstatvfs};
use scheduled_thread_pool::ScheduledThreadPool;
use std::{
    fs::{self, DirBuilder, File},
    io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
    time::Duration,
};
use tokio::sync::watch;
use whatsapp_rust::{
    anyhow::{Context, Result},
    store::{SqliteStore, SqliteStoreConfig, error::StoreError},
};

const DATABASE: &str = "store.db";
const DRAFT: &str = "store.new";
const LOG: &str = "store.db-wal";
/// A message that the library cannot write down has to be asked for again, so its log has room set aside for a full disk.
const LOG_ROOM: u64 = 2 << 20;
/// With less free than this, a runaway writer could take the log's room in the moment that it is given up.
const PLENTY: u64 = 64 << 20;
/// Scrubbing holds the store, so it waits until the reply has gone.
const SCRUB_DELAY: Duration = Duration::from_millis(500);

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
        [DATABASE, LOG, "store.db-shm", DRAFT].into_iter().try_for_each(|name| remove(&self.0.join(name)))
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

    /// Scrubs at the start, and after each burst of `messages`.
    pub(super) async fn keep_scrubbed(self, database: SqliteStore, mut messages: watch::Receiver<()>) {
        loop {
            if let Err(error) = self.scrub(&database).await {
                tracing::warn!("could not empty the log of the WhatsApp store: {error:#}");
            }
            let Ok(()) = messages.changed().await else { return };
            tokio::time::sleep(SCRUB_DELAY).await;
            messages.mark_unchanged();
        }
    }

    /// The library keeps each message in plain text until it is handed over. Deleting zeroes it in the database, and
    /// this empties the write-ahead log, which has a copy.
    pub(super) async fn scrub(&self, database: &SqliteStore) -> Result<()> {
        let log = File::options().write(true).open(self.0.join(LOG))?;
        let scrub = move |connection: &mut SqliteConnection| {
            // Emptying the log gives up its room, so on a disk that is nearly full it is only rewound.
            let tight = fstatvfs(&log)
                .is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < PLENTY);
            let mode = if tight { "RESTART" } else { "TRUNCATE" };
            // No waiting for a reader such as a backup: messages would queue behind it.
            connection.batch_execute("PRAGMA busy_timeout = 0").map_err(failure)?;
            let emptied = connection.batch_execute(&format!("PRAGMA wal_checkpoint({mode})"));
            // Not every file system can set room aside.
            let _ = fallocate(&log, FallocateFlags::KEEP_SIZE, 0, LOG_ROOM);
            connection.batch_execute("PRAGMA busy_timeout = 30000").and(emptied).map_err(failure)
        };
        Ok(database.shared().run(scrub).await?)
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
        [LOG, "store.db-shm"].into_iter().try_for_each(|name| remove(&self.0.join(name)))?;
        fs::rename(draft, self.0.join(DATABASE))?;
        Ok(File::open(&self.0)?.sync_all()?)
    }
}

/// A database in memory, so that an attempt to pair that fails leaves the disk as it was.
pub(super) async fn scratch() -> Result<SqliteStore> {
    connect("file::memory:").await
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
