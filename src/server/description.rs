//! What `cairn stat` and the `stat` route say about a file.

use schemars::JsonSchema;
use serde::Serialize;

use crate::Workspace;
use crate::model::{FileInfo, FileKind, Result};

/// A file, with what only a look at that one path tells.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Description {
    #[serde(flatten)]
    file: FileInfo,
    /// A symlink's target.
    target: Option<String>,
    /// The MIME type that it was given, or else the one that its name suggests.
    content_type: Option<String>,
}

impl Description {
    /// Without `follow`, a symlink describes itself and names its target.
    pub async fn of_path(files: &Workspace, path: &str, follow: bool) -> Result<Self> {
        let file = if follow { files.stat(path).await } else { files.stat_link(path).await }?;
        if file.kind != FileKind::Symlink {
            return Ok(file.into());
        }
        let target = files.read_link(&file.path).await?;
        Ok(Self::of_link(file, target))
    }

    pub fn of_link(link: FileInfo, target: String) -> Self {
        Self { target: Some(target), ..link.into() }
    }
}

impl From<FileInfo> for Description {
    fn from(file: FileInfo) -> Self {
        Self { content_type: file.content_type().map(str::to_owned), file, target: None }
    }
}
