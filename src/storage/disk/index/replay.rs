//! Brings an index up to date from the packs, or builds one from nothing.

use std::sync::OnceLock;
use std::{fs, io};

use super::current::{Index, Lookup, Origin};
use super::fault::Fault;
use super::marker::Marker;
use super::tables::{Progress, Tables};
use crate::model::{Error, ErrorKind, Result};
use crate::storage::disk::directory::INDEX;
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
    Marker::set_dirty(&packs.dir, progress(tail))?;
    let tables = Tables::open(&packs.dir.path(INDEX))?;
    let from = marker.progress.position;
    let summary = tables.summary()?.filter(|summary| summary.progress.position <= from);
    let lost = summary.ok_or("it does not agree with the marker")?.lost;
    replay(Index::inherited(tables, marker.recent, lost), packs, tail, from, drop)
}

fn empty_tables(packs: &Packs, tail: &Tail) -> Result<Tables, Fault> {
    let path = packs.dir.path(INDEX);
    Marker::set_dirty(&packs.dir, progress(tail))?;
    match fs::remove_dir_all(&path) {
        Err(e) if e.kind() != io::ErrorKind::NotFound => return Err(e.into()),
        _ => packs.dir.vfs.create_dir(&path)?,
    }
    let tables = Tables::open(&path);
    give_to_store_owner(&path);
    tables
}

/// Applies everything that is synced, from `from` on. Before each pack, `report` hears the size of
/// those that are done.
fn replay(
    mut index: Index,
    packs: &Packs,
    tail: &Tail,
    from: Position,
    report: impl Fn(u64),
) -> Lookup<Index> {
    index.follow(tail.manifest());
    let (to, mut done) = (tail.synced(), 0);
    let sealed = tail.manifest().sealed.iter().filter(|pack| pack.number >= from.pack);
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
    if !index.has_few_changes() {
        index.copy_changes()?;
        index.forget_changes();
    }
    index.mark_clean(&packs.dir, progress(tail))?;
    Ok(Ok(index))
}
