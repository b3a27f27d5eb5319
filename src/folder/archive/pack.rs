//! Makes an archive piece by piece. Nothing runs while its reader is slow, so no thread waits for it.

use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;
use flate2::write::GzEncoder;
use futures_util::{Stream, stream};
use parking_lot::Mutex;
use zip::write::{SimpleFileOptions, StreamWriter};

use super::ArchiveFormat;
use crate::content::{Files, Follow};
use crate::model::{Entry, Error, FileKind, FilePath, Ignored, Result, Timestamp, limits};
use crate::workspace::{Workspace, blocking};

const PIECE_BYTES: usize = 256 << 10;
const TAR_BLOCK: u64 = 512;
/// Past this, an entry may not fit zip's sizes of 32 bits once it is deflated.
const LARGE_ZIP_ENTRY: u64 = 0xF000_0000;

/// Options for [`Workspace::export_archive`].
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct PackOptions {
    format: ArchiveFormat,
    ignored: bool,
}

impl PackOptions {
    /// A zip file, without ignored files.
    pub fn new() -> Self {
        Self::default()
    }

    /// The kind of archive.
    pub fn format(mut self, format: ArchiveFormat) -> Self {
        self.format = format;
        self
    }

    /// Also includes ignored files, such as `.env`.
    pub fn ignored(mut self, ignored: bool) -> Self {
        self.ignored = ignored;
        self
    }

    fn includes(&self, path: &FilePath, entry: &Entry) -> bool {
        !entry.is_tool_output(path)
            && entry.ignored().is_none_or(|mark| self.ignored && mark != Ignored::NoLongerSaved)
    }
}

impl Workspace {
    /// The directory or file at `path` as it is now, as the bytes of an archive. Names in it start
    /// below `path`. An error in the stream means that the archive is incomplete.
    pub async fn export_archive(
        &self,
        path: &str,
        options: PackOptions,
    ) -> Result<impl Stream<Item = Result<Bytes>> + Send + Unpin + use<>> {
        let (path, snapshot) = (FilePath::parse(path)?, self.snapshot().await?);
        let lease = snapshot.clone();
        let packer = snapshot.view(move |state| Packer::new(&state.files, &path, &options, lease));
        Ok(Box::pin(stream::try_unfold(packer.await?, |mut packer| {
            blocking(move || Ok(packer.next_piece()?.map(|piece| (piece, packer))))
        })))
    }
}

type Pieces = Box<dyn Iterator<Item = Result<Bytes>> + Send>;

struct Packer {
    files: Files,
    entries: std::vec::IntoIter<(String, Arc<Entry>)>,
    /// The name, size and unread content of the file that is being written.
    current: Option<(String, u64, Pieces)>,
    /// `None` once the archive has ended.
    writer: Option<Writer>,
    output: Output,
    _lease: Workspace,
}

impl Packer {
    fn new(
        files: &Files,
        path: &FilePath,
        options: &PackOptions,
        lease: Workspace,
    ) -> Result<Self> {
        let (top, _) = files.require(path, Follow::All)?;
        let is_file = files.leaf(top.as_str())?.is_some();
        let mut entries = Vec::new();
        for found in files.walk(&top, None) {
            let (path, entry) = found?;
            let name =
                if is_file { path.name() } else { path.relative_to(&top).unwrap_or_default() };
            if !name.is_empty() && (is_file || options.includes(&path, &entry)) {
                entries.push((name.to_owned(), entry));
                limits::PACKED_FILES.check(entries.len())?;
            }
        }
        let output = Output::default();
        let writer = Some(Writer::new(options.format, output.clone()));
        let entries = entries.into_iter();
        Ok(Self { files: files.clone(), entries, current: None, writer, output, _lease: lease })
    }

    fn next_piece(&mut self) -> Result<Option<Bytes>> {
        // Content that packs well would otherwise hold a thread for long.
        let mut taken = 0;
        while self.writer.is_some() && self.output.len() < PIECE_BYTES {
            taken += self.advance()?;
            if taken > 64 * PIECE_BYTES && self.output.len() > 0 {
                break;
            }
        }
        let piece = std::mem::take(&mut *self.output.0.lock());
        Ok((!piece.is_empty()).then(|| piece.into()))
    }

    /// Writes one header, one piece of content or the end. Returns the size of the content.
    fn advance(&mut self) -> Result<usize> {
        let failed = |e: io::Error| Error::io("write the archive", &e);
        let Some(writer) = &mut self.writer else { return Ok(0) };
        if let Some((name, size, pieces)) = &mut self.current {
            if let Some(piece) = pieces.next().transpose().map_err(|e| e.in_file(name))? {
                return writer.content().write_all(&piece).map(|()| piece.len()).map_err(failed);
            }
            writer.end_file(*size).map_err(failed)?;
            self.current = None;
        }
        let Some((name, entry)) = self.entries.next() else {
            return self.writer.take().map_or(Ok(()), Writer::finish).map(|()| 0).map_err(failed);
        };
        let is_link = entry.kind == FileKind::Symlink;
        let target = if is_link { self.files.link_target(&entry)? } else { String::new() };
        writer.start(&name, &entry, &target).map_err(|e| failed(e).in_file(&name))?;
        if entry.kind == FileKind::File {
            let pieces = self.files.content().pieces(&entry).map_err(|e| e.in_file(&name))?;
            self.current = Some((name, entry.size, Box::new(pieces)));
        }
        Ok(0)
    }
}

/// What has been packed and not yet handed on.
#[derive(Clone, Default)]
struct Output(Arc<Mutex<Vec<u8>>>);

impl Output {
    fn len(&self) -> usize {
        self.0.lock().len()
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

enum Writer {
    Zip(Box<zip::ZipWriter<StreamWriter<Output>>>),
    Tar(Box<tar::Builder<GzEncoder<Output>>>),
}

impl Writer {
    fn new(format: ArchiveFormat, output: Output) -> Self {
        match format {
            ArchiveFormat::Zip => Self::Zip(Box::new(zip::ZipWriter::new_stream(output))),
            ArchiveFormat::TarGz => {
                let compressed = GzEncoder::new(output, flate2::Compression::default());
                Self::Tar(Box::new(tar::Builder::new(compressed)))
            }
        }
    }

    fn start(&mut self, name: &str, entry: &Entry, target: &str) -> io::Result<()> {
        match self {
            Self::Zip(zip) => {
                // Windows would take a backslash for a separator, and `..\` for a way out.
                let name = name.replace('\\', "_");
                let options = SimpleFileOptions::default()
                    .unix_permissions(entry.mode())
                    .last_modified_time(zip_time(entry.modified).unwrap_or_default())
                    .large_file(entry.size >= LARGE_ZIP_ENTRY);
                let started = match entry.kind {
                    FileKind::Directory => zip.add_directory(name, options),
                    FileKind::Symlink => zip.add_symlink(name, target, options),
                    FileKind::File => zip.start_file(name, options).map(drop),
                };
                started.map_err(io::Error::other)
            }
            Self::Tar(tar) => {
                let mut header = tar::Header::new_gnu();
                let (kind, size) = match entry.kind {
                    FileKind::Directory => (tar::EntryType::Directory, 0),
                    FileKind::Symlink => (tar::EntryType::Symlink, 0),
                    FileKind::File => (tar::EntryType::Regular, entry.size),
                };
                header.set_entry_type(kind);
                header.set_size(size);
                header.set_mode(entry.mode());
                header.set_uid(0);
                header.set_gid(0);
                header.set_mtime(entry.modified.as_millis() / 1000);
                if entry.kind == FileKind::Symlink {
                    return tar.append_link(&mut header, name, target);
                }
                // This writes only the header. The content follows piece by piece.
                tar.append_data(&mut header, name, io::empty())
            }
        }
    }

    fn content(&mut self) -> &mut dyn Write {
        match self {
            Self::Zip(zip) => &mut **zip,
            Self::Tar(tar) => tar.get_mut(),
        }
    }

    fn end_file(&mut self, size: u64) -> io::Result<()> {
        let Self::Tar(tar) = self else { return Ok(()) };
        tar.get_mut().write_all(&vec![0; (size.next_multiple_of(TAR_BLOCK) - size) as usize])
    }

    fn finish(self) -> io::Result<()> {
        match self {
            Self::Zip(zip) => zip.finish().map(drop).map_err(io::Error::other),
            Self::Tar(tar) => tar.into_inner()?.finish().map(drop),
        }
    }
}

/// In UTC, since zip has no zones. `None` outside the years that it can hold.
fn zip_time(time: Timestamp) -> Option<zip::DateTime> {
    let moment = jiff::Timestamp::from_millisecond(time.as_millis().try_into().ok()?).ok()?;
    let at = jiff::tz::TimeZone::UTC.to_datetime(moment);
    let [month, day, hour, minute, second] =
        [at.month(), at.day(), at.hour(), at.minute(), at.second()].map(i8::unsigned_abs);
    zip::DateTime::from_date_and_time(at.year().unsigned_abs(), month, day, hour, minute, second)
        .ok()
}
