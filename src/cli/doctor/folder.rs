//! Whether the tracked folder can be saved, and whether its watcher does its job.

use super::finding::Finding;
use crate::cli::missing::how_to_get_a_folder;
use crate::cli::session::Session;
use crate::cli::ui::output::count;
use crate::folder::WatcherHealth;
use crate::model::quoted;
use crate::{Result, Workspace};

pub(super) const FOLDER: &str = "folder";
pub(super) const WATCHER: &str = "watcher";

pub(super) async fn check(session: &Session) -> [Finding; 2] {
    check_both(session).await.unwrap_or_else(|error| {
        let cure = "mend that, and see with `cairn status` that the folder can be saved again";
        let watcher = Finding::skipped(WATCHER, "the folder cannot be saved");
        [Finding::of_error(FOLDER, &error, cure), watcher]
    })
}

async fn check_both(session: &Session) -> Result<[Finding; 2]> {
    let workspace = session.workspace();
    if workspace.folder().await?.is_none() {
        let advice = how_to_get_a_folder(session).await?;
        return Ok([
            Finding::skipped(FOLDER, format!("you are in no tracked folder; {advice}")),
            Finding::skipped(WATCHER, "only a tracked folder has one"),
        ]);
    }
    let status = workspace.status().await?;
    let path = quoted(&status.folder.to_string_lossy());
    let folder = if status.unwritten.is_empty() {
        let changes = count(status.changes.len(), "unsaved change");
        Finding::ok(FOLDER, format!("{path} is tracked, and has {changes}"))
    } else {
        let paths = count(status.unwritten.len(), "saved path");
        Finding::warning(
            FOLDER,
            format!("{paths} could not be written to {path}"),
            "`cairn status` names them; make them writable, and run `cairn save`",
        )
    };
    Ok([folder, check_watcher(&workspace).await?])
}

async fn check_watcher(workspace: &Workspace) -> Result<Finding> {
    let slow = |cause: &str, cure: &str| {
        Finding::warning(WATCHER, format!("{cause}, so each save scans the whole folder"), cure)
    };
    Ok(match workspace.check_watcher().await? {
        WatcherHealth::Watching => Finding::ok(WATCHER, "it is running, and sees every change"),
        WatcherHealth::NotNeeded => Finding::ok(WATCHER, "a folder this small needs none"),
        WatcherHealth::SwitchedOff => Finding::skipped(WATCHER, "CAIRN_WATCHER is `off`"),
        WatcherHealth::Unsupported => {
            Finding::skipped(WATCHER, "only Linux has one; here each save scans the folder")
        }
        WatcherHealth::NotLocal => slow(
            "the folder's file system may not report every change",
            "move the folder to a local disk",
        ),
        WatcherHealth::Refused => slow(
            "the system has refused it the watches that it needs",
            "raise `fs.inotify.max_user_watches` and `fs.inotify.max_user_instances` with \
             `sysctl`; the watcher tries again within five minutes",
        ),
        WatcherHealth::Silent => slow(
            "it does not start, or does not answer",
            "end any stopped `cairn watch-folder` process, and check that the store's file system \
             has sockets",
        ),
    })
}
