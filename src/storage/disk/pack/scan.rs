//! Reads a pack frame by frame, and tells a torn tail from damage.
//!
//! A *mark* is the empty frame that is written after each sync. Bad bytes that a mark follows were
//! synced, so they are damage. Bad bytes with no mark after them are a *torn tail*: a write that a
//! crash cut short. `docs/reference/format.md` has the rules, under "Damage".

use std::io;
use std::ops::Range;

use super::frame::{Framing, HEADER_SIZE, Header, Kind, Location, MAGIC, Position, Role};
use super::payload::{Entry, LogStep, split_blob, unpack};
use crate::storage::disk::vfs::VfsFile;

const WINDOW: u64 = 256 << 10;

/// What a scan found.
pub(in crate::storage::disk) struct Scan {
    /// The entries before `end`, losses included.
    pub entries: Vec<Entry>,
    /// Everything before this offset is known to have been synced.
    pub confirmed: u64,
    /// A mark stands at `confirmed`.
    pub marked: bool,
    /// Anything from here on is a torn tail.
    pub end: u64,
}

pub(in crate::storage::disk) struct Scanner<'a> {
    file: &'a dyn VfsFile,
    framing: Framing,
    pack: u32,
    /// No byte from here on is read.
    limit: u64,
    window: Vec<u8>,
    window_start: u64,
}

impl<'a> Scanner<'a> {
    pub fn new(file: &'a dyn VfsFile, framing: Framing, pack: u32) -> io::Result<Self> {
        Ok(Self { file, framing, pack, limit: file.size()?, window: Vec::new(), window_start: 0 })
    }

    /// The entries in `range`, all of which was synced.
    pub fn entries(mut self, range: Range<u64>) -> io::Result<Vec<Entry>> {
        self.limit = self.limit.min(range.end);
        Ok(self.scan(range.start, range.end)?.entries)
    }

    /// Scans to the end from the frame at `from`, knowing that all before `synced` was synced.
    pub fn scan(mut self, from: u64, synced: u64) -> io::Result<Scan> {
        let mut scan = Scan { entries: Vec::new(), confirmed: synced, marked: false, end: from };
        // The first flaw that no mark has followed.
        let mut torn = None;
        let mut offset = from;
        let end = self.limit.max(synced);
        while offset < end {
            let found = self.next_frame(offset)?;
            let gap_end = found.map_or(end, |(at, header)| header.location(at).start.offset);
            if gap_end > offset {
                self.explain(offset..gap_end, &mut scan.entries)?;
            }
            let Some((at, header)) = found else {
                torn = torn.or(Some(offset.max(synced)));
                break;
            };
            let location = header.location(at);
            scan.entries.extend(self.entry(at, header)?);
            // A gap of exactly one header can only be a lost mark, and is no tear. A failed sync
            // can lose a mark on disk, and the commits after it were still acknowledged.
            let is_lost_mark = at.offset == offset + HEADER_SIZE;
            let follows_hole = at.offset > offset.max(synced) && !is_lost_mark;
            if follows_hole || self.lacks_twin(location, header, synced)? {
                torn = torn.or(Some(offset.max(synced)));
            }
            if header.kind == Kind::Mark && at.offset >= synced {
                (scan.confirmed, scan.marked, torn) = (at.offset, true, None);
            }
            offset = location.end();
        }
        scan.end = torn.unwrap_or(offset);
        scan.entries.retain(|entry| entry.position().offset < scan.end);
        Ok(scan)
    }

    /// Whether this is the first of two copies, not known to be synced, whose second is unsound.
    fn lacks_twin(&mut self, location: Location, header: Header, synced: u64) -> io::Result<bool> {
        if header.role != Role::First || location.start.offset < synced {
            return Ok(false);
        }
        let twin = self.position(location.start.offset + location.frame_size());
        Ok(!self.is_sound(twin, Header { role: Role::Second, ..header })?)
    }

    /// The header of the frame at `offset`, if all of the frame is sound.
    pub fn frame(&mut self, offset: u64) -> io::Result<Option<Header>> {
        let at = self.position(offset);
        let Some(header) = self.header(at)? else { return Ok(None) };
        Ok(self.is_sound(at, header)?.then_some(header))
    }

    /// The first sound frame at or after `offset`.
    pub fn next_frame(&mut self, mut offset: u64) -> io::Result<Option<(Position, Header)>> {
        const SEARCHED: u64 = 4096;
        while offset < self.limit {
            if let Some(header) = self.frame(offset)? {
                return Ok(Some((self.position(offset), header)));
            }
            let ahead = self.bytes(offset + 1, SEARCHED)?;
            offset += 1 + memchr::memchr(MAGIC[0], ahead).unwrap_or(ahead.len()) as u64;
        }
        Ok(None)
    }

    /// Works out what the unsound bytes in `gap` were.
    fn explain(&mut self, gap: Range<u64>, entries: &mut Vec<Entry>) -> io::Result<()> {
        let mut offset = gap.start;
        // Less than this cannot hold a blob or the two copies of a log frame.
        while gap.end - offset > 2 * HEADER_SIZE {
            let at = self.position(offset);
            let header = match self.header(at)? {
                None => self.header_by_checksum(at, gap.end)?,
                header => header,
            };
            let Some(header) = header.filter(|header| {
                header.kind != Kind::Log
                    && header.role != Role::Second
                    && header.location(at).end() <= gap.end
            }) else {
                entries.push(Entry::Lost(at));
                break;
            };
            // A damaged blob keeps its key, so that reading it reports the damage.
            entries.extend(self.entry(at, header)?);
            offset = header.location(at).end();
        }
        Ok(())
    }

    /// The header of a frame from `at` to `end` in which only the header is damaged.
    fn header_by_checksum(&mut self, at: Position, end: u64) -> io::Result<Option<Header>> {
        let Ok(size) = u32::try_from(end - at.offset - HEADER_SIZE) else { return Ok(None) };
        for kind in [Kind::Blob, Kind::Footer] {
            let header = Header { kind, role: Role::Only, size };
            if self.is_sound(at, header)? {
                return Ok(Some(header));
            }
        }
        Ok(None)
    }

    fn entry(&mut self, at: Position, header: Header) -> io::Result<Option<Entry>> {
        let location = header.location(at);
        let payload = self.bytes(at.offset + HEADER_SIZE, header.size.into())?;
        Ok(match header.kind {
            Kind::Blob => split_blob(payload).map(|(key, _)| Entry::Blob { at: location, key }),
            Kind::Log => Some(match unpack::<LogStep>(payload) {
                Some(step) => step.entry(location),
                None => Entry::Lost(location.start),
            }),
            Kind::Mark | Kind::Footer => None,
        })
    }

    fn header(&mut self, at: Position) -> io::Result<Option<Header>> {
        let framing = self.framing;
        Ok(framing.header(self.bytes(at.offset, HEADER_SIZE)?, at))
    }

    fn is_sound(&mut self, at: Position, header: Header) -> io::Result<bool> {
        let (framing, size) = (self.framing, HEADER_SIZE + u64::from(header.size));
        Ok(at.offset + size <= self.limit
            && framing.payload(self.bytes(at.offset, size)?, at, header).is_some())
    }

    fn position(&self, offset: u64) -> Position {
        Position { pack: self.pack, offset }
    }

    /// `size` bytes from `offset`, or fewer at the limit.
    fn bytes(&mut self, offset: u64, size: u64) -> io::Result<&[u8]> {
        let left = self.limit.saturating_sub(offset);
        let size = size.min(left);
        let window_end = self.window_start + self.window.len() as u64;
        if offset < self.window_start || offset + size > window_end {
            self.window.resize(size.max(WINDOW).min(left) as usize, 0);
            self.window_start = offset;
            self.file.read_at(&mut self.window, offset)?;
        }
        Ok(&self.window[(offset - self.window_start) as usize..][..size as usize])
    }
}
