//! Checks of the optional operations. A backend may refuse each of them as unsupported, but one
//! that it does support must pass its check.

use super::{Check, Trial, refused, same, unsupported};
use crate::model::ErrorKind::{
    AlreadyExists, Conflict, DirectoryNotEmpty, NotADirectory, NotFound,
};
use crate::model::{FileKind, Result};
use crate::{MoveOptions, SearchOptions, WriteOptions};

pub(super) const CHECKS: &[Check] = &[
    ("versions", |t| Box::pin(versions(t))),
    ("rename", |t| Box::pin(rename(t))),
    ("delete", |t| Box::pin(delete(t))),
    ("mkdir", |t| Box::pin(mkdir(t))),
    ("touch", |t| Box::pin(touch(t))),
    ("index_text", |t| Box::pin(index_text(t))),
    ("snapshot", |t| Box::pin(snapshot(t))),
    ("history", |t| Box::pin(history(t))),
];

async fn versions(t: &Trial<'_>) -> Result<()> {
    let version = t.write("f", "one").await?.version;
    if version == 0 {
        return Err(unsupported("tell versions apart"));
    }
    same("the version in stat", t.stat("f").await?.version, version)?;
    let expecting = || WriteOptions::new().if_version(version);
    t.write_with("f", "two", expecting()).await?;
    refused("a stale version", t.write_with("f", "six", expecting()).await, Conflict)?;
    same("a file after a stale write", t.text("f").await?, "two")
}

async fn rename(t: &Trial<'_>) -> Result<()> {
    let rename = |from: &str, to: &str, overwrite| {
        let (from, to, options) =
            (t.path(from), t.path(to), MoveOptions::new().overwrite(overwrite));
        async move { t.files.rename(&from, &to, options, t.context).await }
    };
    for name in ["a", "b", "old/stale"] {
        t.write(name, name).await?;
    }
    same("a moved file's path", rename("a", "d/a", false).await?.path, t.path("d/a"))?;
    refused("a moved file's old path", t.stat("a").await, NotFound)?;
    refused("moving a missing file", rename("a", "c", false).await, NotFound)?;
    refused("moving over a file", rename("b", "d/a", false).await, AlreadyExists)?;
    same("a moved file", t.text("d/a").await?, "a")?;
    rename("b", "d/a", true).await?;
    same("moving into itself fails", rename("d", "d/e", false).await.is_err(), true)?;
    rename("d", "old", true).await?;
    refused("what a replaced directory held", t.stat("old/stale").await, NotFound)?;
    same("a file in a moved directory", t.text("old/a").await?, "b")
}

async fn delete(t: &Trial<'_>) -> Result<()> {
    for name in ["f", "d/e/f", "d2"] {
        t.write(name, "x").await?;
    }
    let (file, directory) = (t.path("f"), t.path("d"));
    t.files.delete(&file, false, t.context).await?;
    refused("a deleted file", t.stat("f").await, NotFound)?;
    refused("deleting a missing file", t.files.delete(&file, false, t.context).await, NotFound)?;
    let shallow = t.files.delete(&directory, false, t.context).await;
    refused("deleting a full directory", shallow, DirectoryNotEmpty)?;
    t.files.delete(&directory, true, t.context).await?;
    refused("a deleted directory", t.stat("d").await, NotFound)?;
    same("a deleted directory's neighbour", t.text("d2").await?, "x")
}

async fn mkdir(t: &Trial<'_>) -> Result<()> {
    let path = t.path("a/b");
    for _ in 0..2 {
        same("a new directory", t.files.mkdir(&path, t.context).await?.kind, FileKind::Directory)?;
    }
    same("a new directory's children", t.files.list_dir(&path, t.context).await?.len(), 0)?;
    let file = t.write("f", "x").await?.path;
    refused("a directory over a file", t.files.mkdir(&file, t.context).await, NotADirectory)
}

async fn touch(t: &Trial<'_>) -> Result<()> {
    let before = t.write("f", "x").await?;
    let after = t.files.touch(&before.path, t.context).await?;
    same("a touch turns time back", after.modified < before.modified, false)?;
    same("a touched file", t.text("f").await?, "x")?;
    refused("touching a missing file", t.files.touch(&t.path("no"), t.context).await, NotFound)
}

async fn index_text(t: &Trial<'_>) -> Result<()> {
    t.write("f", "x").await?;
    t.files.index_text(&t.path("note"), "plover", serde_json::Map::new(), t.context).await?;
    refused("indexed text as a file", t.stat("note").await, NotFound)?;
    let found = t.files.search("plover", SearchOptions::new().path(t.root.as_str()), t.context);
    same("indexed text", t.names(found.await?.hits.iter().map(|hit| &hit.path)), "note")
}

async fn snapshot(t: &Trial<'_>) -> Result<()> {
    let path = t.write("f", "one").await?.path;
    let view = t.files.snapshot(t.context).await?.ok_or_else(|| unsupported("freeze"))?;
    t.write("f", "two").await?;
    same("a snapshot's file", view.read(&path, 9, t.context).await?, "one")
}

async fn history(t: &Trial<'_>) -> Result<()> {
    let history = t.files.as_history().ok_or_else(|| unsupported("keep history"))?;
    let path = t.write("f", "one").await?.path;
    t.write("f", "two").await?;
    same("the records of two writes", history.history(&path, t.context).await?.len(), 2)?;
    history.undo(Some(&path), t.context).await?;
    same("a file after undo", t.text("f").await?, "one")?;
    history.redo(Some(&path), t.context).await?;
    same("a file after redo", t.text("f").await?, "two")
}
