//! Finds ccr's other programs.

use crate::failure::{Failure, Outcome};
use ccr_config::find_program;
use std::{env, path::PathBuf};

/// The one beside ccrctl comes first, as it is of the same version.
pub fn sibling(name: &str) -> Outcome<PathBuf> {
    let beside = env::current_exe().ok().and_then(|own| find_program(own.with_file_name(name), "/".as_ref()));
    let found = beside.or_else(|| std::path::absolute(find_program(name, &env::var_os("PATH")?)?).ok());
    found.ok_or_else(|| Failure::Failed(format!("{name} is neither beside ccrctl nor on the PATH. Install it.")))
}
