//! Some steps, with what they changed together.

use serde::Serialize;

use crate::model::{LeftAlone, Record, Result};
use crate::text::FileDiff;
use crate::workspace::Workspace;
use crate::workspace::file_diffs;
use crate::workspace::history::diff::{DiffOptions, DiffPaths};
use crate::workspace::history::net_change::NetChange;
use crate::workspace::history::selection::Selection;
use crate::workspace::history::taken_back::TakenBackMarks;
use crate::workspace::state::links::Chain;
use crate::workspace::state::snapshot::Snapshot;

/// A step lists this many of its changes, and counts the rest.
const MAX_LISTED_CHANGES: usize = 256;

/// What [`Workspace::show`] returns.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Changeset {
    /// Who made each step, when and why, oldest first. Each lists at most 256 changes.
    pub steps: Vec<Record>,
    /// What the steps changed together, sorted by path.
    pub files: Vec<FileDiff>,
    /// Why a path is in `files` more than once.
    pub overlaps: Vec<Overlap>,
    /// The steps that the selected turn or actor shares with others. They are not in `files`.
    pub left_alone: Vec<LeftAlone>,
}

/// A step that is not shown, but changed the same lines between two steps that are. The file's
/// diff comes in parts: the work before that step, and the work after it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Overlap {
    /// The file.
    pub path: String,
    /// The last step that changed it in between.
    pub seq: u64,
    /// Who made that step.
    pub actor: Option<String>,
}

impl Workspace {
    /// Describes steps, and gives their net change without the steps of others in between.
    ///
    /// The steps are those that `options` [selects](DiffOptions::select). Without a selection
    /// they are all after [`from`](DiffOptions::from), or else the one step
    /// [`to`](DiffOptions::to), or else the newest that changed files.
    ///
    /// ```
    /// use cairnfs::{DiffOptions, Selection};
    ///
    /// # #[tokio::main] async fn main() -> cairnfs::Result<()> {
    /// # let files = cairnfs::Store::memory().workspace("thread:1")?;
    /// files.with_turn("t1").write("/a.md", "one\n").await?;
    /// files.with_turn("t2").write("/b.md", "other\n").await?;
    /// files.with_turn("t1").append("/a.md", "two\n").await?;
    /// let shown = files.show(DiffOptions::new().select(Selection::Turn("t1".into()))).await?;
    /// assert_eq!((shown.steps.len(), shown.files.len(), shown.files[0].added()), (2, 1, 2));
    /// # Ok(()) }
    /// ```
    pub async fn show(&self, options: DiffOptions) -> Result<Changeset> {
        self.view(move |head| head.show(&options)).await
    }
}

impl Snapshot {
    fn show(&self, options: &DiffOptions) -> Result<Changeset> {
        let filter = self.path_filter(options)?;
        let selected = match &options.selection {
            Some(selection) => self.selected_between(selection, options)?,
            None => self.selected(&Selection::Records(self.default_steps(options, &filter)?))?,
        };
        let (mut steps, mut net) = (Vec::new(), NetChange::new(&self.log.content));
        let mut marks = TakenBackMarks::new(self, self.follow(Chain::TakingBack, self.seq)?);
        for step in selected.iter().rev() {
            let changes = self.changes_in(step, &filter)?;
            net.add(&changes)?;
            // A marker has no changes to filter by, and may hold the turn's prompt.
            if !changes.is_empty() || step.op.is_marker() || selected.len() == 1 {
                let mut record = step.public(changes.iter().take(MAX_LISTED_CHANGES));
                record.changes_omitted = (changes.len() - record.changes.len()) as u64;
                record.taken_back_by = marks.of(step.seq, || Ok(changes))?;
                steps.push(record);
            }
        }
        let mut overlaps = Vec::new();
        for (path, seq) in &net.overlaps {
            // After a purge, a path may have no earlier step.
            let step = self.log.get_if_held(*seq)?;
            let actor = step.and_then(|step| step.actor.as_deref().map(str::to_owned));
            overlaps.push(Overlap { path: path.as_str().to_owned(), seq: *seq, actor });
        }
        let files = file_diffs::of(&self.log.content, net.into_parts(), &options.page)?;
        let shared = options.selection.as_ref().map(|chosen| self.shared_with(chosen, &selected));
        let left_alone = shared.transpose()?.unwrap_or_default();
        Ok(Changeset { steps, files, overlaps, left_alone })
    }

    fn default_steps(&self, options: &DiffOptions, filter: &DiffPaths) -> Result<Vec<u64>> {
        let to = options.to.as_ref().map(|to| self.seq_of(to)).transpose()?;
        Ok(match (&options.from, to) {
            (Some(from), _) => {
                let first = self.seq_of(from)?.saturating_add(1);
                (first..=to.unwrap_or(self.seq)).collect()
            }
            (None, Some(to)) => vec![to],
            (None, None) => Vec::from_iter(self.last_step_in(filter)?),
        })
    }
}
