//! Reads payloads out of packs.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use quick_cache::sync::Cache;

use super::frame::{Framing, HEADER_SIZE, Header, Kind, Location, Position};
use super::payload::{Entry, LogStep, split_blob, unpack};
use super::scan::Scanner;
use crate::model::{Error, Hash, Result};
use crate::storage::disk::directory::{Directory, PACKS};
use crate::storage::disk::manifest::SealedPack;
use crate::storage::disk::vfs::VfsFile;

const OPEN_FILES: usize = 64;

pub(in crate::storage::disk) struct Packs {
    pub dir: Directory,
    pub framing: Framing,
    files: Cache<u32, Arc<dyn VfsFile>>,
}

impl Packs {
    pub fn new(dir: Directory, store_id: u64) -> Self {
        Self { dir, framing: Framing { store_id }, files: Cache::new(OPEN_FILES) }
    }

    pub fn blob(&self, key: &Hash, at: Location) -> Result<Bytes> {
        let payload = self.payload(Kind::Blob, at)?.unwrap_or_default();
        match split_blob(&payload) {
            Some((found, bytes)) if found == *key => Ok(payload.slice_ref(bytes)),
            _ => Err(damaged("a blob", at.start)),
        }
    }

    /// What is left of a damaged blob, behind a zero byte. No sound blob starts with one, so these
    /// bytes can move to a sound frame and still read as damage.
    pub fn blob_remains(&self, at: Location) -> Result<Bytes> {
        let mut frame = vec![0; at.frame_size() as usize];
        let read =
            self.file(at.start.pack).and_then(|file| file.read_at(&mut frame, at.start.offset));
        read.map_err(|e| self.dir.error("read", &e))?;
        let bytes = split_blob(&frame[HEADER_SIZE as usize..]).map_or(&[][..], |(_, bytes)| bytes);
        Ok([&[0], bytes].concat().into())
    }

    pub fn log_step(&self, at: Location) -> Result<LogStep> {
        let step = self.payload(Kind::Log, at)?.and_then(|payload| unpack(&payload));
        step.ok_or_else(|| damaged("a record", at.start))
    }

    /// A sealed pack's entries: from its footer or, if that is damaged, from a scan.
    pub fn sealed_entries(&self, pack: SealedPack) -> Result<Vec<Entry>> {
        let start = Position { pack: pack.number, offset: pack.footer_offset };
        let footer = Location { start, size: pack.footer_size, twinned: false };
        match self.payload(Kind::Footer, footer)?.and_then(|payload| unpack(&payload)) {
            Some(entries) => Ok(entries),
            None => self.scan(pack.number, 0..pack.footer_offset),
        }
    }

    /// The entries in a synced part of a pack.
    pub fn scan(&self, pack: u32, range: Range<u64>) -> Result<Vec<Entry>> {
        let start = Position { pack, offset: range.start };
        let scan = || Scanner::new(&*self.file(pack)?, self.framing, pack)?.entries(range);
        match scan() {
            Err(e) if is_absent(&e) => Ok(vec![Entry::Lost(start)]),
            entries => entries.map_err(|e| self.dir.error("read", &e)),
        }
    }

    /// The first sound copy of a payload, or `None` if all are damaged.
    pub fn payload(&self, kind: Kind, location: Location) -> Result<Option<Bytes>> {
        let mut failure = None;
        for (at, role) in location.copies() {
            let mut frame = vec![0; location.frame_size() as usize];
            match self.file(at.pack).and_then(|file| file.read_at(&mut frame, at.offset)) {
                Ok(()) => {
                    let (frame, header) =
                        (Bytes::from(frame), Header { kind, role, size: location.size });
                    if let Some(payload) = self.framing.payload(&frame, at, header) {
                        return Ok(Some(frame.slice_ref(payload)));
                    }
                }
                Err(e) if is_absent(&e) => {}
                Err(e) => failure = Some(self.dir.error("read", &e)),
            }
        }
        failure.map_or(Ok(None), Err)
    }

    /// Durably deletes a pack. Its space returns when the reads in flight end.
    pub fn remove(&self, pack: u32) -> io::Result<()> {
        let removed = self.dir.vfs.remove(&self.dir.pack(pack));
        self.files.remove(&pack);
        removed?;
        self.dir.vfs.sync_dir(&self.dir.path(PACKS))
    }

    fn file(&self, pack: u32) -> io::Result<Arc<dyn VfsFile>> {
        self.files.get_or_insert_with(&pack, || self.dir.vfs.open(&self.dir.pack(pack)))
    }
}

pub(in crate::storage::disk) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof)
}

pub(in crate::storage::disk) fn damaged(what: &str, at: Position) -> Error {
    Error::damaged(format_args!("{what} at byte {} of pack {} is damaged", at.offset, at.pack))
}
