//! The project's files, as far as the model may reach: nothing outside, no `.git`, no secrets.

use crate::secrets::holds_private_key;
use anyhow::{Context, Result, anyhow, bail, ensure};
use cap_std::fs::{Dir, OpenOptions};
use ccr_config::{is_secret_path, repository_of};
use std::io::{ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

pub const LARGEST_FILE: u64 = 2 << 20;

pub struct Workspace {
    root: PathBuf,
    dir: Dir,
}

/// A path inside the workspace, free of `..` and symbolic links, that the model may use.
pub struct Place(PathBuf);

impl Place {
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.display().fmt(f)
    }
}

impl Workspace {
    pub fn open(root: &Path) -> Result<Self> {
        let opened = root.canonicalize().and_then(|root| {
            let dir = Dir::open_ambient_dir(&root, cap_std::ambient_authority())?;
            Ok(Self { root, dir })
        });
        opened.map_err(|error| anyhow!("cannot open the project's folder {}: {error}", root.display()))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Resolves `path`, which need not exist yet.
    pub fn place(&self, path: &str) -> Result<Place> {
        let given = Path::new(path);
        let given = given.strip_prefix(&self.root).unwrap_or(given);
        let outside =
            || anyhow!("{path} is outside the project. Give a path from the project's root, such as src/main.rs.");
        let mut resolved = PathBuf::new();
        for part in given.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir if resolved.pop() => {}
                Component::Normal(name) => {
                    resolved.push(name);
                    if self.dir.symlink_metadata(&resolved).is_ok_and(|found| found.is_symlink()) {
                        let target = self.dir.canonicalize(&resolved).map_err(|error| match error.kind() {
                            ErrorKind::PermissionDenied => outside(),
                            _ => anyhow!("{path} goes through a broken symbolic link"),
                        })?;
                        // A link to the root gives `.`, which a later `..` would take for a folder to leave.
                        resolved = target.components().filter(|part| *part != Component::CurDir).collect();
                    }
                }
                _ => return Err(outside()),
            }
        }
        ensure!(
            !self.in_git(&resolved),
            "{} is inside .git, which is out of reach. Use the git tools.",
            given.display()
        );
        for path in [given, &resolved] {
            ensure!(!is_secret_path(path), "{} holds secrets and is out of reach. Work without it.", given.display());
        }
        Ok(Place(resolved))
    }

    /// `.git` may be a link or a pointer to a folder of any name, and hooks written there would run as the owner.
    fn in_git(&self, path: &Path) -> bool {
        let is_git_folder =
            |folder: &Path| self.dir.is_file(folder.join("HEAD")) && self.dir.is_dir(folder.join("objects"));
        path.iter().any(|part| part.eq_ignore_ascii_case(".git")) || path.ancestors().any(is_git_folder)
    }

    /// The bytes of a text file.
    pub fn read(&self, place: &Place) -> Result<Vec<u8>> {
        ensure!(place.0 != Path::new(""), "that is the project's root folder. Use list_files.");
        let found = self.dir.metadata(&place.0).map_err(|error| match error.kind() {
            ErrorKind::NotFound => anyhow!("{place} does not exist. Find the path with list_files or search_code."),
            _ => anyhow!("cannot read {place}: {error}"),
        })?;
        ensure!(!found.is_dir(), "{place} is a folder. Use list_files.");
        ensure!(found.is_file(), "{place} is not a regular file");
        ensure!(found.len() <= LARGEST_FILE, "{place} is larger than {} MiB", LARGEST_FILE >> 20);
        let bytes = self.dir.read(&place.0).with_context(|| format!("cannot read {place}"))?;
        ensure!(!bytes.contains(&0), "{place} is a binary file");
        ensure!(
            !holds_private_key(&String::from_utf8_lossy(&bytes)),
            "{place} holds a private key and is out of reach"
        );
        Ok(bytes)
    }

    pub fn read_text(&self, place: &Place) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.read(place)?).into_owned())
    }

    /// Replaces the file in one step, keeping its mode. What cannot be read cannot be replaced.
    /// `on_ready` is called when only that step is left.
    pub fn write(&self, place: &Place, text: &str, on_ready: impl FnOnce() -> Result<()>) -> Result<()> {
        ensure!(text.len() as u64 <= LARGEST_FILE, "the text is larger than {} MiB", LARGEST_FILE >> 20);
        let Some(folder) = place.0.parent() else { bail!("give the path of a file") };
        let existing = self.dir.metadata(&place.0).ok();
        if existing.is_some() {
            self.read(place)?;
        }
        let draft = folder.join(format!(".ccr-{}", crate::random_id()?));
        let written = (|| -> Result<()> {
            self.dir.create_dir_all(folder)?;
            let mut file = self.dir.open_with(&draft, OpenOptions::new().write(true).create_new(true))?;
            if let Some(existing) = existing {
                file.set_permissions(existing.permissions())?;
            }
            file.write_all(text.as_bytes())?;
            file.sync_data()?;
            on_ready()?;
            Ok(self.dir.rename(&draft, &self.dir, &place.0)?)
        })();
        if written.is_err() {
            let _ = self.dir.remove_file(&draft);
        }
        written.with_context(|| format!("cannot write {place}"))
    }

    /// Takes the path as given, since removing a link's target would not be what was asked.
    pub fn remove(&self, path: &str) -> Result<Place> {
        let place = self.place(path)?;
        ensure!(!self.root.join(path).is_symlink(), "{path} is a symbolic link, which cannot be deleted from here");
        self.read(&place)?;
        self.dir.remove_file(&place.0).with_context(|| format!("cannot delete {place}"))?;
        Ok(place)
    }

    /// Every regular file that is neither ignored nor secret, by its path from the root.
    pub fn files(&self) -> impl Iterator<Item = (String, ignore::DirEntry)> {
        let mut walk = ignore::WalkBuilder::new(&self.root);
        let in_repository = repository_of(&self.root).is_some();
        walk.standard_filters(false).git_ignore(true).git_exclude(true);
        walk.parents(in_repository).require_git(in_repository);
        walk.filter_entry(|entry| !entry.file_name().eq_ignore_ascii_case(".git"));
        let files = walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        files.filter_map(|entry| {
            let path = entry.path().strip_prefix(&self.root).ok().filter(|path| !is_secret_path(path))?;
            Some((path.to_str()?.to_owned(), entry))
        })
    }
}
