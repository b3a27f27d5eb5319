//! Checks every frame and the manifest, and mends them where they stand.
//!
//! Mending writes only over bytes that are unsound, so a crash in it loses nothing.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::path::Path;

use crate::model::Result;
use crate::storage::disk::DiskStorage;
use crate::storage::disk::directory::{Directory, MANIFEST};
use crate::storage::disk::manifest::SealedPack;
use crate::storage::disk::pack::frame::{HEADER_SIZE, Header, Kind, Location, Position, Role};
use crate::storage::disk::pack::packs::{Packs, is_absent};
use crate::storage::disk::pack::payload::{Entry, Payload};
use crate::storage::disk::pack::scan::Scanner;
use crate::storage::disk::pack::tail::Tail;
use crate::storage::disk::vfs::VfsFile;
use crate::storage::{Checked, Flaw};

/// The most that one filler covers, which bounds the memory that reading it takes.
const FILLER_MAX: u64 = 64 << 20;

impl DiskStorage {
    /// A part is the first pack numbered `part` or more. The manifest goes with the open pack.
    pub(in crate::storage::disk) fn check_part(&self, part: u64, mend: bool) -> Result<Checked> {
        let _packs_stay = self.upkeep.lock();
        let mut writer = self.writer();
        let (manifest, synced) = (writer.tail.manifest().clone(), writer.tail.synced());
        let sealed = manifest.sealed.iter().find(|pack| u64::from(pack.number) >= part).copied();
        let (number, end) =
            sealed.map_or((synced.pack, synced.offset), |pack| (pack.number, pack.footer_offset));
        let size_below = |limit: u32| -> u64 {
            let below = manifest.sealed.iter().filter(|pack| pack.number < limit);
            below.map(|pack| pack.footer_offset).sum()
        };
        let mut checked = Checked {
            flaws: Vec::new(),
            done: size_below(number) + end,
            total: size_below(synced.pack) + synced.offset,
            next: sealed.map(|pack| u64::from(pack.number) + 1),
        };
        let dir = &self.packs.dir;
        if sealed.is_none() {
            checked.flaws.extend(check_manifest(dir, &mut writer.tail, mend)?);
        }
        // Synced bytes never change, so only mending has to keep writers out.
        let mut writer = mend.then_some(writer);
        let mut pack = PackCheck { packs: &self.packs, number, mend, flaws: &mut checked.flaws };
        let mut entries = match sealed {
            Some(sealed) => self.packs.sealed_entries(sealed)?,
            None => self.packs.scan(number, 0..end)?,
        };
        let lists_loss = entries.iter().any(Entry::is_loss);
        if let Some(writer) = writer.as_ref().filter(|_| lists_loss) {
            let indexed = writer.lookup(|index| index.frames_in(number).map(Ok))?;
            pack.restore_headers(&indexed).map_err(|e| dir.error("check", &e))?;
            entries = merge(entries, self.packs.scan(number, 0..end)?);
        }
        pack.frames(&entries, end).map_err(|e| dir.error("check", &e))?;
        match (sealed, &mut writer) {
            (Some(sealed), writer) => {
                let tail = writer.as_mut().map(|writer| &mut *writer.tail);
                pack.footer(sealed, entries, lists_loss, tail)?;
            }
            (None, Some(writer)) => writer.rebuild_index()?,
            (None, None) => {}
        }
        Ok(checked)
    }
}

/// The entries of both lists, in order. A frame takes the place of a loss at its position.
fn merge(listed: Vec<Entry>, scanned: Vec<Entry>) -> Vec<Entry> {
    let (losses, frames): (Vec<_>, Vec<_>) = listed.into_iter().partition(Entry::is_loss);
    let all = losses.into_iter().chain(scanned).chain(frames);
    let mut merged = BTreeMap::new();
    merged.extend(all.map(|entry| (entry.position(), entry)));
    merged.into_values().collect()
}

fn check_manifest(dir: &Directory, tail: &mut Tail, mend: bool) -> Result<Option<Flaw>> {
    let (path, expected) = (dir.path(MANIFEST), tail.manifest().bytes()?);
    if dir.vfs.read(&path).map_err(|e| dir.error("read", &e))?.as_ref() == Some(&expected) {
        return Ok(None);
    }
    if mend {
        tail.amend_manifest(|_| {})?;
    }
    Ok(Some(flaw(dir, &path, 0..expected.len() as u64, false)))
}

fn flaw(dir: &Directory, path: &Path, range: Range<u64>, loss: bool) -> Flaw {
    let file = path.strip_prefix(&dir.root).unwrap_or(path).to_string_lossy().into_owned();
    Flaw { file, offset: range.start, size: range.end - range.start, loss }
}

struct PackCheck<'a> {
    packs: &'a Packs,
    number: u32,
    mend: bool,
    flaws: &'a mut Vec<Flaw>,
}

impl PackCheck<'_> {
    /// Rewrites the damaged headers of the `indexed` frames whose payloads are sound. The index can
    /// read such a frame, but a scan cannot find it next to other damage.
    fn restore_headers(&mut self, indexed: &[(Kind, Location)]) -> io::Result<()> {
        let file = self.packs.dir.vfs.create(&self.packs.dir.pack(self.number))?;
        let mut scanner = Scanner::new(&*file, self.packs.framing, self.number)?;
        for (kind, at) in indexed {
            self.copies(&*file, &mut scanner, *kind, *at)?;
        }
        file.sync()
    }

    /// Checks the pack up to `end`, given what it is known to hold.
    fn frames(&mut self, entries: &[Entry], end: u64) -> io::Result<()> {
        let (dir, found) = (&self.packs.dir, self.flaws.len());
        let path = dir.pack(self.number);
        let file = match if self.mend { dir.vfs.create(&path) } else { dir.vfs.open(&path) } {
            Err(e) if is_absent(&e) => {
                self.note(0..end, true);
                return Ok(());
            }
            file => file?,
        };
        if self.mend && file.size()? < end {
            file.resize(end)?;
        }
        let mut scanner = Scanner::new(&*file, self.packs.framing, self.number)?;
        let (mut offset, mut losses) = (0, Vec::new());
        for entry in entries {
            let (kind, at) = match entry {
                Entry::Blob { at, .. } => (Kind::Blob, *at),
                Entry::Log { at, .. } => (Kind::Log, *at),
                Entry::Lost(at) => {
                    losses.push(at.offset);
                    continue;
                }
            };
            self.between(&*file, &mut scanner, offset..at.start.offset, &losses)?;
            self.copies(&*file, &mut scanner, kind, at)?;
            offset = at.end();
            losses.clear();
        }
        self.between(&*file, &mut scanner, offset..end, &losses)?;
        if self.mend && self.flaws.len() > found {
            file.sync()?;
        }
        Ok(())
    }

    /// A payload with no sound copy is passed over: the walk over records reports it if it is used.
    fn copies(
        &mut self,
        file: &dyn VfsFile,
        scanner: &mut Scanner,
        kind: Kind,
        location: Location,
    ) -> io::Result<()> {
        for (at, role) in location.copies() {
            let header = Header { kind, role, size: location.size };
            if scanner.frame(at.offset)? == Some(header) {
                continue;
            }
            if let Some(payload) = self.packs.payload(kind, location).map_err(io::Error::other)? {
                self.note(at.offset..at.offset + location.frame_size(), false);
                if self.mend {
                    file.write_at(&self.frame(at.offset, header, &payload), at.offset)?;
                }
            }
        }
        Ok(())
    }

    /// Checks what no entry accounts for: marks, fillers, and the `losses` that start in `range`.
    fn between(
        &mut self,
        file: &dyn VfsFile,
        scanner: &mut Scanner,
        range: Range<u64>,
        losses: &[u64],
    ) -> io::Result<()> {
        let mut offset = range.start;
        while offset + HEADER_SIZE <= range.end {
            let sound = scanner.frame(offset)?;
            let end = match sound {
                Some(header) => header.location(self.position(offset)).end(),
                None => scanner.next_frame(offset)?.map_or(range.end, |(at, _)| at.offset),
            };
            let gap = offset..end.clamp(offset + HEADER_SIZE, range.end);
            // A gap this small is what remains of a loss once the frames in it are restored.
            let is_small = gap.end - gap.start <= 2 * HEADER_SIZE;
            let loss = !is_small && losses.iter().any(|start| gap.contains(start));
            offset = gap.end;
            if sound.is_none() || loss {
                self.note(gap.clone(), loss);
                if self.mend {
                    self.fill(file, gap)?;
                }
            }
        }
        Ok(())
    }

    /// Makes `gap` into filler frames, which scans skip. Only their headers are written.
    fn fill(&self, file: &dyn VfsFile, mut gap: Range<u64>) -> io::Result<()> {
        while let Some(left) = (gap.end - gap.start).checked_sub(HEADER_SIZE) {
            let size = if left > FILLER_MAX { FILLER_MAX - HEADER_SIZE } else { left };
            let mut payload = vec![0; size as usize];
            file.read_at(&mut payload, gap.start + HEADER_SIZE)?;
            let kind = if size == 0 { Kind::Mark } else { Kind::Footer };
            let header = Header { kind, role: Role::Only, size: size as u32 };
            let frame = self.frame(gap.start, header, &payload);
            file.write_at(&frame[..HEADER_SIZE as usize], gap.start)?;
            gap.start += HEADER_SIZE + size;
        }
        Ok(())
    }

    /// Checks a sealed pack's footer. With `tail`, replaces one that is unsound or lists a loss.
    fn footer(
        &mut self,
        pack: SealedPack,
        mut entries: Vec<Entry>,
        lists_loss: bool,
        tail: Option<&mut Tail>,
    ) -> Result<()> {
        let (dir, offset) = (&self.packs.dir, pack.footer_offset);
        let header = |size| Header { kind: Kind::Footer, role: Role::Only, size };
        let file = match dir.vfs.open(&dir.pack(pack.number)) {
            Err(e) if is_absent(&e) => return Ok(()),
            file => file.map_err(|e| dir.error("check", &e))?,
        };
        let found = Scanner::new(&*file, self.packs.framing, pack.number)
            .and_then(|mut scanner| scanner.frame(offset));
        let sound = found.map_err(|e| dir.error("check", &e))? == Some(header(pack.footer_size));
        if !sound {
            self.note(offset..offset + HEADER_SIZE + u64::from(pack.footer_size), false);
        }
        entries.retain(|entry| !entry.is_loss());
        let Some(tail) = tail.filter(|_| !sound || lists_loss) else { return Ok(()) };
        let payload = Payload::footer(&entries)?;
        let footer_size = payload.location(self.position(offset)).size;
        let frame = self.frame(offset, header(footer_size), &payload.parts().concat());
        (file.write_at(&frame, offset).and_then(|()| file.sync()))
            .map_err(|e| dir.error("write to", &e))?;
        tail.amend_manifest(|sealed| {
            let own = sealed.iter_mut().filter(|other| other.number == pack.number);
            own.for_each(|own| own.footer_size = footer_size);
        })
    }

    fn frame(&self, offset: u64, header: Header, payload: &[u8]) -> Vec<u8> {
        let mut frame = Vec::new();
        self.packs.framing.write(&mut frame, self.position(offset), header, [&[], payload]);
        frame
    }

    fn note(&mut self, range: Range<u64>, loss: bool) {
        let dir = &self.packs.dir;
        self.flaws.push(flaw(dir, &dir.pack(self.number), range, loss));
    }

    fn position(&self, offset: u64) -> Position {
        Position { pack: self.number, offset }
    }
}
