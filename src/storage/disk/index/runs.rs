//! Where the blobs are: a few sorted runs, each about half the size of the one before.
//!
//! Keys are random, so in sled nearly every one would rewrite a page, and slow each opening.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::RwLock;

use super::fault::Fault;
use super::run::{Row, Run};
use crate::model::Hash;
use crate::storage::disk::pack::frame::Location;

type Rows<'a> = Box<dyn Iterator<Item = Result<Row, Fault>> + 'a>;

pub(in crate::storage::disk) struct Runs {
    dir: PathBuf,
    /// Newest first. The newest row for a key holds.
    runs: RwLock<Vec<Arc<Run>>>,
}

impl Runs {
    pub fn open(dir: &Path) -> Result<Self, Fault> {
        let mut numbers = Vec::new();
        for entry in fs::read_dir(dir)? {
            numbers.extend(Run::number_of(&entry?.path()));
        }
        numbers.sort_unstable();
        let runs = numbers.into_iter().rev().map(|number| Run::open(dir, number).map(Arc::new));
        Ok(Self { dir: dir.to_owned(), runs: RwLock::new(runs.collect::<Result<_, _>>()?) })
    }

    pub fn get(&self, key: &Hash) -> Result<Option<Location>, Fault> {
        self.runs.read().iter().find_map(|run| run.get(key).transpose()).transpose()
    }

    /// The first `limit` blobs after `after` that are `wanted`.
    pub fn list(
        &self,
        after: Option<Hash>,
        limit: usize,
        wanted: impl Fn(&Hash, Location) -> bool,
    ) -> Result<Vec<Row>, Fault> {
        let runs = self.runs.read().clone();
        let rows = merged(Box::new(std::iter::empty()), &runs, after)?;
        rows.filter(|row| row.as_ref().map_or(true, |(key, at)| wanted(key, *at)))
            .take(limit)
            .collect()
    }

    /// Writes `added` as a run, joined with those of about its size, while lookups go on.
    /// There is one caller at a time, and the marker is dirty meanwhile.
    pub fn add(
        &self,
        added: &BTreeMap<Hash, Location>,
        has_pack: impl Fn(Location) -> bool,
    ) -> Result<(), Fault> {
        if added.is_empty() {
            return Ok(());
        }
        let runs = self.runs.read().clone();
        let mut total = added.len();
        let joins = |run: &&Arc<Run>| {
            let is_near = run.rows.checked_ilog2() <= total.checked_ilog2();
            total += run.rows;
            is_near
        };
        let (joined, older) = runs.split_at(runs.iter().take_while(joins).count());
        let rows = merged(Box::new(added.iter().map(|(key, at)| Ok((*key, *at)))), joined, None)?;
        // A row whose pack is gone stays for as long as it may hide an older one.
        let rows = rows
            .filter(|row| !older.is_empty() || row.as_ref().map_or(true, |(_, at)| has_pack(*at)));
        let number = runs.first().map_or(1, |newest| newest.number.saturating_add(1));
        let run = Arc::new(Run::create(&self.dir, number, rows)?);
        *self.runs.write() = [&[run], older].concat();
        joined.iter().try_for_each(|run| run.remove())
    }
}

/// `newest` and the rows of `runs` after `after`, in order, with one row for each key.
fn merged<'a>(
    newest: Rows<'a>,
    runs: &'a [Arc<Run>],
    after: Option<Hash>,
) -> Result<Rows<'a>, Fault> {
    runs.iter().try_fold(newest, |newer, run| {
        let (mut newer, mut older) = (newer.peekable(), run.rows_after(after)?.peekable());
        let next = move || match (newer.peek(), older.peek()) {
            (None, _) | (_, Some(Err(_))) => older.next(),
            (Some(Ok((new, _))), Some(Ok((old, _)))) if old < new => older.next(),
            (Some(Ok((new, _))), Some(Ok((old, _)))) if old == new => {
                older.next();
                newer.next()
            }
            _ => newer.next(),
        };
        Ok(Box::new(std::iter::from_fn(next)) as Rows)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::disk::pack::frame::Position;

    fn at(pack: u32) -> Location {
        let start = Position { pack, offset: u64::from(pack) << 31 };
        Location { start, size: pack + 7, twinned: pack.is_multiple_of(2) }
    }

    /// A third of the keys crowd onto three prefixes, the least and the greatest among them.
    fn key(number: u32) -> Hash {
        let mut bytes = *Hash::of(&number.to_le_bytes()).as_bytes();
        if let Some(crowded) = [0, 0x80, 0xFF].get(number as usize % 9) {
            bytes[..4].fill(*crowded);
        }
        Hash::from_bytes(bytes)
    }

    fn rows(numbers: impl IntoIterator<Item = u32>, pack: u32) -> BTreeMap<Hash, Location> {
        numbers.into_iter().map(|number| (key(number), at(pack))).collect()
    }

    #[test]
    fn runs_behave_like_an_ordered_map() {
        let seed = fastrand::u64(..);
        println!("seed {seed}");
        let mut rng = fastrand::Rng::with_seed(seed);
        let (dir, mut model) = (tempfile::tempdir().unwrap(), BTreeMap::new());
        for pack in 0..40 {
            let count = [1, 64, 90, 700][rng.usize(..4)];
            let added = rows((0..count).map(|_| rng.u32(..4000)), pack);
            Runs::open(dir.path()).unwrap().add(&added, |_| true).unwrap();
            model.extend(added);
            let runs = Runs::open(dir.path()).unwrap();
            assert!(runs.runs.read().len() <= 12);
            for key in (0..60).map(|_| key(rng.u32(..4000))) {
                assert_eq!(runs.get(&key).unwrap(), model.get(&key).copied());
            }
            let after = rng.bool().then(|| key(rng.u32(..4000)));
            let later = model.iter().filter(|(key, at)| Some(**key) > after && at.twinned);
            let expected: Vec<_> = later.map(|(key, at)| (*key, *at)).take(200).collect();
            assert_eq!(runs.list(after, 200, |_, at| at.twinned).unwrap(), expected);
        }
    }

    #[test]
    fn a_row_whose_pack_is_gone_is_dropped_without_uncovering_an_older_one() {
        let dir = tempfile::tempdir().unwrap();
        let (runs, has_pack) = (Runs::open(dir.path()).unwrap(), |at: Location| at.start.pack != 2);
        runs.add(&rows(0..100, 1), has_pack).unwrap();
        runs.add(&rows([5], 2), has_pack).unwrap();
        assert_eq!(runs.get(&key(5)).unwrap(), Some(at(2)));
        runs.add(&rows(100..200, 3), has_pack).unwrap();
        assert_eq!(runs.get(&key(5)).unwrap(), None);
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
    }

    #[test]
    fn damage_to_a_run_is_a_fault_and_never_a_miss() {
        let dir = tempfile::tempdir().unwrap();
        Runs::open(dir.path()).unwrap().add(&rows(0..3, 1), |_| true).unwrap();
        let path = dir.path().join("1.run");
        let sound = fs::read(&path).unwrap();
        for place in 0..sound.len() {
            let mut flipped = sound.clone();
            flipped[place] ^= 1;
            for bytes in [&flipped, &sound[..place.max(1)]] {
                fs::write(&path, bytes).unwrap();
                let open = || Runs::open(dir.path());
                assert!(open().and_then(|runs| runs.get(&key(1))).is_err());
                assert!(open().and_then(|runs| runs.list(None, 9, |_, _| true)).is_err());
            }
        }
    }
}
