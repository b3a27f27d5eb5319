//! The log by turns.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::Serialize;

use crate::model::{FilePath, Operation, Result, StoredRecord, TakenBackBy, Timestamp};
use crate::text::{DiffBudget, FileDiff};
use crate::workspace::Workspace;
use crate::workspace::file_diffs::{self, DiffPage};
use crate::workspace::history::net_change::NetChange;
use crate::workspace::history::query::LogOptions;
use crate::workspace::history::taken_back::TakenBackMarks;
use crate::workspace::state::links::Chain;
use crate::workspace::state::snapshot::Snapshot;

/// What one actor did in one turn.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TurnSummary {
    /// The turn's name. Two actors may use the same one.
    pub turn: String,
    /// Who made its steps.
    pub actor: Option<String>,
    /// The message that it was begun with, or else the first message on one of its steps.
    pub prompt: Option<String>,
    /// The step that holds the prompt, which `describe` can replace or clear.
    pub prompt_seq: Option<u64>,
    /// The newest of its steps that the filters admit. Give it as `before` to get the next page.
    pub seq: u64,
    /// When its first step was made.
    pub time: Timestamp,
    /// The numbers of the steps that changed something, oldest first.
    pub steps: Vec<u64>,
    /// The steps that it shares with others, oldest first. They are not in its totals.
    pub shared_steps: Vec<u64>,
    /// How many files differ because of it.
    pub files: usize,
    /// How many ignored files differ because of it, and are left out of the other totals.
    pub ignored_files: usize,
    /// How many lines it added, on balance.
    pub added: usize,
    /// How many lines it removed, on balance.
    pub removed: usize,
    /// Set if a step outside it has taken it back, in whole or in part.
    pub taken_back_by: Option<TakenBackBy>,
}

impl Workspace {
    /// The turns that have a record which `options` admits, the most recently active first.
    /// [`LogOptions::limit`] counts turns. The totals are always those of the whole turn.
    pub async fn turns(&self, options: LogOptions) -> Result<Vec<TurnSummary>> {
        self.view(move |snapshot| snapshot.turns(options)).await
    }
}

/// One turn's steps by actor, oldest first.
pub(super) type StepsByActor = HashMap<Option<Arc<str>>, Vec<Arc<StoredRecord>>>;

impl Snapshot {
    fn turns(&self, mut options: LogOptions) -> Result<Vec<TurnSummary>> {
        // A turn is listed at its newest step, so the steps of earlier pages are looked at too.
        let before = options.before.take().unwrap_or(u64::MAX);
        let limit = options.limit.take().unwrap_or(usize::MAX);
        let options = options.only_in_turns().max_changes(0);
        let (mut turns, mut seen) = (Vec::new(), HashSet::new());
        let mut steps_of = HashMap::new();
        let mut marks = TakenBackMarks::new(self, self.follow(Chain::TakingBack, self.seq)?);
        let page = DiffPage { context: 0, budget: DiffBudget::TO_SHOW, ..options.diff_page() };
        let mut shared = HashMap::<_, Vec<_>>::new();
        for step in self.shared_steps(0)?.iter().rev() {
            for by in step.details.shared_by.iter().cloned() {
                shared.entry((by.turn.unwrap_or_default(), by.actor)).or_default().push(step.seq);
            }
        }
        let mut admitted = self.find_steps(&options)?;
        while turns.len() < limit
            && let Some(found) = admitted.next().transpose()?
        {
            let StoredRecord { seq, actor, turn: Some(turn), .. } = &*found.step else { continue };
            if !seen.insert((turn.clone(), actor.clone())) || *seq >= before {
                continue;
            }
            if !steps_of.contains_key(turn) {
                steps_of.insert(turn.clone(), self.steps_by_actor(turn)?);
            }
            let by_actor = &steps_of[turn];
            let Some(steps) = by_actor.get(actor) else { continue };
            // A turn that was begun with no actor belongs to those who then worked in it.
            let is_only_begun = steps.iter().all(|step| step.op == Operation::BeginTurn);
            if actor.is_none() && is_only_begun && by_actor.len() > 1 {
                continue;
            }
            let key = (turn.to_string(), actor.as_deref().unwrap_or_default().to_owned());
            let shared_steps = shared.remove(&key).unwrap_or_default();
            turns.push(TurnSummary {
                shared_steps,
                ..self.summary(turn, *seq, steps, &mut marks, &page)?
            });
        }
        Ok(turns)
    }

    /// The prompt of the turn in which one actor made `steps`, and the step that holds it.
    pub(super) fn prompt(&self, steps: &[Arc<StoredRecord>]) -> Result<Option<(u64, String)>> {
        let Some(turn) = steps.first().and_then(|step| step.turn.as_deref()) else {
            return Ok(None);
        };
        let start = self.log.get(self.turn_start(turn)?.max(self.log.first()))?;
        let own = steps.iter().filter(|step| step.op == Operation::BeginTurn);
        let shared = (start.op == Operation::BeginTurn && start.actor.is_none()).then_some(&start);
        let mut candidates = own.chain(shared).chain(steps);
        Ok(candidates.find_map(|step| Some((step.seq, step.details.message.clone()?))))
    }

    pub(super) fn steps_by_actor(&self, turn: &str) -> Result<StepsByActor> {
        let mut by_actor = StepsByActor::new();
        for step in self.steps_by(Some(turn), None)? {
            let step = step?;
            by_actor.entry(step.actor.clone()).or_default().push(step);
        }
        by_actor.values_mut().for_each(|steps| steps.reverse());
        Ok(by_actor)
    }

    fn summary(
        &self,
        turn: &str,
        seq: u64,
        steps: &[Arc<StoredRecord>],
        marks: &mut TakenBackMarks,
        page: &DiffPage,
    ) -> Result<TurnSummary> {
        let (mut net, mut changing) = (NetChange::new(&self.log.content), Vec::new());
        let mut marked = Vec::new();
        for step in steps {
            let changes = self.log.changes(step, &FilePath::root())?;
            if !changes.is_empty() {
                net.add(&changes)?;
                changing.push(step.seq);
                marked.push((step.seq, marks.of(step.seq, || Ok(changes))?));
            }
        }
        // An agent that undoes its own step has not taken its turn back.
        let by = marked.iter().filter_map(|(_, mark)| Some(mark.as_ref()?.seq));
        let own: HashSet<_> = by.filter(|by| changing.binary_search(by).is_ok()).collect();
        marked.retain(|(seq, mark)| {
            !own.contains(seq) && mark.is_none_or(|mark| !own.contains(&mark.seq))
        });
        let parts: Vec<_> = net.into_parts().collect();
        let ignored_files = page.count_hidden(&parts);
        let files = file_diffs::of(&self.log.content, parts, page)?;
        let (prompt_seq, prompt) = self.prompt(steps)?.unzip();
        Ok(TurnSummary {
            turn: turn.to_owned(),
            actor: steps[0].actor.as_deref().map(str::to_owned),
            prompt,
            prompt_seq,
            seq,
            time: steps[0].time,
            steps: changing,
            shared_steps: Vec::new(),
            files: files.chunk_by(|a, b| a.change.path == b.change.path).count(),
            ignored_files,
            added: files.iter().map(FileDiff::added).sum(),
            removed: files.iter().map(FileDiff::removed).sum(),
            taken_back_by: TakenBackBy::joined(marked.into_iter().map(|(_, mark)| mark)),
        })
    }
}
