//! One file of blob locations, sorted by key and never changed. Opening it reads nothing.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::fault::Fault;
use crate::model::Hash;
use crate::storage::disk::pack::frame::{Location, Position};
use crate::storage::disk::vfs::private_file;

const EXTENSION: &str = "run";
/// Key (32), pack (4), offset (8), size (4), twinned (1).
const ROW_SIZE: usize = 49;
const BLOCK_ROWS: usize = 64;
const CHECK_SIZE: usize = 8;
const BLOCK_SIZE: usize = BLOCK_ROWS * ROW_SIZE + CHECK_SIZE;
/// Keys are hashes, so a few guesses find a block. Halving bounds the search if they are not.
const GUESSES: usize = 6;

pub(super) type Row = (Hash, Location);
type RawRow = [u8; ROW_SIZE];

pub(super) struct Run {
    /// A run with a higher number is newer.
    pub number: u64,
    pub rows: usize,
    path: PathBuf,
    file: File,
    /// How the keys start in each block that was searched, so that a miss reads nothing.
    prefixes: Vec<OnceLock<Box<[u32]>>>,
}

impl Run {
    /// The number of the run at `path`, if that is a run's name.
    pub fn number_of(path: &Path) -> Option<u64> {
        path.extension().filter(|extension| *extension == EXTENSION)?;
        path.file_stem()?.to_str()?.parse().ok()
    }

    pub fn open(dir: &Path, number: u64) -> Result<Self, Fault> {
        let path = Self::path(dir, number);
        let file = File::open(&path)?;
        let size = usize::try_from(file.metadata()?.len())?;
        let blocks = size.div_ceil(BLOCK_SIZE);
        let rows = size.saturating_sub(blocks * CHECK_SIZE) / ROW_SIZE;
        if rows * ROW_SIZE + rows.div_ceil(BLOCK_ROWS) * CHECK_SIZE != size {
            return Err("a run is cut short".into());
        }
        Ok(Self { number, rows, path, file, prefixes: vec![OnceLock::new(); blocks] })
    }

    /// Writes and syncs a run of `rows`, which are in order.
    pub fn create(
        dir: &Path,
        number: u64,
        rows: impl Iterator<Item = Result<Row, Fault>>,
    ) -> Result<Self, Fault> {
        let file = private_file().create_new(true).open(Self::path(dir, number))?;
        let mut out = BufWriter::with_capacity(64 * BLOCK_SIZE, &file);
        let (mut rows, mut bytes, mut block) = (rows.peekable(), Vec::new(), 0);
        while rows.peek().is_some() {
            for row in rows.by_ref().take(BLOCK_ROWS) {
                encode(row?, &mut bytes);
            }
            out.write_all(&bytes)?;
            out.write_all(&check(&bytes, number, block))?;
            bytes.clear();
            block += 1;
        }
        out.flush()?;
        file.sync_all()?;
        Self::open(dir, number)
    }

    /// Deletes its file. Reads in flight go on.
    pub fn remove(&self) -> Result<(), Fault> {
        Ok(fs::remove_file(&self.path)?)
    }

    pub fn get(&self, key: &Hash) -> Result<Option<Location>, Fault> {
        let wanted = prefix(key.as_bytes());
        for block in self.first_block(wanted)?..self.prefixes.len() {
            if self.prefixes(block)?.binary_search(&wanted).is_err() {
                break;
            }
            let find =
                |rows: &[RawRow]| decode(rows.iter().find(|row| row[..32] == *key.as_bytes())?);
            if let Some((_, at)) = self.read_block(block, find)? {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    /// The rows with keys after `after`, in order.
    pub fn rows_after(
        &self,
        after: Option<Hash>,
    ) -> Result<impl Iterator<Item = Result<Row, Fault>>, Fault> {
        let first = after.map_or(Ok(0), |after| self.first_block(prefix(after.as_bytes())))?;
        Ok((first..self.prefixes.len()).flat_map(move |block| {
            let decode_all = |rows: &[RawRow]| rows.iter().filter_map(decode).collect();
            let (rows, fault) = match self.read_block(block, decode_all) {
                Ok(rows) => (rows, None),
                Err(fault) => (Vec::new(), Some(Err(fault))),
            };
            rows.into_iter().filter(move |(key, _)| Some(*key) > after).map(Ok).chain(fault)
        }))
    }

    /// The first block that has a prefix of at least `wanted`.
    fn first_block(&self, wanted: u32) -> Result<usize, Fault> {
        let (mut low, mut high) = (0, self.prefixes.len());
        let (mut least, mut most, mut guesses) = (0, u32::MAX, 0..GUESSES);
        while low < high {
            let (part, whole) = match guesses.next() {
                Some(_) => (u64::from(wanted - least), u64::from(most - least) + 1),
                None => (1, 2),
            };
            let block = low + ((high - low) as u64 * part / whole) as usize;
            let prefixes = self.prefixes(block)?;
            match prefixes.first().zip(prefixes.last()) {
                Some((_, &last)) if last < wanted => (low, least) = (block + 1, last),
                Some((&first, _)) if first >= wanted => (high, most) = (block, first),
                _ => return Ok(block),
            }
        }
        Ok(low)
    }

    fn prefixes(&self, block: usize) -> Result<&[u32], Fault> {
        let kept = self.prefixes.get(block).ok_or("a run lacks a block")?;
        if let Some(prefixes) = kept.get() {
            return Ok(prefixes);
        }
        let prefixes = self.read_block(block, |rows| rows.iter().map(prefix).collect())?;
        Ok(kept.get_or_init(|| prefixes))
    }

    /// What `take` makes of the rows of a block, once they have passed their check.
    fn read_block<T>(&self, block: usize, take: impl FnOnce(&[RawRow]) -> T) -> Result<T, Fault> {
        let size = (self.rows - block * BLOCK_ROWS).min(BLOCK_ROWS) * ROW_SIZE;
        let mut buffer = [0; BLOCK_SIZE];
        let bytes = &mut buffer[..size + CHECK_SIZE];
        self.file.read_exact_at(bytes, (block * BLOCK_SIZE) as u64)?;
        let (rows, stated) = bytes.split_at(size);
        if stated != check(rows, self.number, block) {
            return Err("a block of a run is damaged".into());
        }
        Ok(take(rows.as_chunks().0))
    }

    fn path(dir: &Path, number: u64) -> PathBuf {
        dir.join(format!("{number}.{EXTENSION}"))
    }
}

/// How a key starts, or the key of a row.
fn prefix<const SIZE: usize>(key: &[u8; SIZE]) -> u32 {
    key.first_chunk().copied().map_or(0, u32::from_be_bytes)
}

/// A block is sound only in the place where it was written.
fn check(rows: &[u8], run: u64, block: usize) -> [u8; CHECK_SIZE] {
    xxh3_64_with_seed(rows, (run << 32) ^ block as u64).to_le_bytes()
}

fn encode((key, at): Row, out: &mut Vec<u8>) {
    out.extend_from_slice(key.as_bytes());
    out.extend(at.start.pack.to_le_bytes());
    out.extend(at.start.offset.to_le_bytes());
    out.extend(at.size.to_le_bytes());
    out.push(at.twinned.into());
}

fn decode(row: &RawRow) -> Option<Row> {
    let (key, row) = row.split_first_chunk()?;
    let (pack, row) = row.split_first_chunk()?;
    let (offset, row) = row.split_first_chunk()?;
    let (size, twinned) = row.split_first_chunk()?;
    let start = Position { pack: u32::from_le_bytes(*pack), offset: u64::from_le_bytes(*offset) };
    let at = Location { start, size: u32::from_le_bytes(*size), twinned: twinned == [1] };
    Some((Hash::from_bytes(*key), at))
}
