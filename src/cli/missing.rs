//! Says why a command found nothing: its store, its namespace or its tracked folder is not there.
//!
//! A missing store or namespace reads as an empty one, so a mistyped name is no error by itself.

use super::session::Session;
use crate::model::quoted;
use crate::{Error, ErrorKind, Result};

/// A similar name is looked for among this many namespaces.
const MAX_NAMES_COMPARED: usize = 1000;
/// From 0 to 1, how much two names must have in common.
const MIN_LIKENESS: f32 = 0.7;
const MAX_FOLDERS_NAMED: usize = 3;

/// What must already exist for a command to be useful.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subject {
    Store,
    Namespace,
    Folder,
}

/// A hint for a command that has just run, if its subject is still not there.
pub(super) async fn hint(subject: Subject, session: &Session) -> Result<Option<String>> {
    if let Some(store) = missing_store(session)? {
        return Ok(Some(store));
    }
    let workspace = session.workspace();
    if subject == Subject::Store || session.folder().is_some() || workspace.head().await? > 0 {
        return Ok(None);
    }
    if session.has_explicit_namespace() {
        return missing_namespace(session).await.map(Some);
    }
    if subject == Subject::Folder {
        // The command's own error has said so.
        return Ok(None);
    }
    let mut advice = how_to_get_a_folder(session).await?;
    if !session.store().names_under("", None, 1).await?.is_empty() {
        advice += ", or give --namespace a name from `cairn namespace list`";
    }
    Ok(Some(format!("the default namespace is empty, and you are in no tracked folder; {advice}")))
}

/// Fails if neither the current directory nor `--namespace` leads to a tracked folder.
pub(super) async fn require_folder(session: &Session) -> Result<()> {
    if session.has_explicit_namespace() || session.workspace().folder().await?.is_some() {
        return Ok(());
    }
    let error = Error::new(ErrorKind::NotFound, "the current directory is in no tracked folder");
    Err(error.with_hint(how_to_get_a_folder(session).await?))
}

/// A hint if the user named a store directory that holds no store. The default store gets no hint,
/// since its absence only means that nothing has been written yet.
fn missing_store(session: &Session) -> Result<Option<String>> {
    let Some(place) = session.chosen_store()? else { return Ok(None) };
    if !session.store().is_in_directory() || crate::storage::disk::exists(&place)? {
        return Ok(None);
    }
    let place = quoted(&std::path::absolute(&place).unwrap_or(place).to_string_lossy());
    Ok(Some(format!(
        "there is no store at {place}; check --store and CAIRN_STORE, or write a file to create it"
    )))
}

pub(super) async fn missing_namespace(session: &Session) -> Result<String> {
    let workspace = session.workspace();
    let names = session.store().names_under("", None, MAX_NAMES_COMPARED).await?;
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let similar = similar::get_close_matches(workspace.namespace(), &names, 1, MIN_LIKENESS);
    let advice = match similar.first() {
        Some(name) => format!("did you mean {}?", quoted(name)),
        None => "`cairn namespace list` names those that exist".to_owned(),
    };
    Ok(format!("there is no namespace {}; {advice}", quoted(workspace.namespace())))
}

pub(super) async fn how_to_get_a_folder(session: &Session) -> Result<String> {
    let folders = session.store().folders().await?;
    let start = "run `cairn track` in your project";
    if folders.len() > MAX_FOLDERS_NAMED {
        return Ok(format!("{start}, or go into a folder from `cairn track --list`"));
    }
    let paths = folders.iter().map(|folder| quoted(&folder.path.to_string_lossy()));
    Ok(paths.fold(start.to_owned(), |advice, path| format!("{advice}, or go into {path}")))
}
