//! The tools that change files.

use serde_json::json;
use unicode_normalization::UnicodeNormalization;

use super::wording::{Answer, Failure, echoed, with_slash};
use crate::backend::create_new;
use crate::model::{Error, ErrorDetail, ErrorKind, FileInfo, Result, quoted};
use crate::tools::common::output::Output;
use crate::tools::spec::Call;
use crate::{Edit, WriteOptions};

pub(super) async fn write(call: Call) -> Answer {
    let path = call.path("file_path")?;
    let refusal = |kind, why| Failure::new(kind, format!("Cannot write to {path} because {why}"));
    let exists = || {
        let why = "it already exists. Read and then make an edit, or write to a new path.";
        refusal(ErrorKind::AlreadyExists, why)
    };
    if existing(&call, &path).await?.is_some_and(|info| info.is_dir()) {
        return Err(refusal(ErrorKind::IsADirectory, "it is a directory."));
    }
    if !call.arguments.flag_or("create_parent_dirs", true) {
        require_parent(&call, &path, "create_parent_dirs").await?;
    }
    let (content, options) = (call.arguments.text("content")?.to_owned(), WriteOptions::new());
    let written = if call.arguments.flag("overwrite") {
        call.files.write(&path, content.into(), options, &call.context).await
    } else {
        create_new(call.files.as_ref(), &path, content.into(), options, &call.context).await
    };
    let info = written.map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => exists(),
        _ => error.into(),
    })?;
    let result = json!({"path": info.path, "size": info.size, "version": info.version});
    Ok(Output::new(format!("Successfully wrote to {}", quoted(&path)), result))
}

pub(super) async fn edit(call: Call) -> Answer {
    let path = call.path("file_path")?;
    let old = call.arguments.text("old_string")?;
    let edit = Edit::new(old, call.arguments.text("new_string")?)
        .in_encoding(call.arguments.optional_text("encoding"));
    let edit = if call.arguments.flag("replace_all") { edit.all() } else { edit };
    let edited = call.files.edit(&path, vec![edit], WriteOptions::new(), &call.context).await;
    let edited = edited.map_err(|error| edit_failure(error, &path, old))?;
    let (info, count) = (&edited.info, edited.replacements);
    Ok(Output::new(
        format!("Successfully replaced {count} occurrence(s) in {}", quoted(&path)),
        json!({"path": info.path, "occurrences": count, "version": info.version}),
    )
    .noting_endings(&edited.summary))
}

/// VoltAgent's sentence, and below it what the backend knows besides.
fn edit_failure(error: Error, path: &str, old: &str) -> Failure {
    let old = echoed(old);
    let not_found = format!("Error: String not found in file: {old}");
    let text = match error.detail() {
        Some(ErrorDetail::NearestLine { line, text, differs_in_whitespace }) => {
            let nearest = ErrorDetail::describe_line(*line, text, *differs_in_whitespace);
            let hint = error.hint().map(|hint| format!("; {hint}")).unwrap_or_default();
            format!("{not_found}\nThe nearest is {nearest}{hint}.")
        }
        Some(ErrorDetail::Occurrences { count, lines, truncated }) => format!(
            "Error: String {old} appears {count} times in file. Use replace_all=true to replace \
             all instances, or provide a more specific string with surrounding context.\n\
             It is on {}.",
            ErrorDetail::describe_lines(lines, *truncated)
        ),
        _ if error.kind() == ErrorKind::NoMatch => not_found,
        _ => return Failure::of_file(error, path),
    };
    Failure::new(error.kind(), text)
}

pub(super) async fn delete(call: Call) -> Answer {
    let path = call.path("file_path")?;
    let recursive = call.arguments.flag("recursive");
    if !recursive && is_directory_itself(&call, &path).await? {
        return Err(Failure::is_a_directory(&path));
    }
    let deleted = call.files.delete(&path, recursive, &call.context).await;
    deleted.map_err(|error| Failure::of_file(error, &path))?;
    Ok(Output::new(format!("Successfully deleted {}", quoted(&path)), json!({"path": path})))
}

pub(super) async fn mkdir(call: Call) -> Answer {
    let path = call.path("path")?;
    let directory = with_slash(&path);
    if existing(&call, &path).await?.is_some_and(|info| !info.is_dir()) {
        let text =
            format!("Cannot create directory {directory} because a file exists at that path.");
        return Err(Failure::new(ErrorKind::NotADirectory, text));
    }
    if !call.arguments.flag_or("recursive", true) {
        require_parent(&call, &path, "recursive").await?;
    }
    call.files.mkdir(&path, &call.context).await?;
    let text = format!("Successfully created directory {}", quoted(&directory));
    Ok(Output::new(text, json!({"path": path})))
}

pub(super) async fn rmdir(call: Call) -> Answer {
    let path = call.path("path")?;
    let directory = quoted(&with_slash(&path));
    if path == "/" {
        return Err(Failure::new(ErrorKind::InvalidInput, "Cannot remove root directory '/'."));
    }
    if !is_directory_itself(&call, &path).await? {
        let kind = existing(&call, &path).await?;
        let kind = kind.map_or(ErrorKind::NotFound, |_| ErrorKind::NotADirectory);
        return Err(Failure::new(kind, format!("Directory {directory} not found.")));
    }
    let removed = call.files.delete(&path, call.arguments.flag("recursive"), &call.context).await;
    removed.map_err(|error| match error.kind() {
        kind @ ErrorKind::DirectoryNotEmpty => Failure::new(
            kind,
            format!("Directory {directory} is not empty. Use recursive=true to remove it."),
        ),
        _ => error.into(),
    })?;
    Ok(Output::new(format!("Successfully removed directory {directory}"), json!({"path": path})))
}

async fn existing(call: &Call, path: &str) -> Result<Option<FileInfo>> {
    match call.files.stat(path, &call.context).await {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

fn parent_and_name(path: &str) -> (&str, &str) {
    let (parent, name) = path.rsplit_once('/').unwrap_or_default();
    (if parent.is_empty() { "/" } else { parent }, name)
}

async fn require_parent(call: &Call, path: &str, flag: &str) -> Answer<()> {
    let (parent, _) = parent_and_name(path);
    existing(call, parent).await?.map(drop).ok_or_else(|| {
        let parent = quoted(&with_slash(parent));
        let text =
            format!("Parent directory {parent} does not exist. Use {flag}=true to create it.");
        Failure::new(ErrorKind::NotFound, text)
    })
}

/// Whether `path` is a directory, and not a symlink to one, which is deleted like a file.
async fn is_directory_itself(call: &Call, path: &str) -> Result<bool> {
    // A broken link cannot be followed, yet it can be deleted.
    let broken = [ErrorKind::NotADirectory, ErrorKind::LimitExceeded, ErrorKind::InvalidInput];
    match existing(call, path).await {
        Ok(Some(info)) if info.is_dir() => {}
        Err(error) if !broken.contains(&error.kind()) => return Err(error),
        _ => return Ok(false),
    }
    let (parent, name) = parent_and_name(path);
    let unfollowed = with_slash(&call.files.real_path(parent, &call.context).await?) + name;
    Ok(call.files.real_path(path, &call.context).await?.nfc().eq(unfollowed.nfc()))
}
