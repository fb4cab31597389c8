//! Finds other programs.

use crate::failure::{Failure, Outcome};
use std::{
    env,
    ffi::OsStr,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

fn runs(file: &Path) -> bool {
    file.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

pub fn on_path(program: &str, path: &OsStr) -> Option<PathBuf> {
    env::split_paths(path).map(|dir| dir.join(program)).find(|file| runs(file))
}

/// Another of ccr's programs. The one beside ccrctl comes first, as it is of the same version.
pub fn sibling(name: &str) -> Outcome<PathBuf> {
    let beside = env::current_exe().ok().map(|own| own.with_file_name(name)).filter(|file| runs(file));
    let found = beside.or_else(|| std::path::absolute(on_path(name, &env::var_os("PATH")?)?).ok());
    found.ok_or_else(|| Failure::Failed(format!("{name} is neither beside ccrctl nor on the PATH. Install it.")))
}
