//! One immutable file of values. Each value carries its own key and check, so nothing else in the
//! file has to be trusted, and a reader fetches only the values that it wants.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::model::Hash;
use crate::storage::replace_file;

const MAGIC: &[u8; 8] = b"cairnng1";
const FOOTER: u64 = 16;
/// A record's check and key.
const RECORD_HEAD: usize = 8 + 32;
const ROW: usize = 16;
const ROWS_PER_PAGE: usize = 256;
/// A pass over a segment reads about this much at a time.
const READ_AT_ONCE: u64 = 64 << 10;
const LENGTH_BITS: u32 = 24;
pub(super) const LARGEST_VALUE: usize = (1 << LENGTH_BITS) - 1;

/// What a table keeps under one key.
pub(in crate::search) type Value = Arc<[u8]>;

/// The start of a key, and where its record is.
#[derive(Clone, Copy)]
struct Row {
    prefix: u64,
    place: u64,
}

impl Row {
    fn start(&self) -> u64 {
        self.place >> LENGTH_BITS
    }

    fn end(&self) -> u64 {
        self.start() + RECORD_HEAD as u64 + self.place % (1 << LENGTH_BITS)
    }
}

fn prefix_of(key: &Hash) -> u64 {
    u64::from_le_bytes(key.as_bytes().as_chunks().0[0])
}

pub(super) struct Segment {
    file: File,
    /// That of the records' checks.
    seed: u64,
    table_start: u64,
    rows: usize,
    /// The first prefix in each page of the table.
    fences: Vec<u64>,
    /// The first pages are kept once they are read.
    pages: Vec<OnceLock<Vec<Row>>>,
}

impl Segment {
    /// Takes the pages that it may keep in memory from `spare_pages`.
    pub fn open(path: &Path, seed: u64, spare_pages: &mut usize) -> Option<Self> {
        let file = File::open(path).ok()?;
        let footer_start = file.metadata().ok()?.len().checked_sub(FOOTER)?;
        let [rows, magic]: [u64; 2] = numbers(&file, footer_start, 2)?.try_into().ok()?;
        let rows = usize::try_from(rows).ok().filter(|_| magic.to_le_bytes() == *MAGIC)?;
        let pages = rows.div_ceil(ROWS_PER_PAGE);
        let fences_start = footer_start.checked_sub(pages as u64 * 8)?;
        let table_start = fences_start.checked_sub(rows.checked_mul(ROW)? as u64)?;
        let fences = numbers(&file, fences_start, pages)?;
        let kept = pages.min(*spare_pages);
        *spare_pages -= kept;
        Some(Self { file, seed, table_start, rows, fences, pages: vec![OnceLock::new(); kept] })
    }

    pub fn get(&self, key: &Hash) -> Option<Value> {
        let prefix = prefix_of(key);
        let page = self.fences.partition_point(|first| *first <= prefix).checked_sub(1)?;
        let find =
            |rows: &[Row]| Some(rows[rows.binary_search_by_key(&prefix, |row| row.prefix).ok()?]);
        let row = match self.pages.get(page) {
            Some(kept) => find(kept.get_or_init(|| self.page(page))),
            None => find(&self.page(page)),
        };
        self.record(row?).filter(|(found, _)| found == key).map(|(_, value)| value)
    }

    /// Every value that is sound.
    pub fn values(&self) -> impl Iterator<Item = (Hash, Value)> {
        (0..self.fences.len()).flat_map(|page| self.page(page)).filter_map(|row| self.record(row))
    }

    /// The size of its records.
    pub fn bytes(&self) -> u64 {
        self.table_start
    }

    pub fn count(&self) -> usize {
        self.rows
    }

    /// What `visit` makes of every value that is sound, in parts. It reads on all cores.
    pub fn map_all<T: Send>(&self, visit: &(impl Fn(Hash, &[u8]) -> T + Sync)) -> Vec<Vec<T>> {
        let mut rows = Vec::with_capacity(self.rows);
        (0..self.fences.len()).for_each(|page| rows.extend(self.page(page)));
        rows.retain(|row| row.end() <= self.table_start);
        rows.sort_unstable_by_key(|row| row.place);
        let runs: Vec<_> =
            rows.chunk_by(|a, b| a.start() / READ_AT_ONCE == b.start() / READ_AT_ONCE).collect();
        let map_run = |buffer: &mut Vec<u8>, run: &[Row]| -> Option<Vec<T>> {
            let start = run.first()?.start();
            let length = (run.iter().map(Row::end).max()? - start) as usize;
            if buffer.len() < length {
                *buffer = vec![0; length.next_power_of_two()];
            }
            self.file.read_exact_at(&mut buffer[..length], start).ok()?;
            let sound = run.iter().filter_map(|row| {
                self.checked(&buffer[(row.start() - start) as usize..(row.end() - start) as usize])
            });
            Some(sound.map(|(key, value)| visit(key, value)).collect())
        };
        runs.into_par_iter().map_init(Vec::new, map_run).flatten_iter().collect()
    }

    fn page(&self, page: usize) -> Vec<Row> {
        let first = page * ROWS_PER_PAGE;
        let rows = ROWS_PER_PAGE.min(self.rows - first);
        let read = numbers(&self.file, self.table_start + (first * ROW) as u64, rows * 2);
        let read = read.unwrap_or_default();
        read.as_chunks::<2>().0.iter().map(|&[prefix, place]| Row { prefix, place }).collect()
    }

    fn record(&self, row: Row) -> Option<(Hash, Value)> {
        if row.end() > self.table_start {
            return None;
        }
        let mut record = vec![0; (row.end() - row.start()) as usize];
        self.file.read_exact_at(&mut record, row.start()).ok()?;
        self.checked(&record).map(|(key, value)| (key, Value::from(value)))
    }

    /// The key and the value in `record`, if it is sound.
    fn checked<'a>(&self, record: &'a [u8]) -> Option<(Hash, &'a [u8])> {
        let (check, checked) = record.split_first_chunk()?;
        let (key, value) = checked.split_first_chunk()?;
        (xxh3_64_with_seed(checked, self.seed) == u64::from_le_bytes(*check))
            .then(|| (Hash::from_bytes(*key), value))
    }
}

fn numbers(file: &File, offset: u64, count: usize) -> Option<Vec<u64>> {
    let mut bytes = vec![0; count * 8];
    file.read_exact_at(&mut bytes, offset).ok()?;
    Some(bytes.as_chunks().0.iter().map(|number| u64::from_le_bytes(*number)).collect())
}

/// Creates a segment, and returns how many values it holds.
pub(super) fn write(
    path: &Path,
    seed: u64,
    values: impl Iterator<Item = (Hash, Value)>,
) -> io::Result<usize> {
    replace_file(path, 0o600, |file| write_to(file, seed, values))
}

fn write_to(
    file: &File,
    seed: u64,
    values: impl Iterator<Item = (Hash, Value)>,
) -> io::Result<usize> {
    let mut out = BufWriter::with_capacity(64 << 10, file);
    let (mut rows, mut offset) = (Vec::new(), 0);
    for (key, value) in values {
        let checked = [key.as_bytes().as_slice(), &value[..]].concat();
        out.write_all(&xxh3_64_with_seed(&checked, seed).to_le_bytes())?;
        out.write_all(&checked)?;
        let length = value.len() as u64;
        rows.push(Row { prefix: prefix_of(&key), place: offset << LENGTH_BITS | length });
        offset += RECORD_HEAD as u64 + length;
    }
    rows.sort_unstable_by_key(|row| row.prefix);
    rows.dedup_by_key(|row| row.prefix);
    let table = rows.iter().flat_map(|row| [row.prefix, row.place]);
    let fences = rows.iter().step_by(ROWS_PER_PAGE).map(|row| row.prefix);
    for number in table.chain(fences).chain([rows.len() as u64]) {
        out.write_all(&number.to_le_bytes())?;
    }
    out.write_all(MAGIC)?;
    out.flush()?;
    Ok(rows.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(count: u32) -> Vec<(Hash, Value)> {
        let keys = (0..count).map(|n| (n as usize % 33, Hash::of(&n.to_le_bytes())));
        keys.map(|(length, key)| (key, Value::from(&key.as_bytes()[..length]))).collect()
    }

    /// How many of `values` are found. None may differ.
    fn found(path: &Path, values: &[(Hash, Value)], mut pages: usize) -> usize {
        let Some(segment) = Segment::open(path, 7, &mut pages) else { return 0 };
        let passed = segment.map_all(&|key, value: &[u8]| (key, Value::from(value))).concat();
        assert!(passed.iter().all(|found| values.contains(found)));
        assert_eq!(passed.len(), segment.values().count());
        let read = values.iter().filter_map(|(key, value)| Some((segment.get(key)?, value)));
        read.inspect(|(read, written)| assert_eq!(read, *written)).count()
    }

    #[test]
    fn every_value_is_found_whether_or_not_its_page_is_kept() {
        let (dir, all) = (tempfile::tempdir().unwrap(), values(700));
        let path = dir.path().join("segment");
        assert_eq!(write(&path, 7, all[..600].iter().chain(&all[..9]).cloned()).unwrap(), 600);
        assert_eq!(found(&path, &all, 1), 600);
        assert_eq!(Segment::open(&path, 7, &mut 0).unwrap().values().count(), 600);
    }

    #[test]
    fn damage_loses_values_and_alters_none() {
        let (dir, all) = (tempfile::tempdir().unwrap(), values(6));
        let path = dir.path().join("segment");
        write(&path, 7, all.iter().cloned()).unwrap();
        let sound = std::fs::read(&path).unwrap();
        let file = File::options().write(true).open(&path).unwrap();
        for (at, byte) in (0..).zip(&sound) {
            file.write_all_at(&[!byte], at).unwrap();
            let is_fence = (16..24).contains(&(sound.len() as u64 - 1 - at));
            assert!(found(&path, &all, 1) < 6 || is_fence, "byte {at}");
            file.write_all_at(&[*byte], at).unwrap();
        }
        for length in (0..sound.len() as u64).rev() {
            file.set_len(length).unwrap();
            assert_eq!(found(&path, &all, 1), 0, "length {length}");
        }
    }
}
