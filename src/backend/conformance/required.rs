//! What every backend must do, by itself or through the default methods.

use bytes::Bytes;

use super::{Check, Trial, refused, same};
use crate::model::ErrorKind::{
    AlreadyExists, IsADirectory, LimitExceeded, NoMatch, NotADirectory, NotFound,
};
use crate::model::{FileKind, Result};
use crate::{
    Edit, GlobOptions, GrepOptions, ListOptions, MoveOptions, SearchOptions, WriteOptions,
};

pub(super) const CHECKS: &[Check] = &[
    ("write", |t| Box::pin(write(t))),
    ("ranges", |t| Box::pin(ranges(t))),
    ("errors", |t| Box::pin(errors(t))),
    ("create_only", |t| Box::pin(create_only(t))),
    ("append", |t| Box::pin(append(t))),
    ("list", |t| Box::pin(list(t))),
    ("edit", |t| Box::pin(edit(t))),
    ("find", |t| Box::pin(find(t))),
    ("copy", |t| Box::pin(copy(t))),
];

async fn write(t: &Trial<'_>) -> Result<()> {
    let name = "a/b/é 日.txt";
    for text in ["a long text\r\n", "é", ""] {
        let expected = (t.path(name), FileKind::File, text.len() as u64);
        for info in [t.write(name, text).await?, t.stat(name).await?] {
            same("a written file's facts", &(info.path, info.kind, info.size), &expected)?;
        }
        same("a written file", t.text(name).await?, text)?;
    }
    same("a file's parent", t.stat("a/b").await?.kind, FileKind::Directory)?;
    let missing = t.path("a/no/such");
    same("a missing path's real path", t.files.real_path(&missing, t.context).await?, missing)
}

async fn ranges(t: &Trial<'_>) -> Result<()> {
    let (path, all) = (t.path("f"), (0..=u8::MAX).collect::<Bytes>());
    t.files.write(&path, all.clone(), WriteOptions::new(), t.context).await?;
    for (range, expected) in
        [(0..u64::MAX, 0..256), (3..7, 3..7), (250..999, 250..256), (5..5, 0..0), (300..400, 0..0)]
    {
        let what = format!("the bytes {range:?}");
        same(&what, t.files.read_range(&path, range, t.context).await?, all.slice(expected))?;
    }
    same("a read at its limit", t.files.read(&path, 256, t.context).await?, all)?;
    refused("a read past its limit", t.files.read(&path, 255, t.context).await, LimitExceeded)
}

async fn errors(t: &Trial<'_>) -> Result<()> {
    t.write("d/f", "x").await?;
    refused("stat of a missing path", t.stat("no").await, NotFound)?;
    refused("reading a missing file", t.text("no").await, NotFound)?;
    let listed = t.files.list_dir(&t.path("no"), t.context).await;
    refused("listing a missing directory", listed, NotFound)?;
    refused("reading a directory", t.text("d").await, IsADirectory)?;
    refused("writing over a directory", t.write("d", "y").await, IsADirectory)?;
    refused("writing under a file", t.write("d/f/g", "y").await, NotADirectory)?;
    same("a file after refused writes", t.text("d/f").await?, "x")
}

async fn create_only(t: &Trial<'_>) -> Result<()> {
    let new = || WriteOptions::new().if_version(0);
    t.write_with("f", "first", new()).await?;
    refused(
        "version 0 for a file that exists",
        t.write_with("f", "x", new()).await,
        AlreadyExists,
    )?;
    same("a file after a refused write", t.text("f").await?, "first")
}

async fn append(t: &Trial<'_>) -> Result<()> {
    let append = || WriteOptions::new().append(true);
    t.write_with("f", "one", append()).await?;
    same("the size after an append", t.write_with("f", "two", append()).await?.size, 6)?;
    same("two appends", t.text("f").await?, "onetwo")
}

async fn list(t: &Trial<'_>) -> Result<()> {
    for name in ["z", "d/e/f", ".hidden", "d.txt"] {
        t.write(name, "x").await?;
    }
    let mut children = t.files.list_dir(&t.root, t.context).await?;
    children.sort_by(|a, b| a.path.cmp(&b.path));
    same("the children", t.names(children.iter().map(|info| &info.path)), ".hidden d d.txt z")?;
    let directories = children.iter().filter(|info| info.is_dir());
    same("the directories", t.names(directories.map(|info| &info.path)), "d")?;

    let options = ListOptions::new().recursive(true).limit(4);
    let first = t.files.list(&t.root, options.clone(), t.context).await?;
    same("a page", t.names(first.entries.iter().map(|info| &info.path)), ".hidden d.txt d d/e")?;
    let options = options.after(first.cursor.unwrap_or_default());
    let last = t.files.list(&t.root, options, t.context).await?;
    same("the next page", t.names(last.entries.iter().map(|info| &info.path)), "d/e/f z")?;
    same("the last page's cursor", last.cursor, None)
}

async fn edit(t: &Trial<'_>) -> Result<()> {
    let path = t.write("f", "a b a\r\n").await?.path;
    let edit = |edits| t.files.edit(&path, edits, WriteOptions::new(), t.context);
    let half = edit(vec![Edit::new("b", "c"), Edit::new("absent", "")]).await;
    refused("an edit of absent text", half, NoMatch)?;
    same("a file after a refused edit", t.text("f").await?, "a b a\r\n")?;
    same("the replacements", edit(vec![Edit::new("a", "x").all()]).await?.replacements, 2)?;
    same("an edited file", t.text("f").await?, "x b x\r\n")
}

async fn find(t: &Trial<'_>) -> Result<()> {
    for (name, text) in [("a.rs", "hay\nneedle\n"), ("d/b.rs", "hay"), ("d/c.md", "needle heron")] {
        t.write(name, text).await?;
    }
    let root = t.root.as_str();
    let found = t.files.glob("**/*.rs", GlobOptions::new().path(root), t.context).await?;
    same("glob", t.names(found.entries.iter().map(|info| &info.path)), "a.rs d/b.rs")?;
    let found = t.files.grep("ne+dle", GrepOptions::new().path(root), t.context).await?.matches;
    same("grep", t.names(found.iter().map(|line| &line.path)), "a.rs d/c.md")?;
    same("grep's lines", found.iter().map(|line| line.line).collect::<Vec<_>>(), [2, 1])?;
    let found = t.files.search("heron", SearchOptions::new().path(root), t.context).await?;
    same("search", t.names(found.hits.iter().map(|hit| &hit.path)), "d/c.md")
}

async fn copy(t: &Trial<'_>) -> Result<()> {
    let (from, to) = (t.write("a", "one").await?.path, t.path("d/b"));
    let copy =
        |overwrite| t.files.copy(&from, &to, MoveOptions::new().overwrite(overwrite), t.context);
    same("a copy's path", &copy(false).await?.path, &to)?;
    t.write("a", "two").await?;
    refused("copying over a file", copy(false).await, AlreadyExists)?;
    same("a copy", t.text("d/b").await?, "one")?;
    copy(true).await?;
    same("an overwritten copy", t.text("d/b").await?, "two")?;
    same("a copy's source", t.text("a").await?, "two")
}
