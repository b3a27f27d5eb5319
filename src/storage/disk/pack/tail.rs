//! The writing end of the packs: appending, syncing, sealing, and recovery after a failure.
//!
//! After each sync a *mark* is appended: an empty frame which says that all before it is on disk.
//! Recovery treats a flaw before the last mark as damage, and one after it as a torn write.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use super::frame::{HEADER_SIZE, Header, Location, Position};
use super::packs::Packs;
use super::payload::Payload;
use super::preallocation::Preallocation;
use super::reserve::Reserve;
use super::scan::Scanner;
use crate::format;
use crate::model::{Error, ErrorKind, Result};
use crate::storage::disk::manifest::{Manifest, SealedPack};
use crate::storage::disk::vfs::VfsFile;

/// Frames are gathered into writes of about this size.
const WRITE_SIZE: usize = 1 << 20;

pub(in crate::storage::disk) struct Tail {
    packs: Arc<Packs>,
    manifest: Manifest,
    file: Arc<dyn VfsFile>,
    /// Where the next frame goes.
    end: u64,
    /// Everything before this offset is durable.
    synced: u64,
    /// There are frames after `synced`, not counting the mark.
    unsynced: bool,
    /// A failure may have left bytes after `end`.
    overrun: bool,
    /// A seal has begun, so the manifest on disk may already call the pack sealed.
    sealing: bool,
    preallocation: Preallocation,
    pub reserve: Reserve,
}

impl Tail {
    /// Resumes the open pack: drops a torn tail and makes the rest durable.
    /// `reached` is a position that the packs are known to have been synced to.
    pub fn recover(packs: Arc<Packs>, manifest: Manifest, reached: Position) -> Result<Self> {
        let (dir, pack) = (packs.dir.clone(), manifest.open);
        let file = dir.vfs.open(&dir.pack(pack)).map_err(|e| match e.kind() {
            io::ErrorKind::NotFound => Error::new(
                ErrorKind::Damaged,
                format!("pack {pack} of the store {} is missing; run `cairn repair`", dir.shown()),
            ),
            _ => dir.error("open", &e),
        })?;
        let mut tail = Self {
            packs,
            manifest,
            file,
            end: 0,
            synced: 0,
            unsynced: false,
            overrun: false,
            sealing: false,
            preallocation: Preallocation::default(),
            reserve: Reserve::new(&dir),
        };
        let synced = if reached.pack == pack { reached.offset } else { 0 };
        tail.resume(synced).map_err(|e| dir.error("recover", &e))?;
        Ok(tail)
    }

    fn resume(&mut self, synced: u64) -> io::Result<()> {
        let scanner = Scanner::new(&*self.file, self.packs.framing, self.manifest.open)?;
        let scan = scanner.scan(synced, synced)?;
        (self.end, self.synced) = (scan.end, scan.confirmed);
        if self.packs.dir.is_read_only() {
            // A writer would keep these frames too.
            self.synced = scan.end;
            return Ok(());
        }
        if scan.confirmed == 0 {
            // The last owner may have died before the manifest's new name was durable.
            self.packs.dir.vfs.sync_dir(&self.packs.dir.root)?;
        }
        let unconfirmed = scan.confirmed + if scan.marked { HEADER_SIZE } else { 0 }..scan.end;
        if !unconfirmed.is_empty() {
            self.rewrite(scan.confirmed..scan.end)?;
            self.synced = scan.end;
        }
        // This also pads a pack that is too short, so that every later scan detects the missing data.
        if !unconfirmed.is_empty() || self.file.size()? != scan.end {
            self.file.resize(scan.end)?;
            self.file.sync()?;
        }
        self.mark();
        Ok(())
    }

    /// Writes `range` again: after a failed sync the kernel may treat unsaved pages as clean.
    ///
    /// Each frame gets a write of its own. An acknowledged frame is in `range` if its mark was lost,
    /// and a power cut can tear a write that covers both that frame and bytes that are not saved.
    fn rewrite(&self, range: Range<u64>) -> io::Result<()> {
        let mut scanner = Scanner::new(&*self.file, self.packs.framing, self.manifest.open)?;
        let mut start = range.start;
        while start < range.end {
            let end = match scanner.next_frame(start)? {
                Some((at, _)) if at.offset > start => at.offset,
                Some((_, header)) => start + HEADER_SIZE + u64::from(header.size),
                None => range.end,
            };
            let mut bytes = vec![0; (end.min(range.end) - start) as usize];
            self.file.read_at(&mut bytes, start)?;
            self.file.write_at(&bytes, start)?;
            start = end;
        }
        Ok(())
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Writes the manifest again, with `change` made to its list of sealed packs.
    pub fn amend_manifest(&mut self, change: impl FnOnce(&mut Vec<SealedPack>)) -> Result<()> {
        let mut next = self.manifest.clone();
        change(&mut next.sealed);
        self.replace_manifest(next)
    }

    /// Durably raises an older store's format. It must precede anything that only this format has.
    pub fn upgrade(&mut self) -> Result<()> {
        if self.manifest.format == format::VERSION {
            return Ok(());
        }
        self.replace_manifest(Manifest { format: format::VERSION, ..self.manifest.clone() })
    }

    fn replace_manifest(&mut self, mut next: Manifest) -> Result<()> {
        next.generation += 1;
        next.replace(&self.packs.dir).map_err(|e| self.failure(&e))?;
        self.manifest = next;
        Ok(())
    }

    /// Durably takes a sealed pack out of the manifest.
    pub fn drop_pack(&mut self, number: u32) -> Result<()> {
        self.amend_manifest(|sealed| sealed.retain(|pack| pack.number != number))
    }

    pub fn fit_reserve(&mut self) {
        self.reserve.fit(self.manifest.sealed_size() + self.end);
    }

    /// Everything before this position is durable.
    pub fn synced(&self) -> Position {
        Position { pack: self.manifest.open, offset: self.synced }
    }

    /// Where the next frame goes. A failed sync moves it back.
    pub fn end(&self) -> Position {
        Position { pack: self.manifest.open, offset: self.end }
    }

    /// Appends all of `payloads` or none, without syncing.
    pub fn append(&mut self, payloads: &[Payload]) -> Result<Vec<Location>> {
        self.cut_back().map_err(|e| self.failure(&e))?;
        match self.write(payloads) {
            Ok(locations) => {
                self.unsynced = true;
                Ok(locations)
            }
            Err(e) => {
                self.overrun = true;
                Err(self.roll_back(&e))
            }
        }
    }

    pub fn sync(&mut self) -> Result<()> {
        self.cut_back().map_err(|e| self.failure(&e))?;
        if self.unsynced {
            self.preallocation.extend(&*self.file, self.end - self.synced, self.end);
            self.sync_file().map_err(|e| self.roll_back(&e))?;
            (self.synced, self.unsynced) = (self.end, false);
            self.mark();
        }
        Ok(())
    }

    /// Gives back the space that was taken ahead of the writes.
    pub fn trim(&mut self) {
        self.preallocation.remove(&*self.file, self.end);
    }

    pub fn is_full(&self) -> bool {
        self.sealing || self.end >= self.manifest.pack_limit()
    }

    /// Seals the open pack, which must be synced, and starts another.
    ///
    /// After a failure the pack is still full, so nothing is stored in it before this succeeds.
    pub fn roll(&mut self) -> Result<()> {
        self.trim();
        let (number, dir) = (self.manifest.open, self.packs.dir.clone());
        let payload = Payload::footer(&self.packs.scan(number, 0..self.synced)?)?;
        let footer = payload.location(self.end());
        self.append(&[payload])?;
        self.sync()?;
        let mut next = self.manifest.clone();
        let (footer_offset, footer_size) = (footer.start.offset, footer.size);
        next.sealed.push(SealedPack { number, footer_offset, footer_size });
        next.generation += 1;
        next.open += 1;
        self.sealing = true;
        next.install(&dir)?;
        self.file = dir.vfs.open(&dir.pack(next.open)).map_err(|e| self.failure(&e))?;
        (self.manifest, self.end, self.synced, self.sealing) = (next, 0, 0, false);
        Ok(())
    }

    fn write(&mut self, payloads: &[Payload]) -> io::Result<Vec<Location>> {
        let mut locations = Vec::with_capacity(payloads.len());
        let mut buffer = Vec::with_capacity(4096);
        let mut next = self.end();
        for (index, payload) in payloads.iter().enumerate() {
            let location = payload.location(next);
            for (at, role) in location.copies() {
                let header = Header { kind: payload.kind, role, size: location.size };
                self.packs.framing.write(&mut buffer, at, header, payload.parts());
            }
            next.offset = location.end();
            locations.push(location);
            if buffer.len() >= WRITE_SIZE || index + 1 == payloads.len() {
                self.file.write_at(&buffer, next.offset - buffer.len() as u64)?;
                buffer.clear();
            }
        }
        self.end = next.offset;
        Ok(locations)
    }

    /// Notes in the pack that all of it is synced, unless it says so already.
    fn mark(&mut self) {
        if self.end == self.synced && self.end > 0 {
            // The data is durable without it, and the next frame overwrites a partial mark.
            let _ = self.write(&[Payload::MARK]);
        }
    }

    /// A failed sync says nothing of what reached the disk, so all that was unsynced is given up.
    fn sync_file(&mut self) -> io::Result<()> {
        self.file.sync().inspect_err(|_| {
            (self.end, self.unsynced, self.overrun) = (self.synced, false, true);
        })
    }

    /// Durably removes what a failure left, so that it cannot come back among later frames.
    fn cut_back(&mut self) -> io::Result<()> {
        if self.overrun {
            self.preallocation = Preallocation::default();
            self.file.resize(self.end)?;
            self.sync_file()?;
            self.overrun = false;
            self.mark();
        }
        Ok(())
    }

    fn roll_back(&mut self, cause: &io::Error) -> Error {
        // If this fails too, it is tried again before the next write.
        let _ = self.cut_back();
        self.failure(cause)
    }

    fn failure(&self, cause: &io::Error) -> Error {
        self.packs.dir.error("write to", cause)
    }
}
