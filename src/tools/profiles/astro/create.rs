//! The tool that makes a file for the reply.

use serde_json::json;

use crate::WriteOptions;
use crate::backend::{Mount, create_new};
use crate::model::{Error, ErrorKind, FilePath, Result, quoted};
use crate::tools::common::output::Output;
use crate::tools::spec::Call;

/// Astro's file service keeps these for its own files.
const RESERVED_ENDINGS: [&str; 3] = [".blob", ".meta.json", ".tmp"];

pub(super) async fn create(call: Call) -> Result<Output> {
    let Call { files, arguments, context, .. } = &call;
    let name = arguments.text("name")?;
    check_name(name)?;
    let (named, mounts) = (FilePath::parse(&call.path("name")?)?, &call.settings.mounts);
    // The model cannot name a directory. If the root is not writable, use the first mount that is.
    let is_open = Mount::covering(mounts, &named).is_some_and(|mount| mount.writable);
    let home = mounts.iter().find(|mount| mount.writable).filter(|_| !is_open);
    let path = home.map_or(Ok(named), |mount| mount.path.join(name))?.as_str().to_owned();
    let taken = || {
        let message = format!("{} exists already; choose another name", quoted(name));
        Error::new(ErrorKind::AlreadyExists, message)
    };
    let mut options = WriteOptions::new();
    if let Some(mime_type) = arguments.optional_text("mimeType") {
        options = options.mime_type(mime_type);
    }
    let content = arguments.text("content")?.to_owned();
    let info = match create_new(files.as_ref(), &path, content.into(), options, context).await {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Err(taken()),
        outcome => outcome?,
    };
    let result =
        json!({"attached": name, "path": info.path, "mimeType": info.mime_type, "size": info.size});
    let shown = if home.is_some() {
        json!({"attached": name, "path": path})
    } else {
        json!({"attached": name})
    };
    Ok(Output::new(shown.to_string(), result))
}

fn check_name(name: &str) -> Result<()> {
    let fault = if matches!(name, "." | "..") || name.contains(['/', '\\']) {
        "is not a plain file name"
    } else if RESERVED_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
        "has a reserved ending (.blob, .meta.json or .tmp)"
    } else {
        return Ok(());
    };
    Err(Error::invalid(format!("{} {fault}; choose a name such as report.md", quoted(name))))
}
