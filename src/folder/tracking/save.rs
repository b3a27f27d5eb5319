//! Records a tracked folder's changes: one step for each author.

use std::collections::BTreeMap;
use std::path::Path;

use crate::folder::activity::{Activity, Owner};
use crate::folder::checkout::{Changes, Checkout, renames_among};
use crate::folder::progress::Observer;
use crate::folder::renames::Renames;
use crate::folder::rules::GitPosition;
use crate::folder::scan::Skipped;
use crate::model::{
    Contributor, Error, FilePath, Ignored, OUTSIDE, Operation, Record, Result, quoted,
};
use crate::workspace::{Author, Workspace};

/// What it took to bring a tracked folder and its namespace together.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SaveReport {
    /// The steps that saved the folder's changes: one for each author, and none if it had none.
    pub steps: Vec<Record>,
    /// How many real files were written or removed.
    pub written: u64,
    /// What this save came across and left out. [`Workspace::status`] names all of it.
    pub skipped: Vec<Skipped>,
    /// The paths that both sides had changed in the same place, each with the path at which the
    /// folder's version was kept. There is none if the folder had deleted the file.
    pub conflicts: BTreeMap<String, Option<String>>,
    /// The paths that could not be brought up to the namespace. Every later sync tries again.
    pub unwritten: Vec<String>,
    /// Why the first of those could not, if the system said.
    pub(super) failure: Option<Error>,
}

/// Whose step the changes become.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Saver {
    /// Nobody asked for the save. The changes are the person's, unless an agent's call is open.
    Whoever,
    /// The handle's author.
    Caller,
    /// The handle's author, whose command has ended.
    Command { exit_code: Option<i32> },
}

pub(super) struct Save<'a> {
    pub workspace: &'a Workspace,
    pub checkout: &'a mut Checkout,
    pub state_dir: &'a Path,
}

impl Save<'_> {
    pub fn run(self, saver: Saver, observer: &Observer, report: &mut SaveReport) -> Result<()> {
        let Self { workspace, checkout, state_dir } = self;
        let upload = workspace.content().upload();
        let reading = checkout.read_changes(Some(&upload), observer)?;
        let staged = upload.finish()?;
        let renames = renames_among(&reading.changes, workspace.content())?;
        let position = GitPosition::read(&checkout.directory());
        let git = position.as_ref().map(|now| now.state_since(checkout.state.git.as_ref()));
        // A call may begin during the survey, so this comes after it.
        let activity = Activity::read(state_dir, workspace.store().now());
        let is_first = checkout.state.awaits_first_save;
        let parts = if saver == Saver::Whoever && !is_first {
            split_by_owner(reading.changes, &renames, &activity)
        } else {
            BTreeMap::from([(None, reading.changes)])
        };

        for (owner, changes) in parts.into_iter().filter(|(_, changes)| !changes.is_empty()) {
            let writer = match saver {
                Saver::Whoever => workspace.noticing_for(author_of(owner.as_ref())),
                Saver::Caller | Saver::Command { .. } => workspace.clone(),
            };
            let is_by_command = writer.author().command.is_some() && !is_first;
            let mark = if is_by_command { Ignored::Generated } else { Ignored::Original };
            let mut own_renames = renames.clone();
            own_renames.retain(|to, from| changes.contains_key(to) && changes.contains_key(from));
            let effects = checkout.effects_of(changes, own_renames, staged.clone(), mark);
            let shared_by = owner.map(|owner| owner.shared_by).unwrap_or_default();
            let (conflicts, record) = writer.commit_step(Operation::Save, &mut |draft| {
                let contributor = |(actor, turn)| Contributor { actor, turn };
                draft.details.shared_by = shared_by.iter().cloned().map(contributor).collect();
                (draft.details.git, draft.details.first_save) = (git.clone(), is_first);
                if let Saver::Command { exit_code } = saver {
                    draft.details.exit_code = exit_code;
                }
                let conflicts = effects.apply(draft)?;
                checkout.announce_save(draft, &effects, position.clone())?;
                Ok(conflicts)
            })?;
            checkout.accept(&effects)?;
            checkout.committed(record.as_ref().filter(|_| conflicts.is_empty()));
            checkout.state.awaits_first_save = false;
            checkout.save_state()?;
            conflicts.iter().for_each(|(path, copy)| warn_of_conflict(path, copy.as_deref()));
            report.conflicts.extend(conflicts);
            report.steps.extend(record);
        }
        let state = &mut checkout.state;
        (state.sight, state.git, state.awaits_first_save) = (reading.sight, position, false);
        report.skipped = reading.skipped;
        activity.mark_saved(state_dir)
    }
}

fn author_of(owner: Option<&Owner>) -> Author {
    let Some(owner) = owner else {
        return Author { actor: Some(OUTSIDE.into()), ..Author::default() };
    };
    Author {
        actor: Some(owner.actor.as_str().into()),
        turn: owner.turn.as_deref().map(Into::into),
        command: owner.command.as_deref().map(Into::into),
        ..Author::default()
    }
}

/// Each part must make sense as a step by itself. So both ends of a rename stay together, and so
/// does a directory that went, or took a file's place, with all that is or was inside it.
fn split_by_owner(
    changes: Changes,
    renames: &Renames,
    activity: &Activity,
) -> BTreeMap<Option<Owner>, Changes> {
    let destinations: BTreeMap<_, _> = renames.iter().map(|(to, from)| (from, to)).collect();
    let is_replaced_whole = |path: &FilePath| {
        changes.get(path).is_some_and(|change| match (change.before, change.after) {
            (Some(before), Some(after)) => before.is_dir() != after.is_dir(),
            (before, _) => before.is_some_and(|before| before.is_dir()),
        })
    };
    let mut parts = BTreeMap::<_, Changes>::new();
    for (path, change) in &changes {
        let upwards = std::iter::successors(Some(path.clone()), FilePath::parent);
        let whole = upwards.filter(is_replaced_whole).last();
        let deciding = whole.as_ref().or(destinations.get(path).copied()).unwrap_or(path);
        parts.entry(activity.owner_of(deciding)).or_default().insert(path.clone(), *change);
    }
    parts
}

fn warn_of_conflict(path: &str, copy: Option<&str>) {
    let outcome = match copy {
        Some(copy) => format!("the folder's version is kept as {}", quoted(copy)),
        None => "the folder's deletion was left out".to_owned(),
    };
    tracing::warn!("{} changed in both the folder and its namespace; {outcome}", quoted(path));
}
