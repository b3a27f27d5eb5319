//! Reads what a survey found, and so learns what has really changed in the directory.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::Read;
use std::iter::successors;
use std::time::SystemTime;
use std::{fs, io};

use rayon::prelude::*;

use super::directory::{Checkout, Sight};
use super::item::Item;
use super::survey::{Reclassify, Survey, Surveyor, unread};
use crate::content::{Stored, Upload};
use crate::folder::host;
use crate::folder::progress::{Meter, Observer};
use crate::folder::rules::Rules;
use crate::folder::scan::{SkipReason, Skipped};
use crate::model::{FileKind, FilePath, Result, limits};

/// A file that changes during each of this many readings is left for the next save.
const MAX_READINGS: usize = 3;
/// The state names at most this many of the paths that are not saved.
const MAX_SKIPPED_KEPT: usize = 1000;

/// What one path held, and holds now.
#[derive(Clone, Copy)]
pub(in crate::folder) struct Change {
    pub before: Option<Item>,
    pub after: Option<Item>,
    /// It is still there, but is not saved any more.
    pub is_left_out: bool,
}

pub(in crate::folder) type Changes = BTreeMap<FilePath, Change>;

pub(in crate::folder) struct Reading {
    pub changes: Changes,
    /// What this reading passed over, sorted.
    pub skipped: Vec<Skipped>,
    /// It replaces the state's own once the changes are dealt with.
    pub sight: Sight,
}

impl Checkout {
    /// Finds what differs from the index, and puts its content into `upload`. Without one, a file
    /// is read only if that can show it to be unchanged or renamed.
    pub(in crate::folder) fn read_changes(
        &mut self,
        upload: Option<&Upload>,
        observer: &Observer,
    ) -> Result<Reading> {
        let (began, rules) = (SystemTime::now(), self.rules());
        let (mut survey, mut sight) = self.survey(rules.as_ref()).map_err(|e| self.failure(&e))?;
        rules.iter().for_each(|rules| self.apply_budget(rules, &mut survey));
        let Survey { candidates, gone, left_out, mut skipped, covered } = survey;

        let gone_sizes: HashSet<_> = gone.iter().map(|(_, item)| item.size).collect();
        let files = candidates.iter().filter(|(.., found)| !found.is_dir());
        let meter = observer.meter(files.map(|(.., found)| found.size));
        let read = candidates.into_par_iter().map(|(path, known, found)| {
            let may_match = known.is_some_and(|known| known.size == found.size)
                || gone_sizes.contains(&found.size);
            let after = if found.is_dir() || (upload.is_none() && !may_match) {
                Ok(found)
            } else {
                let read = self.read_file(&path, known, found, upload, &meter)?;
                meter.add_file();
                read.map(|item| Item { is_settled: item.stamp.is_settled(began), ..item })
            };
            Ok((path, known, after))
        });
        let read = read.collect::<Result<Vec<_>>>()?;

        let removal = |is_left_out| {
            move |(path, item)| (path, Change { before: Some(item), after: None, is_left_out })
        };
        let mut changes: Changes = gone.into_iter().map(removal(false)).collect();
        changes.extend(left_out.into_iter().map(removal(true)));
        for (path, known, after) in read {
            match after {
                Ok(after) if known.is_some_and(|known| known.saves_the_same(&after)) => {
                    self.set_item(&path, Some(after))?;
                }
                Ok(after) => {
                    let new = Change { before: known, after: None, is_left_out: false };
                    changes.entry(path).or_insert(new).after = Some(after);
                }
                Err(reason) => skipped.push(Skipped::new(&path, reason)),
            }
        }
        skipped.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        self.note_skipped(&mut sight, &skipped, &covered);
        Ok(Reading { changes, skipped, sight })
    }

    /// Looks only where the watcher saw changes, if there is one and the rules are as they were.
    fn survey(&self, rules: Option<&Rules>) -> io::Result<(Survey, Sight)> {
        let last = &self.state.sight;
        let watched = self.watcher().and_then(|watcher| watcher.changes(last.token));
        let fingerprint = rules.map(Rules::fingerprint);
        let reclassify = match (last.rules, fingerprint) {
            (Some(then), Some(now)) if then == now => Reclassify::None,
            (Some(then), Some(now)) if then.patterns == now.patterns => Reclassify::Ignored,
            (_, Some(_)) => Reclassify::All,
            (_, None) => Reclassify::None,
        };
        let token = watched.as_ref().map(|watched| watched.token);
        let mut scope: Option<BTreeSet<_>> =
            watched.and_then(|watched| watched.paths).filter(|_| reclassify == Reclassify::None);
        scope.iter_mut().for_each(|scope| scope.extend(last.revisit.iter().cloned()));
        let survey = Surveyor::new(self, rules, scope.as_ref()).run(reclassify)?;
        Ok((survey, Sight { token, rules: fingerprint, ..Sight::default() }))
    }

    /// Leaves out the new ignored files for which the folder's budget has no room.
    fn apply_budget(&self, rules: &Rules, survey: &mut Survey) {
        let is_counted = |item: &Item| item.is_ignored && !item.is_dir();
        let new = survey
            .candidates
            .iter()
            .filter(|(_, known, found)| known.is_none() && is_counted(found));
        let new: Vec<_> = new.map(|(path, _, found)| (path.clone(), found.size)).collect();
        if new.is_empty() {
            return;
        }
        let freed = survey.gone.iter().chain(&survey.left_out).filter(|(_, item)| is_counted(item));
        let saved = freed.fold(self.state.index.ignored, |(count, bytes), (_, item)| {
            (count.saturating_sub(1), bytes.saturating_sub(item.size))
        });
        let over: HashSet<_> = rules.over_budget(saved, new).into_iter().collect();
        survey.candidates.retain(|(path, ..)| !over.contains(path));
        survey.skipped.extend(over.iter().map(|path| Skipped::new(path, SkipReason::Rebuildable)));
    }

    /// The file as it was at one moment: a reading during which it changed does not count.
    fn read_file(
        &self,
        path: &FilePath,
        known: Option<Item>,
        mut found: Item,
        upload: Option<&Upload>,
        meter: &Meter,
    ) -> Result<Result<Item, SkipReason>> {
        let real = self.real(path);
        if found.kind == FileKind::Symlink && real.read_link().is_ok_and(|to| to.to_str().is_none())
        {
            return Ok(Err(SkipReason::NotUnicode));
        }
        // An equal stamp nearly always means equal content, which need not be stored again.
        if let Some(known) = known.filter(|known| known.stamp == found.stamp)
            && host::hash_content(&real, found.kind).is_ok_and(|hash| hash == known.hash)
        {
            return Ok(Ok(Item { hash: known.hash, ..found }));
        }
        for _ in 0..MAX_READINGS {
            let stored = match upload {
                None => host::hash_content(&real, found.kind)
                    .map(|hash| Stored { hash, size: found.size }),
                Some(upload) => match host::open_content(&real, found.kind) {
                    Err(error) => Err(error),
                    Ok(content) => {
                        let content = meter.counting(content.take(limits::FILE.most));
                        let earlier = known.map(|Item { hash, size, .. }| Stored { hash, size });
                        match upload.writer(earlier).read_from(content, found.size) {
                            Err(e) if e.is_storage_failure() => {
                                return Err(e.in_file(path.as_str()));
                            }
                            stored => stored.map_err(io::Error::other),
                        }
                    }
                },
            };
            let now = fs::symlink_metadata(&real).ok().as_ref().and_then(Item::of_metadata);
            match (stored, now.filter(|now| now.kind == found.kind)) {
                (Ok(Stored { hash, size }), Some(now)) if now.stamp == found.stamp => {
                    return Ok(Ok(Item { hash, size, ..found }));
                }
                (Err(error), Some(_)) => return Ok(Err(unread(&error))),
                (Ok(_), Some(now)) if now.size <= limits::FILE.most => {
                    found = Item { is_ignored: found.is_ignored, ..now };
                }
                _ => break,
            }
        }
        Ok(Err(SkipReason::Changing))
    }

    /// Keeps what earlier surveys skipped where this one did not look.
    fn note_skipped(&self, sight: &mut Sight, skipped: &[Skipped], covered: &HashSet<FilePath>) {
        let is_covered = |path: &str| {
            let mut upwards = successors(Some(FilePath::from_key(path)), FilePath::parent);
            upwards.any(|above| covered.contains(&above))
        };
        let earlier = self.state.sight.skipped.iter().filter(|(path, _)| !is_covered(path));
        let mut all: Vec<_> = earlier.map(|(path, reason)| (path, *reason)).collect();
        all.extend(skipped.iter().map(|left| (&left.path, left.reason)));
        // Build products can be many, and must not crowd out the rest.
        all.sort_by_key(|(path, reason)| (*reason == SkipReason::Rebuildable, path.len()));
        let kept = all.into_iter().take(MAX_SKIPPED_KEPT);
        sight.skipped = kept.map(|(path, reason)| (path.clone(), reason)).collect();

        let may_pass = |reason| matches!(reason, SkipReason::Changing | SkipReason::Unreadable);
        let passing = skipped.iter().filter(|left| may_pass(left.reason));
        sight.revisit = passing.map(|left| FilePath::from_key(&left.path)).collect();
    }
}
