//! Stands in for a missing manifest or open pack, so that the store opens and can be repaired.
//!
//! Each stand-in is visibly damaged, so the store does not pass for sound before that repair.

use std::io;

use crate::format;
use crate::model::{Error, ErrorKind, Result};
use crate::storage::disk::directory::{Directory, MANIFEST, NEXT_MANIFEST, NEXT_PACK, PACKS};
use crate::storage::disk::index::marker::Marker;
use crate::storage::disk::manifest::{Manifest, SealedPack};
use crate::storage::disk::pack::frame::{Framing, HEADER_SIZE, Header, Kind, Position, Role};
use crate::storage::disk::pack::scan::Scanner;

/// A scan takes a gap of this size for a loss.
const SMALLEST_LOSS: u64 = 4 * HEADER_SIZE;

pub(in crate::storage::disk) fn salvage(dir: &Directory) -> Result<()> {
    let failed = |e: io::Error| dir.error("salvage", &e);
    let Some(_lock) = dir.try_lock().map_err(failed)? else {
        let message =
            format!("the store {} is in use; end its processes, and try again", dir.shown());
        return Err(Error::new(ErrorKind::Unavailable, message));
    };
    let found = match Manifest::load(dir) {
        Err(error) if error.kind() == ErrorKind::Damaged => None,
        found => found?,
    };
    let marker = match &found {
        Some(manifest) => Marker::load(dir, manifest.store_id),
        None => Marker::load_any(dir),
    };
    dir.vfs.create_dir(&dir.path(PACKS)).map_err(failed)?;
    let manifest = match (found, &marker) {
        (Some(manifest), None) => manifest,
        (Some(manifest), Some(marker)) if marker.progress.generation <= manifest.generation => {
            manifest
        }
        (_, Some(marker)) => replace_manifest(dir, marker).map_err(failed)?,
        // Every frame's checksum depends on the store's id, and only those two files hold it.
        (None, None) => {
            let message = format!(
                "the store {} has lost both `manifest` and `index.state`; put back a copy of \
                 `index.state`, or restore a backup",
                dir.shown()
            );
            return Err(Error::new(ErrorKind::Damaged, message));
        }
    };
    if !dir.pack_numbers().map_err(failed)?.contains(&manifest.open) {
        let reached = marker.map_or(Position::default(), |marker| marker.progress.position);
        replace_open_pack(dir, &manifest, reached).map_err(failed)?;
    }
    Ok(())
}

/// Lists the packs that are there. The manifest's spare copy is left for the repair to restore.
fn replace_manifest(dir: &Directory, marker: &Marker) -> io::Result<Manifest> {
    let (store_id, numbers) = (marker.progress.store_id, dir.pack_numbers()?);
    let open = marker.progress.position.pack.max(numbers.last().copied().unwrap_or(1));
    let sealed = numbers.into_iter().filter(|number| *number < open);
    let manifest = Manifest {
        format: format::VERSION,
        features: Vec::new(),
        store_id,
        generation: marker.progress.generation.saturating_add(1),
        sealed: sealed
            .map(|n| find_footer(dir, Framing { store_id }, n))
            .collect::<Result<_, _>>()?,
        open,
    };
    let both_copies = manifest.bytes().map_err(io::Error::other)?;
    dir.replace_file(NEXT_MANIFEST, &dir.path(MANIFEST), &both_copies[..both_copies.len() / 2])?;
    Ok(manifest)
}

/// A pack that does not end in a sound footer is scanned instead, until the repair gives it one.
fn find_footer(dir: &Directory, framing: Framing, number: u32) -> io::Result<SealedPack> {
    let file = dir.vfs.open(&dir.pack(number))?;
    let (size, mut scanner) = (file.size()?, Scanner::new(&*file, framing, number)?);
    let mut offset = 0;
    while let Some((at, header)) = scanner.next_frame(offset)? {
        offset = header.location(at).end();
        // Only a mark follows the footer.
        if header.kind == Kind::Footer && offset + HEADER_SIZE >= size {
            return Ok(SealedPack { number, footer_offset: at.offset, footer_size: header.size });
        }
    }
    Ok(SealedPack { number, footer_offset: size, footer_size: 0 })
}

/// Writes zeros as far as the pack is known to have `reached`, and a mark. Without the mark they
/// would pass for a torn tail, and the lost changes would go unreported.
fn replace_open_pack(dir: &Directory, manifest: &Manifest, reached: Position) -> io::Result<()> {
    let known = if reached.pack == manifest.open { reached.offset } else { 0 };
    let at = Position { pack: manifest.open, offset: known.max(SMALLEST_LOSS) };
    let mut bytes = vec![0; at.offset as usize];
    let mark = Header { kind: Kind::Mark, role: Role::Only, size: 0 };
    Framing { store_id: manifest.store_id }.write(&mut bytes, at, mark, [&[], &[]]);
    dir.replace_file(NEXT_PACK, &dir.pack(manifest.open), &bytes)
}
