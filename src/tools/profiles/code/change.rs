//! The tools that change files.

use serde_json::{Value, json};

use super::text::{changed_lines, in_step};
use crate::model::{Error, FilePath, Result};
use crate::text::count_newlines;
use crate::tools::common::arguments::Arguments;
use crate::tools::common::output::{Output, counted};
use crate::tools::spec::Call;
use crate::{Edit, LogOptions, MoveOptions, WriteOptions};

const CONTEXT_LINES: usize = 2;

pub(super) async fn write(call: Call) -> Result<Output> {
    FilePath::check_names_a_file(call.arguments.text("path")?)?;
    call.check_not_outside(call.arguments.text("path")?).await?;
    let (path, content) = (call.path("path")?, call.arguments.text("content")?.to_owned());
    let is_open = !content.is_empty() && !content.ends_with('\n');
    let lines = counted(count_newlines(content.as_bytes()) + usize::from(is_open), "line");
    let before = call.files.stat(&path, &call.context).await.ok();
    let info = call.files.write(&path, content.into(), WriteOptions::new(), &call.context).await?;
    let shown = call.shown(&info.path);
    let (verb, step) = match before {
        Some(before) if before.version == info.version && info.version > 0 => {
            let text = format!("{shown} holds this content already.");
            return Ok(Output::new(text, result(&info.path, None)));
        }
        Some(_) => ("Replaced", Some(info.version)),
        None => ("Created", Some(info.version)),
    };
    Ok(Output::new(format!("{verb} {shown}, {lines}{}.", in_step(step)), result(&info.path, step)))
}

pub(super) async fn edit(mut call: Call) -> Result<Output> {
    let listed = call.arguments.take_objects("edits");
    let given = &call.arguments;
    let has_own = given.optional_text("old").is_some()
        || given.optional_text("new").is_some_and(|new| !new.is_empty())
        || given.flag("all");
    let edits = match (&listed[..], has_own) {
        ([], _) => vec![edit_of(given)?],
        (_, false) => listed.iter().map(edit_of).collect::<Result<_>>()?,
        (_, true) => return Err(Error::invalid("give old, new and all, or edits, but not both")),
    };
    let edits =
        edits.into_iter().map(|edit| edit.in_encoding(given.optional_text("encoding"))).collect();
    let edited =
        call.files.edit(&call.path("path")?, edits, WriteOptions::new(), &call.context).await?;
    let (path, hunks) = (&edited.info.path, &edited.summary.hunks);
    let (shown, places) = (call.shown(path), counted(edited.replacements, "replacement"));
    if hunks.is_empty() {
        let text = format!("{shown} is unchanged: the new text is the same as the old.");
        return Ok(Output::new(text, result(path, None)));
    }
    let step = Some(edited.info.version);
    let text =
        format!("Edited {shown}, {places}{}:{}", in_step(step), changed_lines(&call, hunks, 0));
    Ok(Output::new(text, result(path, step)).noting_endings(&edited.summary))
}

fn edit_of(arguments: &Arguments) -> Result<Edit> {
    let edit = Edit::new(arguments.text("old")?, arguments.text("new")?).with_hunks(CONTEXT_LINES);
    Ok(if arguments.flag("all") { edit.all() } else { edit })
}

pub(super) async fn rename(call: Call) -> Result<Output> {
    call.check_not_outside(call.arguments.text("to")?).await?;
    let (from, to) = (call.path("from")?, call.path("to")?);
    let options = MoveOptions::new().overwrite(call.arguments.flag("overwrite"));
    call.files.rename(&from, &to, options, &call.context).await?;
    let stayed = if from == to { "" } else { call.what_stayed(&from).await };
    let step = if from == to { None } else { last_step(&call, &to).await };
    let text =
        format!("Moved {} to {}{}.{stayed}", call.shown(&from), call.shown(&to), in_step(step));
    Ok(Output::new(text, result(&to, step)))
}

pub(super) async fn delete(call: Call) -> Result<Output> {
    let path = call.path("path")?;
    call.files.delete(&path, call.arguments.flag("recursive"), &call.context).await?;
    let stayed = call.what_stayed(&path).await;
    let step = last_step(&call, &path).await;
    Ok(Output::new(
        format!("Deleted {}{}.{stayed}", call.shown(&path), in_step(step)),
        result(&path, step),
    ))
}

/// The caller's newest step at `path`. The change has been made, so a failure here is not the call's.
async fn last_step(call: &Call, path: &str) -> Option<u64> {
    let own = call.workspace.as_ref().filter(|_| call.is_in_workspace(path))?;
    let newest = LogOptions::new().path(path).actor(call.context.actor()?).limit(1).max_changes(0);
    Some(own.log(newest).await.ok()?.pop()?.seq)
}

fn result(path: &str, step: Option<u64>) -> Value {
    json!({"path": path, "step": step.filter(|step| *step > 0)})
}
