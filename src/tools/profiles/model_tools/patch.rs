//! OpenAI's `apply_patch`.

use serde_json::json;

use crate::backend::{Context, FilesystemBackend, create_new, unsupported};
use crate::model::{Error, ErrorKind, Result};
use crate::text::{FilePatch, parse_patch};
use crate::tools::common::output::{ENDINGS_NOTE, NOTE_BYTES, Output};
use crate::tools::spec::Call;
use crate::workspace::blocking;
use crate::{Edit, MoveOptions, WriteOptions};

/// How often a patch is tried while others keep changing its files.
const MAX_ATTEMPTS: usize = 16;

pub(super) async fn apply_patch(call: Call) -> Result<Output> {
    let input = call.arguments.text("input")?.to_owned();
    let patch = blocking(move || parse_patch(&input)).await?;
    for file in &patch {
        if let FilePatch::Add { path, .. } | FilePatch::Update { move_to: Some(path), .. } = file {
            call.check_not_outside(path).await?;
        }
    }
    let is_one_change = match &patch[..] {
        [FilePatch::Update { move_to, hunks, .. }] => move_to.is_none() || hunks.is_empty(),
        files => files.len() == 1,
    };
    let applied = if is_one_change {
        apply(&call, call.files.as_ref(), &call.context, &patch).await
    } else {
        apply_together(&call, &patch).await
    };
    let lines = applied?;
    let mut bytes = NOTE_BYTES;
    let fits = |line: &&String| {
        bytes += line.len() + 1;
        bytes <= call.page_bytes()
    };
    let mut shown: Vec<_> = lines.iter().take_while(fits).cloned().collect();
    if shown.len() < lines.len() {
        shown.push(format!("[and {} more]", lines.len() - shown.len()));
    }
    Ok(Output::new(shown.join("\n"), json!({"files": patch.len()})))
}

async fn apply_together(call: &Call, patch: &[FilePatch]) -> Result<Vec<String>> {
    for file in patch {
        let (path, move_to) = match file {
            FilePatch::Add { path, .. } | FilePatch::Delete { path } => (path, &None),
            FilePatch::Update { path, move_to, .. } => (path, move_to),
        };
        for path in move_to.iter().chain([path]) {
            if !call.is_in_workspace(&call.resolve(path)?) {
                return Err(unsupported("make several changes as one step")
                    .with_hint("send one patch for each change"));
            }
        }
    }
    let mut attempts = 1;
    loop {
        let (transaction, files) = call.transaction().await?;
        // The policy judges the whole when it is committed.
        let lines = apply(call, files.as_ref(), &call.context.unguarded(), patch).await?;
        match transaction.commit().await {
            Err(error) if is_lost_race(&error) && attempts < MAX_ATTEMPTS => attempts += 1,
            committed => return committed.map(|_| lines),
        }
    }
}

fn is_lost_race(error: &Error) -> bool {
    error.kind() == ErrorKind::Conflict && !error.paths().is_empty()
}

/// Returns what to tell the model.
async fn apply(
    call: &Call,
    files: &dyn FilesystemBackend,
    context: &Context,
    patch: &[FilePatch],
) -> Result<Vec<String>> {
    let (mut lines, mut tolerated_endings) = (Vec::new(), false);
    for file in patch {
        match file {
            FilePatch::Add { path, content } => {
                let (path, content) = (call.resolve(path)?, content.clone().into());
                let created = create_new(files, &path, content, WriteOptions::new(), context).await;
                created.map_err(|error| match error.kind() {
                    ErrorKind::AlreadyExists => {
                        error.with_hint("update it, or delete it earlier in the same patch")
                    }
                    _ => error,
                })?;
                lines.push(format!("Created {}", call.shown(&path)));
            }
            FilePatch::Delete { path } => {
                let path = call.resolve(path)?;
                files.delete(&path, false, context).await?;
                lines.push(format!("Deleted {}", call.shown(&path)));
            }
            FilePatch::Update { path, move_to, hunks } => {
                let path = call.resolve(path)?;
                if !hunks.is_empty() {
                    let update = vec![Edit::of_patch(hunks.clone())];
                    let edited = files.edit(&path, update, WriteOptions::new(), context).await;
                    tolerated_endings |=
                        edited.map_err(leading_with_cause)?.summary.tolerated_endings;
                    lines.push(format!("Updated {}", call.shown(&path)));
                }
                if let Some(to) = move_to {
                    let to = call.resolve(to)?;
                    files.rename(&path, &to, MoveOptions::new(), context).await?;
                    lines.push(format!("Moved {} to {}", call.shown(&path), call.shown(&to)));
                }
            }
        }
    }
    lines.extend(tolerated_endings.then(|| ENDINGS_NOTE.to_owned()));
    Ok(lines)
}

/// Models know these failures by their first words, so the file's name goes after them.
fn leading_with_cause(error: Error) -> Error {
    match error.kind() {
        ErrorKind::NoMatch | ErrorKind::AmbiguousMatch => error.naming_file_last(),
        _ => error,
    }
}
