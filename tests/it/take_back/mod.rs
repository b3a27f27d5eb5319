//! Taking back one actor's work or one file, and getting through conflicts.

mod actors;
#[cfg(feature = "cli")]
mod commands;
mod conflicts;
mod git;
mod paths;
mod renames;
mod space;
mod travel;
mod undo;

use std::collections::BTreeMap;

use cairnfs::{Conflict, Edit, Error, ErrorDetail, MergeOptions, OnConflict, Store, Workspace};

/// Three words that are too far apart to conflict.
const TEXT: &str = "one\n-\ntwo\n-\nthree\n";

/// The namespace `main`, whose records 1, 2 and so on each write [`TEXT`] to one of `paths`.
async fn with_files(paths: &[&str]) -> Workspace {
    let files = Store::memory().workspace("main").unwrap();
    for path in paths {
        files.write(path, TEXT).await.unwrap();
    }
    files
}

/// Returns the step's number.
async fn edit(files: &Workspace, path: &str, old: &str, new: &str) -> u64 {
    files.edit(path, Edit::new(old, new)).await.unwrap();
    files.head().await.unwrap()
}

async fn text(files: &Workspace, path: &str) -> String {
    files.read_text(path).await.unwrap()
}

async fn contents(files: &Workspace) -> BTreeMap<String, String> {
    let mut contents = BTreeMap::new();
    for info in files.glob("**").await.unwrap() {
        let bytes = files.read(&info.path).await.unwrap();
        contents.insert(info.path, String::from_utf8_lossy(&bytes).into_owned());
    }
    contents
}

async fn names(files: &Workspace) -> Vec<String> {
    contents(files).await.into_keys().collect()
}

fn on_conflict(how: OnConflict) -> MergeOptions {
    MergeOptions::new().on_conflict(how)
}

fn conflicts_of(error: Error) -> Vec<Conflict> {
    match error.detail() {
        Some(ErrorDetail::Conflicts { files, .. }) => files.clone(),
        _ => panic!("no conflicts in {error:?}"),
    }
}

fn described(conflicts: &[Conflict]) -> Vec<String> {
    conflicts.iter().map(Conflict::to_string).collect()
}
