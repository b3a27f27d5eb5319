//! One immutable file of filters. Each filter carries its own key and check, so nothing else in the
//! file has to be trusted, and a reader fetches only the filters that it wants.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::filter::{Filter, LARGEST_FILTER};
use crate::model::Hash;
use crate::storage::replace_file;

const MAGIC: &[u8; 8] = b"cairnng1";
const FOOTER: u64 = 16;
/// A record's check and key.
const RECORD_HEAD: usize = 8 + 32;
const ROW: usize = 16;
const ROWS_PER_PAGE: usize = 256;
const LENGTH_BITS: u32 = 24;

/// Another release may decode text differently, so its filters must fail their checks. The number
/// after the version rises whenever the decoding rule changes.
static SEED: LazyLock<u64> =
    LazyLock::new(|| xxh3_64(concat!(env!("CARGO_PKG_VERSION"), "/2").as_bytes()));

/// The start of a key, and where its record is.
#[derive(Clone, Copy)]
struct Row {
    prefix: u64,
    place: u64,
}

fn prefix_of(key: &Hash) -> u64 {
    u64::from_le_bytes(key.as_bytes().as_chunks().0[0])
}

pub(super) struct Segment {
    file: File,
    table_start: u64,
    rows: usize,
    /// The first prefix in each page of the table.
    fences: Vec<u64>,
    /// The first pages are kept once they are read.
    pages: Vec<OnceLock<Vec<Row>>>,
}

impl Segment {
    /// Takes the pages that it may keep in memory from `spare_pages`.
    pub fn open(path: &Path, spare_pages: &mut usize) -> Option<Self> {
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
        Some(Self { file, table_start, rows, fences, pages: vec![OnceLock::new(); kept] })
    }

    pub fn get(&self, key: &Hash) -> Option<Filter> {
        let prefix = prefix_of(key);
        let page = self.fences.partition_point(|first| *first <= prefix).checked_sub(1)?;
        let find =
            |rows: &[Row]| Some(rows[rows.binary_search_by_key(&prefix, |row| row.prefix).ok()?]);
        let row = match self.pages.get(page) {
            Some(kept) => find(kept.get_or_init(|| self.page(page))),
            None => find(&self.page(page)),
        };
        self.record(row?).filter(|(found, _)| found == key).map(|(_, filter)| filter)
    }

    /// Every filter that is sound.
    pub fn filters(&self) -> impl Iterator<Item = (Hash, Filter)> {
        (0..self.fences.len()).flat_map(|page| self.page(page)).filter_map(|row| self.record(row))
    }

    fn page(&self, page: usize) -> Vec<Row> {
        let first = page * ROWS_PER_PAGE;
        let rows = ROWS_PER_PAGE.min(self.rows - first);
        let read = numbers(&self.file, self.table_start + (first * ROW) as u64, rows * 2);
        let read = read.unwrap_or_default();
        read.as_chunks::<2>().0.iter().map(|&[prefix, place]| Row { prefix, place }).collect()
    }

    fn record(&self, row: Row) -> Option<(Hash, Filter)> {
        let length = (row.place % (1 << LENGTH_BITS)) as usize;
        let mut record = vec![0; RECORD_HEAD + length.min(LARGEST_FILTER)];
        self.file.read_exact_at(&mut record, row.place >> LENGTH_BITS).ok()?;
        let (check, checked) = record.split_first_chunk()?;
        let (key, bits) = checked.split_first_chunk()?;
        (xxh3_64_with_seed(checked, *SEED) == u64::from_le_bytes(*check))
            .then(|| (Hash::from_bytes(*key), Filter::from_bytes(bits)))
    }
}

fn numbers(file: &File, offset: u64, count: usize) -> Option<Vec<u64>> {
    let mut bytes = vec![0; count * 8];
    file.read_exact_at(&mut bytes, offset).ok()?;
    Some(bytes.as_chunks().0.iter().map(|number| u64::from_le_bytes(*number)).collect())
}

/// Creates a segment, and returns how many filters it holds.
pub(super) fn write(
    path: &Path,
    filters: impl Iterator<Item = (Hash, Filter)>,
) -> io::Result<usize> {
    replace_file(path, 0o600, |file| write_to(file, filters))
}

fn write_to(file: &File, filters: impl Iterator<Item = (Hash, Filter)>) -> io::Result<usize> {
    let mut out = BufWriter::with_capacity(64 << 10, file);
    let (mut rows, mut offset) = (Vec::new(), 0);
    for (key, filter) in filters {
        let checked = [key.as_bytes().as_slice(), filter.as_bytes()].concat();
        out.write_all(&xxh3_64_with_seed(&checked, *SEED).to_le_bytes())?;
        out.write_all(&checked)?;
        let length = filter.as_bytes().len() as u64;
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

    fn filters(count: u32) -> Vec<(Hash, Filter)> {
        let keys = (0..count).map(|n| (n as usize % 33, Hash::of(&n.to_le_bytes())));
        keys.map(|(length, key)| (key, Filter::from_bytes(&key.as_bytes()[..length]))).collect()
    }

    /// How many of `filters` are found. None may differ.
    fn found(path: &Path, filters: &[(Hash, Filter)], mut pages: usize) -> usize {
        let Some(segment) = Segment::open(path, &mut pages) else { return 0 };
        let read = filters.iter().filter_map(|(key, filter)| Some((segment.get(key)?, filter)));
        read.inspect(|(read, written)| assert_eq!(read.as_bytes(), written.as_bytes())).count()
    }

    #[test]
    fn every_filter_is_found_whether_or_not_its_page_is_kept() {
        let (dir, all) = (tempfile::tempdir().unwrap(), filters(700));
        let path = dir.path().join("segment");
        assert_eq!(write(&path, all[..600].iter().chain(&all[..9]).cloned()).unwrap(), 600);
        assert_eq!(found(&path, &all, 1), 600);
        assert_eq!(Segment::open(&path, &mut 0).unwrap().filters().count(), 600);
    }

    #[test]
    fn damage_loses_filters_and_alters_none() {
        let (dir, all) = (tempfile::tempdir().unwrap(), filters(6));
        let path = dir.path().join("segment");
        write(&path, all.iter().cloned()).unwrap();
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
