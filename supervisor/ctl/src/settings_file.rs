//! Changes `ccr.toml`, keeping the owner's comments and layout.

use crate::failure::{Failure, Outcome};
use ccr_config::{EXAMPLE, Paths, Phone, Settings};
use std::{
    fs::{self, DirBuilder},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
};
use tempfile::NamedTempFile;
use toml_edit::{Array, DocumentMut, Item, Value};

pub enum Edit {
    SpareNumber(bool),
    AddOwner(Phone),
    Ntfy(String),
}

/// Starts from the example if there is no file. What would not load is not written.
pub fn edit(paths: &Paths, edits: impl IntoIterator<Item = Edit>) -> Outcome {
    let failed = |error: &dyn std::error::Error| Failure::file(&paths.settings(), error);
    let text = match fs::read_to_string(paths.settings()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => EXAMPLE.to_owned(),
        text => text.map_err(|error| failed(&error))?,
    };
    Settings::parse(&text, paths).map_err(Failure::of)?;
    let mut document: DocumentMut = text.parse().map_err(|error| failed(&error))?;
    for edit in edits {
        apply(&mut document, edit);
    }
    let text = document.to_string();
    Settings::parse(&text, paths).map_err(|error| Failure::Failed(format!("Nothing was saved: {}", error.problem)))?;
    replace(paths, &text).map_err(|error| failed(&error))
}

fn apply(document: &mut DocumentMut, edit: Edit) {
    match edit {
        Edit::SpareNumber(spare) => set(&mut table(document, "whatsapp")["spare_number"], spare.into()),
        Edit::AddOwner(number) => {
            let owners = table(document, "whatsapp")["owners"].or_insert(toml_edit::value(Array::new()));
            if let Some(owners) = owners.as_array_mut() {
                owners.push(number.to_string());
            }
        }
        Edit::Ntfy(url) => {
            let alerts = table(document, "alerts");
            alerts.as_table_like_mut().and_then(|alerts| alerts.remove("ntfy_file"));
            set(&mut alerts["ntfy"], url.into());
        }
    }
}

fn table<'a>(document: &'a mut DocumentMut, name: &str) -> &'a mut Item {
    document.entry(name).or_insert_with(toml_edit::table)
}

fn set(item: &mut Item, mut value: Value) {
    if let Some(old) = item.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *item = value.into();
}

/// Atomically, with mode 0600, and through a link such as dotfile managers make.
fn replace(paths: &Paths, text: &str) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(&paths.config)?;
    let file = paths.settings().canonicalize().unwrap_or_else(|_| paths.settings());
    let mut new = NamedTempFile::new_in(file.parent().unwrap_or(&paths.config))?;
    new.write_all(text.as_bytes())?;
    new.as_file().sync_all()?;
    Ok(new.persist(file).map(drop)?)
}
