//! Whether deleting something in the project would lose work.

use super::{
    disk::{LOOK, names_in},
    index::Index,
    names::is_build_output,
};
use crate::{scene::Scene, text::file_name};
use std::{fs, path::Path, rc::Rc};

impl Scene<'_> {
    /// Whether `real` holds a file that the session did not make, that git cannot restore and that no build makes.
    pub(super) fn would_lose(&mut self, real: &str, recursive: bool) -> bool {
        if !fs::symlink_metadata(real).is_ok_and(|meta| recursive || !meta.is_dir()) {
            return false;
        }
        let (top, index) = self.index_over(crate::text::parent(real));
        let tracked_name = |path: &str| path.get(top.len()..).unwrap_or_default().trim_start_matches('/').to_owned();
        // A folder that git tracks is source, whatever its name.
        let is_built = |path: &str, is_folder| {
            let is_marked =
                || ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"].iter().any(|it| Path::new(path).join(it).exists());
            (is_build_output(file_name(path), is_folder) || (is_folder && is_marked()))
                && !index.tracks(&tracked_name(path))
        };
        let project = self.roots().project.as_ref().map_or(0, String::len);
        if real.match_indices('/').any(|(at, _)| at > project && is_built(&real[..at], true)) {
            return false;
        }
        let mut pending = vec![real.to_owned()];
        while let Some(path) = pending.pop() {
            if !self.spend(LOOK) {
                return true;
            }
            let Ok(meta) = fs::symlink_metadata(&path) else { return true };
            if is_built(&path, meta.is_dir()) {
                continue;
            }
            if meta.is_dir() {
                pending.extend(names_in(&path).map(|(name, _)| format!("{path}/{name}")));
                continue;
            }
            if meta.is_file() && self.is_old(&meta) && !index.can_restore(&tracked_name(&path), &path, &meta) {
                return true;
            }
        }
        false
    }

    /// An edit does not make an old file the session's own.
    pub fn is_old(&self, meta: &fs::Metadata) -> bool {
        let born = [meta.created(), meta.modified()].into_iter().flatten().min();
        born.is_none_or(|born| born < self.context.started || self.context.pauses.iter().any(|it| it.contains(&born)))
    }

    fn index_over(&mut self, folder: &str) -> (String, Rc<Index>) {
        let Some((top, git_folder)) = self.repository(folder) else { return Default::default() };
        (top, Rc::clone(self.disk.indexes.entry(git_folder).or_insert_with_key(|folder| Rc::new(Index::of(folder)))))
    }
}
