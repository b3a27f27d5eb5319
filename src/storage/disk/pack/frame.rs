//! The checksummed unit that packs are made of.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub(in crate::storage::disk) const MAGIC: [u8; 2] = [0xCA, 0x1F];
/// Magic (2), kind and copy (1), payload size (4), header check (2), checksum (8).
pub(in crate::storage::disk) const HEADER_SIZE: u64 = 17;

/// A place in the packs. Later writes have greater positions.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(in crate::storage::disk) struct Position {
    pub pack: u32,
    pub offset: u64,
}

/// Where a payload is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::storage::disk) struct Location {
    pub start: Position,
    pub size: u32,
    /// A second frame with the same payload follows the first.
    pub twinned: bool,
}

impl Location {
    pub fn frame_size(self) -> u64 {
        HEADER_SIZE + u64::from(self.size)
    }

    /// The position and role of each frame that holds the payload.
    pub fn copies(self) -> impl Iterator<Item = (Position, Role)> {
        let second = Position { offset: self.start.offset + self.frame_size(), ..self.start };
        let first = (self.start, if self.twinned { Role::First } else { Role::Only });
        [first].into_iter().chain(self.twinned.then_some((second, Role::Second)))
    }

    /// The offset after the last copy.
    pub fn end(self) -> u64 {
        self.start.offset + self.frame_size() * if self.twinned { 2 } else { 1 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::storage::disk) enum Kind {
    Blob = 1,
    Log = 2,
    /// Everything before it was synced.
    Mark = 3,
    Footer = 4,
}

/// Which copy of its payload a frame is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::storage::disk) enum Role {
    Only = 0x00,
    First = 0x10,
    Second = 0x20,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::storage::disk) struct Header {
    pub kind: Kind,
    pub role: Role,
    pub size: u32,
}

impl Header {
    /// The location of the payload that a frame with this header at `at` is a copy of.
    pub fn location(self, at: Position) -> Location {
        let mut location =
            Location { start: at, size: self.size, twinned: self.role != Role::Only };
        if self.role == Role::Second {
            location.start.offset = at.offset.saturating_sub(location.frame_size());
        }
        location
    }

    fn tag(self) -> u8 {
        self.kind as u8 | self.role as u8
    }
}

/// Writes and checks one store's frames. A frame is valid only in its own store, pack and place,
/// so stored content that looks like a frame never passes for one.
#[derive(Clone, Copy)]
pub(in crate::storage::disk) struct Framing {
    pub store_id: u64,
}

impl Framing {
    /// Appends a frame whose payload is `parts`, joined.
    pub fn write(self, out: &mut Vec<u8>, at: Position, header: Header, parts: [&[u8]; 2]) {
        let seed = self.seed(at, header);
        out.extend(MAGIC);
        out.push(header.tag());
        out.extend(header.size.to_le_bytes());
        out.extend((seed as u16).to_le_bytes());
        out.extend([0; 8]);
        let payload = out.len();
        parts.iter().for_each(|part| out.extend_from_slice(part));
        let sum = xxh3_64_with_seed(&out[payload..], seed);
        out[payload - 8..payload].copy_from_slice(&sum.to_le_bytes());
    }

    /// The header that `bytes` starts with. Its own check keeps a search through damage from
    /// hashing a long payload at every false start.
    pub fn header(self, bytes: &[u8], at: Position) -> Option<Header> {
        let (&[tag, a, b, c, d], rest) = bytes.strip_prefix(&MAGIC)?.split_first_chunk()?;
        let kinds = [Kind::Blob, Kind::Log, Kind::Mark, Kind::Footer];
        let roles = [Role::Only, Role::First, Role::Second];
        let header = Header {
            kind: kinds.into_iter().find(|kind| *kind as u8 == tag & 0x0F)?,
            role: roles.into_iter().find(|role| *role as u8 == tag & 0xF0)?,
            size: u32::from_le_bytes([a, b, c, d]),
        };
        (u16::from_le_bytes(*rest.first_chunk()?) == self.seed(at, header) as u16).then_some(header)
    }

    /// The payload of `frame`, if its checksum shows that it was written at `at` with `header`.
    /// The header's other bytes are not looked at, so damage to them loses nothing.
    pub fn payload(self, frame: &[u8], at: Position, header: Header) -> Option<&[u8]> {
        let (head, payload) = frame.split_at_checked(HEADER_SIZE as usize)?;
        let sum = u64::from_le_bytes(*head.last_chunk()?);
        (sum == xxh3_64_with_seed(payload, self.seed(at, header))).then_some(payload)
    }

    fn seed(self, at: Position, header: Header) -> u64 {
        let mut bytes = [0; 17];
        bytes[..4].copy_from_slice(&at.pack.to_le_bytes());
        bytes[4..12].copy_from_slice(&at.offset.to_le_bytes());
        bytes[12] = header.tag();
        bytes[13..].copy_from_slice(&header.size.to_le_bytes());
        xxh3_64_with_seed(&bytes, self.store_id)
    }
}
