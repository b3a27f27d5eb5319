//! Opens the file that a call names as a document.

use crate::documents::Document;
use crate::model::{Error, FileInfo, Result, quoted};
use crate::tools::common::source::with_source;
use crate::tools::spec::Call;

/// Runs `read` on the file that the call's `path` names.
pub(super) async fn with_document<T: Send + 'static>(
    call: &Call,
    read: impl FnOnce(&Document<'_>) -> Result<T> + Send + 'static,
) -> Result<(FileInfo, T)> {
    let path = call.path("path")?;
    let info = call.files.stat(&path, &call.context).await?;
    if info.is_dir() {
        return Err(Error::is_a_directory(quoted(&path)));
    }
    let encoding = call.encoding()?;
    let result = with_source(&call.files, &path, info.size, &call.context, move |source| {
        let document = Document::open(source, encoding)?;
        Ok((document.form(), read(&document)?))
    });
    let (form, result) = result.await.map_err(|error| error.in_file(&path))?;
    if let Some(form) = form {
        call.notes.form(&path, form, encoding.is_some());
    }
    Ok((info, result))
}
