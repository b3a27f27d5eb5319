//! Brings an index up to date from the packs, or builds one from nothing.

use std::ops::Range;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::OnceLock;
use std::{fs, io};

use super::current::{Index, Lookup, Origin};
use super::fault::Fault;
use super::marker::Marker;
use super::tables::{Changes, Progress, Tables};
use crate::model::{Error, ErrorKind, Result};
use crate::storage::disk::directory::{INDEX, NEXT_INDEX};
use crate::storage::disk::manifest::Manifest;
use crate::storage::disk::ownership::give_to_store_owner;
use crate::storage::disk::pack::frame::Position;
use crate::storage::disk::pack::packs::Packs;
use crate::storage::disk::pack::tail::Tail;

/// A replay keeps this many changes in memory, beside one pack's entries.
const REPLAYED_AT_ONCE: usize = 1 << 17;

type Observer = Box<dyn Fn(u64, u64) + Send + Sync>;
static OBSERVER: OnceLock<Observer> = OnceLock::new();

/// Tells `observer` how many of how many bytes of packs each rebuild in this process has covered.
/// The two are equal once it has ended. Only the first observer counts.
#[cfg(feature = "cli")]
pub(crate) fn observe_rebuilds(observer: impl Fn(u64, u64) + Send + Sync + 'static) {
    OBSERVER.get_or_init(|| Box::new(observer));
}

pub(in crate::storage::disk) fn progress(tail: &Tail) -> Progress {
    let manifest = tail.manifest();
    let (store_id, generation) = (manifest.store_id, manifest.generation);
    Progress { store_id, generation, position: tail.synced() }
}

/// The last process's index if `marker` says that it is clean and it opens, or else a rebuilt one.
pub(in crate::storage::disk) fn open_index(
    packs: &Packs,
    tail: &Tail,
    marker: Option<Marker>,
) -> Result<Index> {
    // sled cannot open its files without writing to them.
    if packs.dir.is_read_only() {
        return rebuild(packs, tail);
    }
    // A removed pack may have held a deletion that the index has yet to see.
    let marker =
        marker.filter(|marker| tail.manifest().has_all_from(marker.progress.position.pack));
    if let Some(marker) = marker.filter(|marker| marker.is_clean(&packs.dir)) {
        match inherit(packs, tail, marker) {
            Ok(index) => return index,
            Err(Fault(cause)) => tracing::warn!(cause, "rebuilding the index"),
        }
    }
    rebuild(packs, tail)
}

/// Builds an index from the packs alone. No other may be open.
pub(in crate::storage::disk) fn rebuild(packs: &Packs, tail: &Tail) -> Result<Index> {
    let total = tail.manifest().sealed_size() + tail.synced().offset;
    let report = |done: u64| {
        tracing::info!(done, total, "rebuilding the index from the packs' bytes");
        OBSERVER.get().inspect(|observer| observer(done, total));
    };
    let build = |tables| {
        replay(Index::new(tables, Origin::Rebuilt), packs, tail, Position::default(), report)
    };
    let built = if packs.dir.is_read_only() {
        build(None)
    } else {
        empty_tables(packs, tail).and_then(|tables| build(Some(tables))).or_else(|Fault(cause)| {
            tracing::warn!(cause, "keeping the index in memory");
            build(None)
        })
    };
    report(total);
    built.map_err(unusable)?
}

/// The error for a fault that a rebuild did not cure.
pub(in crate::storage::disk) fn unusable(Fault(cause): Fault) -> Error {
    Error::new(ErrorKind::Unavailable, format!("the store's index cannot be used: {cause}"))
}

fn inherit(packs: &Packs, tail: &Tail, marker: Marker) -> Lookup<Index> {
    let (path, from) = (packs.dir.path(INDEX), marker.progress.position);
    let is_current = marker.progress == progress(tail);
    let tables = match marker.excerpt.zip(marker.fingerprint).filter(|_| is_current) {
        Some((excerpt, fingerprint)) => Tables::open_lazily(&path, excerpt, fingerprint)?,
        None => {
            Marker::set_dirty(&packs.dir, progress(tail))?;
            Tables::open(&path)?
        }
    };
    let summary = tables.summary()?.filter(|summary| summary.progress.position <= from);
    let lost = summary.ok_or("it does not agree with the marker")?.lost;
    let mut index = Index::inherited(tables, marker.recent, lost);
    if index.is_sled_closed() {
        index.follow(tail.manifest());
        return Ok(Ok(index));
    }
    replay(index, packs, tail, from, drop)
}

fn empty_tables(packs: &Packs, tail: &Tail) -> Result<Tables, Fault> {
    let path = packs.dir.path(INDEX);
    Marker::set_dirty(&packs.dir, progress(tail))?;
    remove_dir(&path)?;
    packs.dir.vfs.create_dir(&path)?;
    let tables = Tables::open(&path);
    give_to_store_owner(&path);
    tables
}

/// Removes an index's directory, if it is there.
pub(in crate::storage::disk) fn remove_dir(path: &Path) -> io::Result<()> {
    fs::remove_dir_all(path)
        .or_else(|e| if e.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(e) })
}

/// Builds an index beside the one in use, while writers go on. No pack may be removed until
/// [`adopt_next`]. `now` gives the manifest, and how far its packs are synced.
pub(in crate::storage::disk) fn build_next(
    packs: &Packs,
    now: impl Fn() -> (Manifest, Progress),
) -> Result<(), Fault> {
    let path = packs.dir.path(NEXT_INDEX);
    fs::DirBuilder::new().mode(0o700).create(&path)?;
    let tables = Tables::open(&path);
    give_to_store_owner(&path);
    let (mut index, mut from) = (Index::new(Some(tables?), Origin::Rebuilt), Position::default());
    // The second round takes in what was written during the first, so that little is left.
    for _ in 0..2 {
        let (manifest, progress) = now();
        take_in(&mut index, packs, &manifest, from..progress.position, drop)??;
        index.copy_changes()?;
        index.forget_changes();
        index.flush(progress)?;
        from = progress.position;
    }
    Ok(())
}

/// Puts what [`build_next`] made in the place of the index, which must be closed under a dirty marker.
pub(in crate::storage::disk) fn adopt_next(packs: &Packs, tail: &Tail) -> Result<Index, Fault> {
    let (dir, path) = (&packs.dir, packs.dir.path(INDEX));
    remove_dir(&path)?;
    fs::rename(dir.path(NEXT_INDEX), &path)?;
    dir.vfs.sync_dir(&dir.root)?;
    let tables = Tables::open(&path)?;
    give_to_store_owner(&path);
    let summary = tables.summary()?.ok_or("the new index has no summary")?;
    let mut index = Index::inherited(tables, Changes::default(), summary.lost);
    index.origin = Origin::Rebuilt;
    Ok(replay(index, packs, tail, summary.progress.position, drop)??)
}

/// Applies everything that is synced, from `from` on, and saves the index.
fn replay(
    mut index: Index,
    packs: &Packs,
    tail: &Tail,
    from: Position,
    report: impl Fn(u64),
) -> Lookup<Index> {
    if let Err(e) = take_in(&mut index, packs, tail.manifest(), from..tail.synced(), report)? {
        return Ok(Err(e));
    }
    if !index.has_few_changes() {
        index.copy_changes()?;
        index.forget_changes();
    }
    index.mark_clean(&packs.dir, progress(tail))?;
    Ok(Ok(index))
}

/// Applies a synced range of the packs, which ends in the open one. Before each pack, `report` hears
/// the size of those that are done.
fn take_in(
    index: &mut Index,
    packs: &Packs,
    manifest: &Manifest,
    Range { start: from, end: to }: Range<Position>,
    report: impl Fn(u64),
) -> Lookup<()> {
    index.follow(manifest);
    let mut done = 0;
    let sealed = manifest.sealed.iter().filter(|pack| pack.number >= from.pack);
    for pack in sealed.map(Some).chain([None]) {
        report(done);
        done += pack.map_or(0, |pack| pack.footer_offset);
        let entries = match pack {
            Some(pack) => packs.sealed_entries(*pack),
            None if from.pack == to.pack => packs.scan(to.pack, from.offset..to.offset),
            None => packs.scan(to.pack, 0..to.offset),
        };
        let entries = match entries {
            Ok(entries) => entries,
            Err(e) => return Ok(Err(e)),
        };
        for entry in entries.into_iter().filter(|entry| entry.position() >= from) {
            index.apply(entry);
            if index.changes() >= REPLAYED_AT_ONCE {
                index.copy_changes()?;
                index.forget_changes();
            }
        }
    }
    Ok(Ok(()))
}
