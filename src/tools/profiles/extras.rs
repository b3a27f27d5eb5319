//! Opt-in tools that every profile offers, whether or not the system that it copies has them.

use std::fmt::Write as _;

use serde_json::{Value, json};

use super::crux::{self, results};
use crate::backend::unsupported;
use crate::model::Result;
use crate::tools::common::arguments::Kind::{Flag, Integer, Text, TextOrEmpty};
use crate::tools::common::arguments::Parameter;
use crate::tools::common::output::{Output, fitting};
use crate::tools::common::reading;
use crate::tools::spec::OptIn;
use crate::tools::spec::{Call, Effect, Role, Spec};
use crate::{DiffOptions, FileDiff, MoveOptions, WriteOptions, text};

const PATH: Parameter = Parameter::required("path", Text, "The file's path.");
const RECORDS_SHOWN: usize = 50;

const COPY: Spec = Spec {
    key: "copyFile",
    name: ("copy", "WorkspaceFile"),
    description: "Copy a file or a directory.",
    parameters: &[
        Parameter::required("from", Text, "The path to copy."),
        Parameter::required("to", Text, "The copy's whole path, with the name."),
        Parameter::optional("overwrite", Flag, "Replace a file at that path. Default: false."),
    ],
    role: Role::Other,
    effect: Effect::Changes,
    opt_in: Some(OptIn::Copy),
    run: |call| Box::pin(copy(call)),
};

const APPEND: Spec = Spec {
    key: "appendFile",
    name: ("append", "WorkspaceFile"),
    description: "Add text to the end of a file, which is created if it is missing.",
    parameters: &[
        PATH,
        Parameter::required(
            "content",
            TextOrEmpty,
            "The text to add, with any line break before it.",
        ),
    ],
    role: Role::Other,
    effect: Effect::Changes,
    opt_in: Some(OptIn::Append),
    run: |call| Box::pin(append(call)),
};

const HISTORY: Spec = Spec {
    key: "historyFile",
    name: ("history", "WorkspaceFile"),
    description: "List a file's changes, newest first, through renames and deletions.",
    parameters: &[
        PATH,
        Parameter::optional(
            "before",
            Integer(1),
            "Only versions below this one, for the next page.",
        ),
    ],
    role: Role::Other,
    effect: Effect::Reads,
    opt_in: Some(OptIn::History),
    run: |call| Box::pin(history(call)),
};

const DIFF: Spec = Spec {
    key: "diffFile",
    name: ("diff", "WorkspaceFile"),
    description: "Show how a file or directory changed between two versions. By default, its last change.",
    parameters: &[
        PATH,
        Parameter::optional("from", Integer(0), "The older version."),
        Parameter::optional("to", Integer(0), "The newer version. Default: the present."),
        Parameter::optional("offset", Integer(0), "The byte of the diff to start at. Default: 0."),
    ],
    role: Role::Other,
    effect: Effect::Reads,
    opt_in: Some(OptIn::Diff),
    run: |call| Box::pin(diff(call)),
};

pub(super) const FOR_CRUX: &[Spec] = &[COPY, APPEND, HISTORY, DIFF];

pub(super) const UNDO_AND_RENAME_IN_SNAKE_CASE: &[Spec] = &[
    snake_case("undo_file", OptIn::Undo, crux::UNDO),
    snake_case("rename_file", OptIn::Rename, crux::RENAME),
];

pub(super) const IN_SNAKE_CASE: &[Spec] = &[
    snake_case("copy_file", OptIn::Copy, COPY),
    snake_case("append_file", OptIn::Append, APPEND),
    snake_case("file_history", OptIn::History, HISTORY),
    snake_case("diff_file", OptIn::Diff, DIFF),
];

pub(super) const DELETE_IN_SNAKE_CASE: &[Spec] =
    &[snake_case("delete_file", OptIn::Delete, crux::DELETE)];

pub(super) const FOR_DAWN: &[Spec] = &[
    on_file(OptIn::Delete, crux::DELETE),
    on_file(OptIn::Undo, crux::UNDO),
    on_file(OptIn::Rename, crux::RENAME),
    on_file(OptIn::Copy, COPY),
    on_file(OptIn::Append, APPEND),
    on_file(OptIn::History, HISTORY),
    on_file(OptIn::Diff, DIFF),
];

/// `copyWorkspaceFile` as `copyFile`.
const fn on_file(opt_in: OptIn, spec: Spec) -> Spec {
    Spec { name: (spec.name.0, "File"), opt_in: Some(opt_in), ..spec }
}

const fn snake_case(name: &'static str, opt_in: OptIn, spec: Spec) -> Spec {
    Spec { key: name, name: ("", name), opt_in: Some(opt_in), ..spec }
}

async fn copy(call: Call) -> Result<Output> {
    let (from, to) = (call.path("from")?, call.path("to")?);
    let options = MoveOptions::new().overwrite(call.arguments.flag("overwrite"));
    let info = call.files.copy(&from, &to, options, &call.context).await?;
    Ok(results::changed(results::entry(&call, &info)))
}

async fn append(call: Call) -> Result<Output> {
    let path = call.path("path")?;
    let content = call.arguments.text("content")?;
    let added = reading::encode_for(&call.files, &path, content, &call.context).await?;
    let info = call
        .files
        .write(&path, added.into(), WriteOptions::new().append(true), &call.context)
        .await?;
    Ok(results::changed(results::entry(&call, &info)))
}

async fn history(call: Call) -> Result<Output> {
    let history = call.files.as_history().ok_or_else(|| unsupported("keep history"))?;
    let before = call.arguments.integer("before").unwrap_or(u64::MAX);
    let records = history.history(&call.path("path")?, &call.context).await?;
    let mut versions: Vec<Value> =
        (records.iter().filter(|record| record.seq < before).take(RECORDS_SHOWN + 1))
            .map(|record| {
                let kept = record.changes.iter().find(|change| change.after.is_some());
                let change = kept.or(record.changes.first());
                json!({
                    "version": record.seq,
                    "operation": record.op.to_string(),
                    "time": record.time,
                    "actor": record.actor,
                    "path": change.map(|change| &change.path),
                    "size": kept.and_then(|change| Some(change.after.as_ref()?.size)),
                })
            })
            .collect();
    let shown = fitting(&versions, call.large_page_bytes()).min(RECORDS_SHOWN);
    let is_cut = !versions.split_off(shown).is_empty();
    let mut result = json!({"versions": versions});
    if let Some(last) = versions.last().filter(|_| is_cut) {
        result["truncated"] = true.into();
        result["note"] =
            format!("Older versions follow. Repeat the call with before: {}.", last["version"])
                .into();
    }
    Ok(Output::new(result.to_string(), result))
}

async fn diff(call: Call) -> Result<Output> {
    let history = call.files.as_history().ok_or_else(|| unsupported("keep history"))?;
    let mut options = DiffOptions::new().path(call.path("path")?).bounded();
    if let Some(version) = call.arguments.integer("from") {
        options = options.from(version);
    }
    if let Some(version) = call.arguments.integer("to") {
        options = options.to(version);
    }
    let whole: String =
        history.diff(options, &call.context).await?.iter().map(FileDiff::to_text).collect();
    let page =
        text::window(&whole, call.arguments.count("offset").unwrap_or(0), call.large_page_bytes());
    let mut result = json!({"unified": &whole[page.clone()]});
    let mut shown =
        if whole.is_empty() { "No differences." } else { &whole[page.clone()] }.to_owned();
    if page.end < whole.len() {
        result["nextOffset"] = page.end.into();
        let _ = write!(
            shown,
            "\n[The diff has {} bytes. Repeat the call with offset {}.]",
            whole.len(),
            page.end
        );
    }
    Ok(Output::new(shown, result))
}
