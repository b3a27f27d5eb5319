//! Reads an archive's entries, and no more bytes than each of them states.

use std::cell::Cell;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use flate2::bufread::GzDecoder;

use super::ArchiveFormat;
use crate::model::{Error, ErrorKind, Result, limits};

/// The most that a zip file's index, and the headers of one entry of a tar file, may take. Both
/// libraries read those into memory whole.
const MAX_INDEX_BYTES: u64 = 64 << 20;
const MAX_HEADER_BYTES: u64 = 1 << 20;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Kind {
    File,
    Directory,
    /// Its content is its target.
    Symlink,
    /// Another name for the entry with this name.
    HardLink(Vec<u8>),
    Special,
}

pub(super) struct Header {
    pub name: Vec<u8>,
    /// In a zip file, the name as the format's standard reads it.
    pub standard_name: Option<String>,
    pub kind: Kind,
    pub size: u64,
    pub executable: bool,
}

type Visit<'a> = &'a mut dyn FnMut(Header, &mut dyn Read) -> Result<()>;

pub(super) fn format_of(mut file: &File) -> Result<ArchiveFormat> {
    let mut start = Vec::new();
    file.rewind().and_then(|()| file.take(2).read_to_end(&mut start)).map_err(unreadable)?;
    match &start[..] {
        b"PK" => Ok(ArchiveFormat::Zip),
        [0x1f, 0x8b] => Ok(ArchiveFormat::TarGz),
        _ => Err(Error::invalid("this is neither a zip nor a tar.gz archive")),
    }
}

/// Calls `visit` with each entry and its content, which it need not read.
pub(super) fn each(mut file: &File, format: ArchiveFormat, visit: Visit<'_>) -> Result<()> {
    file.rewind().map_err(unreadable)?;
    let (mut count, mut bytes) = (0_u64, 0_u64);
    let mut within_limits = |header: Header, content: &mut dyn Read| {
        (count, bytes) = (count + 1, bytes.saturating_add(header.size));
        limits::ARCHIVE_FILES.check(count)?;
        limits::ARCHIVE.check(bytes)?;
        limits::PATH.check(header.name.len())?;
        visit(header, content)
    };
    match format {
        ArchiveFormat::Zip => each_in_zip(file, &mut within_limits),
        ArchiveFormat::TarGz => each_in_tar(file, &mut within_limits),
    }
}

pub(super) fn unreadable(cause: impl Display) -> Error {
    Error::invalid(format!("the archive is damaged or cut short: {cause}"))
        .with_hint("nothing changed, so pack it again")
}

fn each_in_zip(file: &File, visit: Visit<'_>) -> Result<()> {
    let budget = Cell::new(MAX_INDEX_BYTES);
    let source = Budgeted { inner: BufReader::new(file), budget: &budget };
    let mut archive = zip::ZipArchive::new(source).map_err(unreadable)?;
    budget.set(u64::MAX);
    for number in 0..archive.len() {
        let mut entry = archive.by_index(number).map_err(|error| match error {
            zip::result::ZipError::Io(_) | zip::result::ZipError::InvalidArchive(_) => {
                unreadable(error)
            }
            _ => Error::new(ErrorKind::Unsupported, format!("the archive cannot be read: {error}"))
                .with_hint("pack it without a password, and with the usual compression"),
        })?;
        // Older tools of Windows separate names with backslashes.
        let standard_name = entry.name().map_err(unreadable)?.into_owned();
        let is_directory = standard_name.ends_with(['/', '\\']) && entry.size() == 0;
        let other = if entry.is_symlink() { Kind::Symlink } else { Kind::File };
        let kind = if is_directory { Kind::Directory } else { other };
        let header = Header {
            name: entry.name_raw().to_vec(),
            standard_name: Some(standard_name),
            kind,
            size: entry.size(),
            executable: entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0),
        };
        // The spare byte lets the reader reach the end, where it checks the checksum.
        let stated = Cell::new(entry.size().saturating_add(1));
        visit(header, &mut Budgeted { inner: &mut entry, budget: &stated })?;
    }
    Ok(())
}

fn each_in_tar(file: &File, visit: Visit<'_>) -> Result<()> {
    use tar::EntryType::*;
    let budget = Cell::new(MAX_HEADER_BYTES);
    let members = GzipMembers(Some(GzDecoder::new(BufReader::new(file))));
    let mut archive = tar::Archive::new(Budgeted { inner: members, budget: &budget });
    for entry in archive.entries().map_err(unreadable)? {
        let mut entry = entry.map_err(unreadable)?;
        budget.set(entry.size().saturating_add(1));
        let (name, target) = (entry.path_bytes().into_owned(), entry.link_name_bytes());
        let target = target.unwrap_or_default().into_owned();
        let kind = match entry.header().entry_type() {
            Regular if name.ends_with(b"/") => Kind::Directory,
            Regular | Continuous | GNUSparse => Kind::File,
            Directory => Kind::Directory,
            Symlink => Kind::Symlink,
            Link => Kind::HardLink(target.clone()),
            _ => Kind::Special,
        };
        let executable = entry.header().mode().is_ok_and(|mode| mode & 0o100 != 0);
        let header = Header { name, standard_name: None, kind, size: entry.size(), executable };
        // `git archive` puts the commit's id into a header for the whole archive.
        if entry.header().entry_type() == XGlobalHeader {
            visit(Header { name: Vec::new(), kind: Kind::Directory, ..header }, &mut io::empty())?;
        } else if header.kind == Kind::Symlink {
            limits::PATH.check(header.size)?;
            visit(Header { size: target.len() as u64, ..header }, &mut &target[..])?;
        } else {
            visit(header, &mut entry)?;
        }
        io::copy(&mut entry, &mut io::sink()).map_err(unreadable)?;
        budget.set(MAX_HEADER_BYTES);
    }
    // gzip's checksum comes after tar's end.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop).map_err(unreadable)
}

/// Fails when more is read than its budget has left.
struct Budgeted<'a, R> {
    inner: R,
    budget: &'a Cell<u64>,
}

impl<R: Read> Read for Budgeted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer)?;
        let left = self.budget.get().checked_sub(read as u64);
        self.budget.set(left.unwrap_or(0));
        left.map(|_| read).ok_or_else(|| io::Error::other("a part of it is longer than it may be"))
    }
}

impl<R: Seek> Seek for Budgeted<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}

/// Every member of a gzip file. flate2's own reader of those refuses the zeros with which the tar
/// of macOS pads its output.
struct GzipMembers<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let read = member.read(buffer)?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            let has_more = member.get_mut().fill_buf()?.first().is_some_and(|byte| *byte != 0);
            self.0 =
                self.0.take().filter(|_| has_more).map(|done| GzDecoder::new(done.into_inner()));
        }
        Ok(0)
    }
}
