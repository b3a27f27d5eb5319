//! The ignore rules that a directory will have once the export has written its `.gitignore` files.

use std::path::Path;
use std::sync::Arc;

use crate::content::{Content, unless_damaged};
use crate::folder::rules::{GITIGNORE, Rules};
use crate::model::{Entry, FileKind, FilePath, Result, limits};

pub(super) fn incoming_rules(
    dir: &Path,
    wanted: &[(FilePath, Arc<Entry>)],
    content: &Content,
) -> Result<Rules> {
    let mut texts = Vec::new();
    for (path, entry) in wanted {
        if path.name() == GITIGNORE
            && entry.kind == FileKind::File
            && let Some(parent) = path.parent()
        {
            texts.push((parent, text_of(entry, content)?));
        }
    }
    Ok(Rules::of_transfer(dir).with_gitignores(texts))
}

/// Rules that cannot be read may cover anything.
fn text_of(entry: &Entry, content: &Content) -> Result<Vec<u8>> {
    const EVERYTHING: &str = "*";
    if entry.size > limits::TEXT.most {
        return Ok(EVERYTHING.into());
    }
    Ok(unless_damaged(content.read(entry))?.map_or(EVERYTHING.into(), Vec::from))
}
