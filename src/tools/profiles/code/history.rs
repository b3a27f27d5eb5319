//! The tools that show steps and take them back.

use std::fmt::Write as _;

use serde_json::json;

use super::text::changed_paths;
use crate::backend::{HistoryBackend, unsupported};
use crate::model::{Error, ErrorKind, Operation, Record, Result, quoted};
use crate::text::{count_newlines, one_line, window};
use crate::tools::common::output::{NOTE_BYTES, Output, clipped};
use crate::tools::spec::Call;
use crate::{DiffOptions, LogOptions, Selection};

const STEPS_LISTED: usize = 8;
const COMMAND_CHARS: usize = 60;

pub(super) async fn undo(call: Call) -> Result<Output> {
    let (history, path, context) = (history(&call)?, call.optional_path("path")?, &call.context);
    let path = path.as_deref();
    let outcome = match (call.arguments.integer("step"), call.own_actor()?) {
        (Some(seq), actor) => {
            if let Some(actor) = actor {
                require_own(&call, seq, actor).await?;
            }
            history.undo_step(path, seq, context).await
        }
        (None, Some(actor)) => history.undo_of_actor(path, actor, context).await,
        (None, None) => history.undo(path, context).await,
    };
    reversed(&call, "Undid", outcome)
}

pub(super) async fn redo(call: Call) -> Result<Output> {
    let (history, path) = (history(&call)?, call.optional_path("path")?);
    let outcome = match call.own_actor()? {
        Some(actor) => history.redo_of_actor(path.as_deref(), actor, &call.context).await,
        None => history.redo(path.as_deref(), &call.context).await,
    };
    reversed(&call, "Redid what was undone in", outcome)
}

fn history(call: &Call) -> Result<&dyn HistoryBackend> {
    call.files.as_history().ok_or_else(|| unsupported("keep history"))
}

async fn require_own(call: &Call, seq: u64, actor: &str) -> Result<()> {
    let only_that = LogOptions::new().before(seq.saturating_add(1)).limit(1).max_changes(0);
    match log(call, only_that).await?.pop().filter(|step| step.seq == seq) {
        Some(step) if step.actor.as_deref() == Some(actor) => Ok(()),
        Some(step) => {
            let owner = step.actor.as_deref().map_or("someone else".to_owned(), quoted);
            let message = format!("step {seq} was made by {owner}, and you may undo only your own");
            Err(Error::new(ErrorKind::PermissionDenied, message)
                .with_hint("edit the files instead"))
        }
        None => Err(Error::new(ErrorKind::NotFound, format!("there is no step {seq}"))),
    }
}

async fn log(call: &Call, options: LogOptions) -> Result<Vec<Record>> {
    match &call.workspace {
        Some(workspace) => workspace.log(options).await,
        None => Ok(Vec::new()),
    }
}

fn reversed(call: &Call, verb: &str, outcome: Result<Record>) -> Result<Output> {
    // The library's own advice names a command that the model does not have.
    let record = outcome.map_err(|error| match error.kind() {
        ErrorKind::Conflict if !error.paths().is_empty() => {
            error.with_hint("undo the later steps first, or edit the files")
        }
        _ => error,
    })?;
    let of = record.took_back.as_ref().and_then(|taken| Some(*taken.steps.last()?.end()));
    let which = of.map_or("the last step".to_owned(), |of| format!("step {of}"));
    let text = format!(
        "{verb} {which}, as step {}.\n{}",
        record.seq,
        changed_paths(call, &record.changes)
    );
    Ok(Output::new(text.trim_end(), json!({"step": record.seq, "reversed": of})))
}

pub(super) async fn changes(call: Call) -> Result<Output> {
    let (arguments, path) = (&call.arguments, call.optional_path("path")?);
    let (mut text, selection) = match (arguments.integer("step"), arguments.optional_text("turn")) {
        (Some(_), Some(_)) => return Err(Error::invalid("give step or turn, not both")),
        (Some(seq), None) => (String::new(), Some(Selection::Records(vec![seq]))),
        (None, Some(turn)) => (String::new(), Some(Selection::Turn(turn.to_owned()))),
        (None, None) => latest(&call, path.as_deref()).await?,
    };
    let Some(selection) = selection else {
        return Ok(Output::new("[You have changed nothing yet.]", json!({"files": 0})));
    };
    let options = DiffOptions::new().paths(path).select(selection).bounded();
    let mut files = history(&call)?.diff(options, &call.context).await?;
    files.retain(|file| {
        !file.change.before.iter().chain(&file.change.after).any(|side| side.is_tool_output())
    });
    text.extend(files.iter().map(|file| file.to_text_with(|path| call.shown(path))));
    text.extend(files.is_empty().then_some("[No files changed.]"));

    let mut page =
        window(&text, arguments.count("offset").unwrap_or(0), call.page_bytes() - NOTE_BYTES);
    if let Some(newline) = text[page.clone()].rfind('\n').filter(|_| page.end < text.len()) {
        page.end = page.start + newline + 1;
    }
    let next = Some(page.end).filter(|end| *end < text.len());
    let mut shown = text[page].trim_end_matches('\n').to_owned();
    if let Some(next) = next {
        let left = count_newlines(&text.as_bytes()[next..]);
        let _ = write!(shown, "\n[{left} more lines. Go on with offset {next}, or give a path.]");
    }
    Ok(Output::new(shown, json!({"files": files.len(), "next_offset": next})))
}

/// A list of the caller's latest steps, and those whose diff follows it.
async fn latest(call: &Call, path: Option<&str>) -> Result<(String, Option<Selection>)> {
    let Some(actor) = call.context.actor() else { return Ok((String::new(), None)) };
    // Stored outputs and the starts of turns are steps too, so more are read than are listed.
    let options = LogOptions::new().actor(actor).limit(8 * STEPS_LISTED).max_changes(0);
    let mut steps = log(call, options.path(path.unwrap_or("/")).mark_taken_back()).await?;
    steps.retain(|step| !step.op.is_marker() && step.op != Operation::Offload);
    let Some(newest) = steps.first() else { return Ok((String::new(), None)) };
    let mut text = "Your latest steps:\n".to_owned();
    for step in steps.iter().take(STEPS_LISTED) {
        let command = step.command.as_deref().map(|line| clipped(&one_line(line), COMMAND_CHARS));
        let undone = if step.taken_back_by.is_some() { " (undone)" } else { "" };
        let _ = writeln!(text, "{} {}{undone}", step.seq, command.unwrap_or(step.op.to_string()));
    }
    let (title, selection) =
        match call.context.turn().filter(|turn| newest.turn.as_deref() == Some(turn)) {
            Some(turn) => {
                let (turn, actor) = (turn.to_owned(), actor.to_owned());
                ("This turn".to_owned(), Selection::TurnOfActor { turn, actor })
            }
            None => (format!("Step {}", newest.seq), Selection::Records(vec![newest.seq])),
        };
    Ok((format!("{text}{title}:\n"), Some(selection)))
}
