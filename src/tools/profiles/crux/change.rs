//! The tools that change files.

use serde_json::{Value, json};

use super::results::{self, JSON, PLAIN_TEXT};
use crate::backend::unsupported;
use crate::model::{Change, Error, Operation, Record, Result};
use crate::tools::common::output::{ENDINGS_NOTE, Output};
use crate::tools::spec::Call;
use crate::{Edit, LogOptions, MoveOptions, WriteOptions};

pub(super) async fn write(mut call: Call) -> Result<Output> {
    let path = call.path("path")?;
    let (content, mime_type) = match call.arguments.take("content")? {
        Value::String(text) => {
            (text, call.arguments.optional_text("mimeType").unwrap_or(PLAIN_TEXT))
        }
        value => (value.to_string(), JSON),
    };
    let preview = preview(&content);
    let options = write_options(&call).mime_type(mime_type);
    let info = call.files.write(&path, content.into(), options, &call.context).await?;
    let mut result = results::entry(&call, &info);
    result["preview"] = preview.into();
    Ok(results::changed(result))
}

fn preview(text: &str) -> String {
    const CHARS: usize = 240;
    match text.chars().nth(CHARS) {
        Some(_) => text.chars().take(CHARS - 3).chain("...".chars()).collect(),
        None => text.to_owned(),
    }
}

fn write_options(call: &Call) -> WriteOptions {
    match call.arguments.integer("ifVersion") {
        Some(version) => WriteOptions::new().if_version(version),
        None => WriteOptions::new(),
    }
}

pub(super) async fn edit(call: Call) -> Result<Output> {
    let Call { files, arguments, context, .. } = &call;
    let edit = Edit::new(arguments.text("find")?, arguments.text("replace")?)
        .in_encoding(call.arguments.optional_text("encoding"));
    let edit = match (arguments.count("occurrence"), arguments.flag("replaceAll")) {
        (None, false) => edit,
        (None, true) => edit.all(),
        (Some(occurrence), false) => edit.occurrence(occurrence),
        (Some(_), true) => return Err(Error::invalid("give occurrence or replaceAll, not both")),
    };
    let edited = files.edit(&call.path("path")?, vec![edit], write_options(&call), context).await?;
    let mut result = results::entry(&call, &edited.info);
    result["replacements"] = edited.replacements.into();
    if edited.summary.tolerated_endings {
        result["note"] = ENDINGS_NOTE.into();
    }
    Ok(results::changed(result))
}

pub(super) async fn rename(call: Call) -> Result<Output> {
    let (from, to) = (call.path("from")?, call.path("to")?);
    let options = MoveOptions::new().overwrite(call.arguments.flag("overwrite"));
    let info = call.files.rename(&from, &to, options, &call.context).await?;
    Ok(results::changed(results::entry(&call, &info)))
}

pub(super) async fn delete(call: Call) -> Result<Output> {
    let path = call.path("path")?;
    call.files.delete(&path, call.arguments.flag("recursive"), &call.context).await?;
    Ok(results::labelled("Workspace file deleted", json!({"deleted": true, "path": path})))
}

pub(super) async fn undo(call: Call) -> Result<Output> {
    let path = call.path("path")?;
    let history = call.files.as_history().ok_or_else(|| unsupported("undo changes"))?;
    let record = match call.own_actor()? {
        Some(actor) => history.undo_of_actor(Some(&path), actor, &call.context).await?,
        None => history.undo(Some(&path), &call.context).await?,
    };
    let mut result = undone(&call, &path, &record.changes);
    if let Some(step) = reversed_step(&call, &record).await {
        result["reversed"] = json!({"version": step.seq, "actor": step.actor});
    }
    Ok(results::changed(result))
}

/// The step that `undo` reversed. The undo has been made, so a failure here is not the call's.
async fn reversed_step(call: &Call, undo: &Record) -> Option<Record> {
    let seq = match undo.op {
        Operation::Undo { of } => of,
        _ => *undo.took_back.as_ref()?.steps.last()?.end(),
    };
    let only_that = LogOptions::new().before(seq + 1).limit(1).max_changes(0);
    call.workspace.as_ref()?.log(only_that).await.ok()?.pop()
}

/// Where the file at `path` stands after `changes`, which may have moved or removed it.
fn undone(call: &Call, path: &str, changes: &[Change]) -> Value {
    let at = |path: &str| changes.iter().find(|change| change.path == path);
    let own = at(path).or(match changes {
        [through_a_link] => Some(through_a_link),
        _ => None,
    });
    let Some(own) = own else {
        return json!({"path": path, "changedPaths": changes.len()});
    };
    let last = own.moved_to.as_deref().and_then(at).unwrap_or(own);
    let Some(info) = &last.after else {
        return json!({"deleted": true, "path": last.path});
    };
    let mut result = results::entry(call, info);
    if let Some(from) = &last.moved_from {
        result["movedFrom"] = from.as_str().into();
    }
    result
}
