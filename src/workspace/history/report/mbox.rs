//! The log as a series of patches for `git am`.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};

use crate::model::{FilePath, Result, limits};
use crate::text::{FileDiff, Mail};
use crate::workspace::Workspace;
use crate::workspace::file_diffs::{self, DiffPage};
use crate::workspace::history::net_change::NetChange;
use crate::workspace::history::query::{FoundStep, LogOptions};
use crate::workspace::state::snapshot::Snapshot;

impl Workspace {
    /// The records that `options` admits, as mails that `git am` turns into commits: oldest first,
    /// one for each turn, and one for each record outside a turn. Together they are an mbox file.
    ///
    /// A turn that builds on a step which came in between takes more than one mail. Paths inside
    /// `.git` are left out, and so is a mail that would change nothing.
    pub async fn mbox(&self, options: LogOptions) -> Result<BoxStream<'static, Result<Bytes>>> {
        let files = self.snapshot().await?;
        let (page, options) = (options.diff_page(), options.max_changes(usize::MAX));
        let commits = files.view(move |snapshot| {
            let steps: Vec<_> = snapshot.find_steps(&options)?.collect::<Result<_>>()?;
            let mut commits = group(steps.into_iter().rev());
            snapshot.add_prompts(&mut commits)?;
            Ok(commits)
        });
        let mails = stream::iter(commits.await?).then(move |commit| {
            let (files, page) = (files.clone(), page.clone());
            async move { files.view(move |snapshot| snapshot.mail(&commit, &page)).await }
        });
        Ok(mails.filter_map(|mail| std::future::ready(mail.transpose())).boxed())
    }
}

/// The steps that become one commit.
struct GitCommit {
    /// Oldest first, and never empty.
    steps: Vec<FoundStep>,
    /// From 1, among the commits of its turn.
    part: usize,
    prompt: Option<String>,
}

/// A step joins its turn's commit, unless that would put it before a step that it builds on.
fn group(steps: impl Iterator<Item = FoundStep>) -> Vec<GitCommit> {
    let mut commits: Vec<GitCommit> = Vec::new();
    let mut commit_of_turn: HashMap<(Arc<str>, Option<Arc<str>>), usize> = HashMap::new();
    let mut commit_of_path = BTreeMap::new();
    for found in steps.filter(|found| !found.changes.is_empty()) {
        let paths = || found.changes.iter().map(|change| &change.difference.path);
        let turn = found.step.turn.clone().map(|turn| (turn, found.step.actor.clone()));
        let open = turn.as_ref().and_then(|turn| commit_of_turn.get(turn)).copied();
        let may_join = |open: &usize| {
            *open + 1 == commits.len()
                || paths().all(|path| newest_touching(&commit_of_path, path) <= Some(*open))
        };
        let index = open.filter(may_join).unwrap_or(commits.len());
        if index == commits.len() {
            let part = open.map_or(1, |open| commits[open].part + 1);
            commits.push(GitCommit { steps: Vec::new(), part, prompt: None });
        }
        commit_of_turn.extend(turn.map(|turn| (turn, index)));
        commit_of_path.extend(paths().map(|path| (path.as_str().to_owned(), index)));
        commits[index].steps.push(found);
    }
    commits
}

/// The newest commit that changed `path`, something above it or something inside it. A file must
/// be gone before a directory can take its name, and the other way round.
fn newest_touching(commit_of_path: &BTreeMap<String, usize>, path: &FilePath) -> Option<usize> {
    let own_and_above = std::iter::successors(Some(path.clone()), FilePath::parent);
    let own_and_above = own_and_above.filter_map(|path| commit_of_path.get(path.as_str()));
    let prefix = path.dir_prefix();
    let inside = commit_of_path.range(prefix.clone()..);
    let inside = inside.take_while(|(path, _)| path.starts_with(&prefix)).map(|(_, index)| index);
    own_and_above.chain(inside).max().copied()
}

impl Snapshot {
    /// The step that holds a turn's prompt may be one that the filters left out.
    fn add_prompts(&self, commits: &mut [GitCommit]) -> Result<()> {
        let mut steps_of = HashMap::new();
        for commit in commits {
            let step = &commit.steps[0].step;
            let Some(turn) = &step.turn else { continue };
            if !steps_of.contains_key(turn) {
                steps_of.insert(turn.clone(), self.steps_by_actor(turn)?);
            }
            if let Some(steps) = steps_of[turn].get(&step.actor) {
                commit.prompt = self.prompt(steps)?.map(|(_, prompt)| prompt);
            }
        }
        Ok(())
    }

    fn mail(&self, commit: &GitCommit, page: &DiffPage) -> Result<Option<Bytes>> {
        let GitCommit { steps, part, prompt } = commit;
        let mut net = NetChange::new(&self.log.content);
        steps.iter().try_for_each(|found| net.add(&found.changes))?;
        let files = file_diffs::of(&self.log.content, net.into_parts(), page)?;
        if let Some(file) = files.iter().find(|file| file.too_large) {
            return Err(limits::TEXT.exceeded().in_file(&file.change.path));
        }
        let patch: Vec<_> = files.iter().flat_map(FileDiff::patch).collect();
        let (Some(first), Some(last), false) = (steps.first(), steps.last(), patch.is_empty())
        else {
            return Ok(None);
        };
        let step = &first.step;
        let said = match &step.turn {
            Some(_) => prompt.clone(),
            None => step.details.message.clone(),
        };
        let said = said.or_else(|| step.details.command.clone().filter(|_| steps.len() == 1));
        let message = match (said.filter(|text| !text.trim().is_empty()), &step.turn, &files[..]) {
            (Some(text), ..) => text,
            (None, Some(turn), _) => format!("Turn {turn}"),
            (None, None, [file]) => format!("{} {}", step.op, &file.change.path[1..]),
            (None, None, _) => format!("{} {} files", step.op, files.len()),
        };
        let numbers: Vec<_> = steps.iter().map(|found| found.step.seq.to_string()).collect();
        let mut trailers = Vec::from_iter(step.turn.iter().map(|t| format!("Cairn-Turn: {t}")));
        trailers.push(format!("Cairn-Steps: {}", numbers.join(" ")));
        let mail = Mail {
            author: step.actor.as_deref().unwrap_or_default(),
            time: last.step.time,
            message: &message,
            part: *part,
            trailers: &trailers,
            patch: &patch,
        };
        Ok(Some(mail.to_bytes().into()))
    }
}
