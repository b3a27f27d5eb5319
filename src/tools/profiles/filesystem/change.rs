//! The tools that change files.

use super::answer;
use super::place::Place;
use crate::backend::Mount;
use crate::model::{Error, ErrorKind, FilePath, Result, limits};
use crate::text::{self, EditSummary, one_line};
use crate::tools::common::arguments::Arguments;
use crate::tools::common::output::{NOTE_BYTES, Output, clipped};
use crate::tools::spec::Call;
use crate::workspace::blocking;
use crate::{Edit, MoveOptions, WriteOptions};

const CONTEXT_LINES: usize = 4;
const ECHOED_CHARS: usize = 1000;

pub(super) async fn write(call: Call) -> Result<Output> {
    let (place, given) = (Place::of(&call, "path").await?, call.arguments.text("path")?);
    FilePath::check_names_a_file(given)?;
    place.require_parent(&call).await?;
    let content = call.arguments.text("content")?.to_owned().into();
    let written = call.files.write(&place.inner, content, WriteOptions::new(), &call.context).await;
    written.map_err(|error| place.explain(error, "open"))?;
    Ok(answer(format!("Successfully wrote to {}", one_line(given))))
}

pub(super) async fn create_directory(call: Call) -> Result<Output> {
    let place = Place::of(&call, "path").await?;
    if !place.stat(&call, "mkdir").await.is_ok_and(|existing| existing.is_dir()) {
        let made = call.files.mkdir(&place.inner, &call.context).await;
        made.map_err(|error| place.explain(error, "mkdir"))?;
    }
    Ok(answer(format!("Successfully created directory {}", one_line(call.arguments.text("path")?))))
}

pub(super) async fn rename(call: Call) -> Result<Output> {
    let Call { files, arguments, context, .. } = &call;
    let (source, destination) = (arguments.text("source")?, arguments.text("destination")?);
    let from = Place::at(&call, source, false).await?;
    let to = Place::at(&call, destination, false).await?;
    to.require_parent(&call).await?;
    if to.stat(&call, "rename").await.is_ok() {
        let message = format!("Destination already exists: {}", to.shown());
        return Err(Error::new(ErrorKind::AlreadyExists, message));
    }
    let [from_source, to_source] = [&from, &to].map(|place| {
        let mount = Mount::covering(&call.settings.mounts, &FilePath::from_key(&place.inner));
        mount.filter(|mount| mount.source.is_some()).map(|mount| mount.path.clone())
    });
    let moved = async {
        if from_source == to_source {
            return files
                .rename(&from.inner, &to.inner, MoveOptions::new(), context)
                .await
                .map(drop);
        }
        // Each folder has a history of its own, so this is a step in each.
        if files.stat(&from.inner, context).await?.is_dir() {
            let message = "a directory cannot be moved from one allowed directory to another";
            return Err(Error::new(ErrorKind::Unsupported, message).with_hint("move its files"));
        }
        files.copy(&from.inner, &to.inner, MoveOptions::new(), context).await?;
        let deleted = files.delete(&from.inner, false, context).await;
        // A refused move must leave no copy, which would also block its repeat after an approval.
        if let Err(error) = &deleted
            && matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::Conflict)
        {
            files.delete(&to.inner, false, &context.unguarded()).await?;
        }
        deleted
    };
    moved.await.map_err(|error| from.explain(error, "rename"))?;
    let stayed = call.what_stayed(&from.inner).await;
    Ok(answer(format!(
        "Successfully moved {} to {}{stayed}",
        one_line(source),
        one_line(destination)
    )))
}

pub(super) async fn edit(mut call: Call) -> Result<Output> {
    let (place, given) = (Place::of(&call, "path").await?, call.arguments.take_objects("edits"));
    let edit_of = |one: &Arguments| {
        let edit = Edit::new(one.text("oldText")?, one.text("newText")?);
        Ok(edit.or_reindented().with_hunks(CONTEXT_LINES))
    };
    let edits: Vec<_> = given.iter().map(edit_of).collect::<Result<_>>()?;
    let outcome = if call.arguments.flag("dryRun") {
        rehearse(&call, &place, edits.clone()).await
    } else {
        let edited =
            call.files.edit(&place.inner, edits.clone(), WriteOptions::new(), &call.context);
        edited.await.map(|edited| edited.summary)
    };
    let summary = match outcome {
        Err(error) if error.kind() == ErrorKind::NoMatch => {
            let failed = &given[first_failing(&call, &place, edits).await];
            let (old, cause) =
                (clipped(failed.text("oldText")?, ECHOED_CHARS), place.explain(error, "open"));
            let message = format!("Could not find exact match for edit:\n{old}\n[{cause}]");
            return Err(Error::new(ErrorKind::NoMatch, message));
        }
        Err(error) if error.kind() == ErrorKind::AmbiguousMatch => {
            return Err(place
                .explain(error, "open")
                .with_hint("include more of the text around it"));
        }
        outcome => outcome.map_err(|error| place.explain(error, "open"))?,
    };
    Ok(answer(fenced_diff(&call, &place, &summary)).noting_endings(&summary))
}

async fn rehearse(call: &Call, place: &Place, edits: Vec<Edit>) -> Result<EditSummary> {
    let content = call.files.read(&place.inner, limits::TEXT.most, &call.context).await?;
    let edited = blocking(move || text::apply_edits(&content, &edits)).await;
    Ok(edited.map_err(|error| error.in_file(&place.inner))?.1)
}

/// The index of the edit that stops `edits`.
async fn first_failing(call: &Call, place: &Place, edits: Vec<Edit>) -> usize {
    let (mut passing, mut failing) = (0, edits.len());
    while failing - passing > 1 {
        let middle = passing.midpoint(failing);
        match rehearse(call, place, edits[..middle].to_vec()).await {
            Ok(_) => passing = middle,
            Err(_) => failing = middle,
        }
    }
    passing
}

fn fenced_diff(call: &Call, place: &Place, summary: &EditSummary) -> String {
    let (path, rule) = (place.shown(), "=".repeat(67));
    let mut diff = format!("Index: {path}\n{rule}\n--- {path}\toriginal\n+++ {path}\tmodified\n");
    diff.extend(summary.hunks.iter().map(text::Hunk::to_text));
    let room = call.page_bytes() - 2 * NOTE_BYTES;
    if diff.len() > room {
        diff.replace_range(diff.floor_char_boundary(room).., "\n[The diff is cut here.]\n");
    }
    let longest_run = diff.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.clamp(2, NOTE_BYTES / 3) + 1);
    format!("{fence}diff\n{diff}{fence}\n\n")
}
