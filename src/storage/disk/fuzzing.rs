//! Checks of pack frames. Input is framed with true checksums before it is damaged.

use std::io;

use super::envelope;
pub use super::index::fuzzing::{check_marker, check_run};
use super::manifest::Manifest;
use super::pack::frame::{Framing, Header, Kind, Location, Position};
use super::pack::payload::{Entry, LogStep, Payload, unpack};
use super::pack::scan::Scanner;
use super::vfs::VfsFile;
use crate::model::codec::encode;

/// A manifest that can be read is read the same once it has been written again.
pub fn check_manifest(body: &[u8]) {
    if let Ok(manifest) = Manifest::decode(body, "the store") {
        let written = manifest.bytes().unwrap();
        let again = Manifest::decode(envelope::body(&written).unwrap(), "the store").unwrap();
        assert_eq!(again.bytes().unwrap(), written);
    }
}

/// A payload that can be read is read the same once it has been written again.
pub fn check_payload(payload: &[u8]) {
    if let Some(step) = unpack::<LogStep>(payload) {
        let again: LogStep = unpack(Payload::log(&step).unwrap().parts()[1]).unwrap();
        assert_eq!(encode(&again), encode(&step));
    }
    if let Some(entries) = unpack::<Vec<Entry>>(payload) {
        let again: Vec<Entry> = unpack(Payload::footer(&entries).unwrap().parts()[1]).unwrap();
        assert_eq!(encode(&again), encode(&entries));
    }
}

/// Scans a pack of `frames`, of which the first `synced` are known to be durable, after `damage`.
/// No frame that is synced or lies before the damage is cut off, and no commit goes silently.
pub fn check_pack(frames: &[(u8, &[u8])], synced: usize, damage: impl FnOnce(&mut Vec<u8>)) {
    let (framing, mut pack, mut written) = (Framing { store_id: 7 }, Vec::new(), Vec::new());
    for (choice, bytes) in frames {
        let (kind, twinned, parts): (_, _, [&[u8]; 2]) = match choice % 5 {
            0 => (Kind::Blob, false, [&[*choice; 32], bytes]),
            1 => (Kind::Blob, true, [&[*choice; 32], bytes]),
            2 => (Kind::Log, true, [&[0, 1], bytes]),
            3 => (Kind::Footer, false, [&[0, 1], bytes]),
            _ => (Kind::Mark, false, [&[], &[]]),
        };
        let start = Position { pack: 1, offset: pack.len() as u64 };
        let location = Location { start, size: parts.concat().len() as u32, twinned };
        for (at, role) in location.copies() {
            framing.write(&mut pack, at, Header { kind, role, size: location.size }, parts);
        }
        written.push((kind, location));
    }
    let synced = written.iter().take(synced).next_back().map_or(0, |(_, at)| at.end());
    let mut damaged = pack.clone();
    damage(&mut damaged);
    let intact = pack.iter().zip(&damaged).take_while(|(a, b)| a == b).count() as u64;

    let end = synced.max(damaged.len() as u64);
    let scan = Scanner::new(&ReadOnly(damaged), framing, 1).unwrap().scan(0, synced).unwrap();
    assert!((synced..=end).contains(&scan.end));
    assert!(scan.entries.is_sorted_by_key(Entry::position));
    for (kind, at) in written {
        let listed = scan.entries.iter().any(|entry| entry.position() == at.start);
        if at.end() <= intact {
            assert!(at.end() <= scan.end, "{at:?} was cut off");
            assert_eq!(listed, matches!(kind, Kind::Blob | Kind::Log), "{at:?}");
        } else if kind == Kind::Log && at.end() <= scan.end {
            let covers = |entry: &Entry| matches!(entry, Entry::Lost(from) if *from <= at.start);
            assert!(listed || scan.entries.iter().any(covers), "{at:?} went silently");
        }
    }
}

struct ReadOnly(Vec<u8>);

impl VfsFile for ReadOnly {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        io::Read::read_exact(&mut self.0.get(offset as usize..).unwrap_or_default(), buffer)
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.0.len() as u64)
    }

    fn write_at(&self, _: &[u8], _: u64) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn resize(&self, _: u64) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}
