//! Decides which file became which. The surest evidence goes first, and a file is paired once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::iter::successors;

use rayon::prelude::*;

use super::directories::{moved_along, possible_moves};
use super::likeness::{Fingerprint, FingerprintIndex, is_worth_comparing, percent};
use crate::content::{Content, Stored};
use crate::model::{FileKind, FilePath, Result};

/// As in git: files are paired if they are half alike. Two that alone have one name are paired
/// without a look at the others if they are three quarters alike.
const MIN_LIKENESS: u64 = 50;
const MIN_LIKENESS_BY_NAME: u64 = 75;
const EQUAL: u64 = 100;
/// Past either of these, the remaining files are not compared each with each.
const MAX_COMPARISONS: usize = 1000 * 1000;
const MAX_INDEXED_BYTES: u64 = 64 << 20;

/// The old path of each renamed file, under its new one.
pub(in crate::folder) type Renames = BTreeMap<FilePath, FilePath>;

/// A file or symlink that has left its path, or has come to one that had none.
pub(in crate::folder) struct Candidate {
    pub path: FilePath,
    pub kind: FileKind,
    pub content: Stored,
}

/// The contents of both lists must be in the store. `known` renames, of other files, are kept, and
/// show where directories went.
pub(in crate::folder) fn find_renames(
    gone: Vec<Candidate>,
    new: Vec<Candidate>,
    known: Renames,
    content: &Content,
) -> Result<Renames> {
    if gone.is_empty() || new.is_empty() {
        return Ok(known);
    }
    let by_path = |all: Vec<Candidate>| all.into_iter().map(|it| (it.path.clone(), it)).collect();
    let mut pairing = Pairing { gone: by_path(gone), new: by_path(new), renames: known, content };
    // All empty files are equal, so they are paired only as part of a directory.
    let bytes =
        |file: &Candidate| (file.content.size > 0).then_some((file.kind, file.content.hash));
    let name = |file: &Candidate| file.path.name().to_owned();

    pairing.accept(pairing.sole_matches(bytes));
    pairing.accept(pairing.alike(pairing.along_with_directories(), EQUAL)?);
    pairing.accept(pairing.matches_in_order(|file| Some((bytes(file)?, name(file)))));
    pairing.accept(pairing.matches_in_order(bytes));
    let namesakes = pairing.sole_matches(|file| (file.content.size > 0).then(|| name(file)));
    pairing.accept(pairing.alike(namesakes, MIN_LIKENESS_BY_NAME)?);
    pairing.accept(pairing.alike(pairing.along_with_directories(), MIN_LIKENESS)?);
    pairing.accept(pairing.most_alike()?);
    pairing.accept(pairing.alike(pairing.along_with_directories(), EQUAL)?);
    Ok(pairing.renames)
}

/// An old path and a new one.
type Pair = (FilePath, FilePath);

struct Pairing<'a> {
    /// The files that are not paired yet.
    gone: BTreeMap<FilePath, Candidate>,
    new: BTreeMap<FilePath, Candidate>,
    renames: Renames,
    content: &'a Content,
}

impl Pairing<'_> {
    /// Takes each pair in turn, unless one of its files is paired by then.
    fn accept(&mut self, pairs: Vec<Pair>) {
        for (from, to) in pairs {
            if self.gone.contains_key(&from) && self.new.remove(&to).is_some() {
                self.gone.remove(&from);
                self.renames.insert(to, from);
            }
        }
    }

    /// Those of `pairs` whose files are at least `least` percent alike. Only equal files reach 100.
    fn alike(&self, pairs: Vec<Pair>, least: u64) -> Result<Vec<Pair>> {
        let is_alike = |old: &Candidate, new: &Candidate| -> Result<bool> {
            let (a, b) = (old.content, new.content);
            if old.kind != new.kind || a.hash == b.hash {
                return Ok(old.kind == new.kind);
            }
            if least == EQUAL || old.kind != FileKind::File || !is_worth_comparing(a, b, least) {
                return Ok(false);
            }
            let shared = self.fingerprint(old)?.shared_bytes(&self.fingerprint(new)?);
            Ok(percent(shared, a, b) >= least)
        };
        let kept = pairs.into_par_iter().map(|(from, to)| {
            Ok(is_alike(&self.gone[&from], &self.new[&to])?.then_some((from, to)))
        });
        kept.filter_map(Result::transpose).collect()
    }

    fn fingerprint(&self, file: &Candidate) -> Result<Fingerprint> {
        Fingerprint::read(self.content, file.content)
    }

    /// The old and the new paths for each `key`.
    fn groups<K: Hash + Eq>(
        &self,
        key: impl Fn(&Candidate) -> Option<K>,
    ) -> impl Iterator<Item = [Vec<FilePath>; 2]> {
        let mut groups = HashMap::<K, [Vec<FilePath>; 2]>::new();
        for (side, files) in [&self.gone, &self.new].into_iter().enumerate() {
            for file in files.values() {
                if let Some(key) = key(file) {
                    groups.entry(key).or_default()[side].push(file.path.clone());
                }
            }
        }
        groups.into_values()
    }

    /// The files that share their `key` with one file of the other side, and with none of their own.
    fn sole_matches<K: Hash + Eq>(&self, key: impl Fn(&Candidate) -> Option<K>) -> Vec<Pair> {
        let sole = self.groups(key).filter(|[gone, new]| gone.len() == 1 && new.len() == 1);
        sole.flat_map(|[gone, new]| gone.into_iter().zip(new)).collect()
    }

    fn matches_in_order<K: Hash + Eq>(&self, key: impl Fn(&Candidate) -> Option<K>) -> Vec<Pair> {
        self.groups(key).flat_map(|[gone, new]| gone.into_iter().zip(new)).collect()
    }

    /// Each file with the one that is where it would be, had it gone where most of its directory went.
    fn along_with_directories(&self) -> Vec<Pair> {
        let mut votes = HashMap::<FilePath, BTreeMap<FilePath, usize>>::new();
        for (from, to) in self.renames.iter().flat_map(|(to, from)| possible_moves(from, to)) {
            *votes.entry(from).or_default().entry(to).or_default() += 1;
        }
        let destinations: HashMap<_, _> = (votes.iter())
            .filter_map(|(from, votes)| Some((from, votes.iter().max_by_key(|(_, n)| **n)?.0)))
            .collect();
        let counterpart = |path: &FilePath| {
            successors(path.parent(), FilePath::parent)
                .filter_map(|above| moved_along(path, &above, destinations.get(&above)?))
                .find(|there| self.new.contains_key(there))
        };
        self.gone.keys().filter_map(|path| Some((path.clone(), counterpart(path)?))).collect()
    }

    /// Compares each file with each, and gives the pairs that are alike, the best first.
    fn most_alike(&self) -> Result<Vec<Pair>> {
        let (gone, new) = (comparable(&self.gone, &self.new), comparable(&self.new, &self.gone));
        if gone.len().saturating_mul(new.len()) > MAX_COMPARISONS
            || gone.iter().map(|file| file.content.size).sum::<u64>() > MAX_INDEXED_BYTES
        {
            return Ok(Vec::new());
        }
        let fingerprints = gone.par_iter().map(|file| self.fingerprint(file));
        let index = FingerprintIndex::new(fingerprints.collect::<Result<_>>()?);
        let rank = |new: &Candidate| -> Result<Vec<_>> {
            let shared = index.shared_bytes(&self.fingerprint(new)?);
            let ranked = gone.iter().zip(shared).filter_map(|(old, shared)| {
                let likeness = percent(shared, old.content, new.content);
                let rank = Reverse((likeness, old.path.name() == new.path.name()));
                (likeness >= MIN_LIKENESS).then(|| (rank, (old.path.clone(), new.path.clone())))
            });
            Ok(ranked.collect())
        };
        let mut ranked = new.par_iter().map(|new| rank(new)).collect::<Result<Vec<_>>>()?.concat();
        ranked.sort_unstable();
        Ok(ranked.into_iter().map(|(_, pair)| pair).collect())
    }
}

/// The regular files among `files` whose size could make them like one of `others`.
fn comparable<'a>(
    files: &'a BTreeMap<FilePath, Candidate>,
    others: &BTreeMap<FilePath, Candidate>,
) -> Vec<&'a Candidate> {
    let is_regular = |file: &&Candidate| file.kind == FileKind::File;
    let mut others: Vec<_> = others.values().filter(is_regular).map(|file| file.content).collect();
    others.sort_unstable_by_key(|other| other.size);
    let has_a_peer = |file: &&Candidate| {
        let next = others.partition_point(|other| other.size < file.content.size);
        let mut nearest = others.iter().skip(next.saturating_sub(1)).take(2);
        nearest.any(|other| is_worth_comparing(file.content, *other, MIN_LIKENESS))
    };
    files.values().filter(is_regular).filter(has_a_peer).collect()
}
