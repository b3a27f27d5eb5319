//! The checks of `cairn doctor`. Each gives a [`Finding`], and one that fails stops no other.
//!
//! Start at [`examine`], which runs them all. `store`, `sandbox`, `folder` and `hooks` each check
//! the thing that they are named for.

mod finding;
mod folder;
mod hooks;
mod sandbox;
mod store;

pub(super) use self::finding::{Finding, Status};
use super::session::Session;

/// Runs every check. `unopened` has the user's options but only a store in memory, because opening
/// the real store is itself a check, and may fail.
pub(super) async fn examine(unopened: &Session) -> Vec<Finding> {
    let opened = unopened.open_chosen_store().await;
    let mut findings = vec![store::check(&opened).await, store::check_disk(unopened)];
    findings.push(sandbox::check().await);
    let Ok(session) = opened else {
        let skipped = |check| Finding::skipped(check, "the store did not open");
        findings.extend([folder::FOLDER, folder::WATCHER, hooks::HOOKS].map(skipped));
        return findings;
    };
    findings.extend(folder::check(&session).await);
    findings.extend(hooks::check(&session).await);
    session.close().await;
    findings
}
