//! Unpacks an archive as one step. It is read twice: first for its names and sizes, so that one
//! which will be refused stores nothing, and then for its content.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Read};

use super::entries::{self, Header, Kind, unreadable};
use super::{ArchiveFormat, names};
use crate::content::{Files, Follow, Staged, Stored};
use crate::folder::import::ImportReport;
use crate::folder::rules::is_git;
use crate::folder::scan::{SkipReason, Skipped};
use crate::model::{Error, ErrorKind, FileKind, FilePath, Hash, Operation, Result, limits};
use crate::workspace::{Draft, Room, Workspace};

/// Options for [`Workspace::import_archive`].
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct UnpackOptions {
    format: Option<ArchiveFormat>,
    delete: bool,
}

impl UnpackOptions {
    /// Either format, and what the archive lacks stays.
    pub fn new() -> Self {
        Self::default()
    }

    /// Refuses an archive of another format.
    pub fn format(mut self, format: ArchiveFormat) -> Self {
        self.format = Some(format);
        self
    }

    /// Deletes what the directory has and the archive lacks. Ignored files are spared.
    pub fn delete(mut self, delete: bool) -> Self {
        self.delete = delete;
        self
    }
}

impl Workspace {
    /// Unpacks a zip or tar.gz file into the directory `path`, as one step.
    ///
    /// An entry that would land outside `path` refuses the whole archive, as does a size past the
    /// quota. `.git`, the metadata of macOS, devices and symlinks that lead outside `path` are
    /// skipped and reported.
    pub async fn import_archive(
        &self,
        archive: File,
        path: &str,
        options: UnpackOptions,
    ) -> Result<ImportReport> {
        self.check_writable()?;
        let (this, path) = (self.clone(), FilePath::parse(path)?);
        let read = self.view(move |now| {
            let format = entries::format_of(&archive)?;
            if let Some(wanted) = options.format.filter(|wanted| *wanted != format) {
                let [found, wanted] = [format, wanted].map(ArchiveFormat::extension);
                return Err(Error::invalid(format!("this is a {found} archive, not {wanted}")));
            }
            let mut unpacking =
                Unpacking::new(&now.files, &path, options.delete, this.is_dry_run())?;
            let wanted = unpacking.survey(&archive, format, &now.files, &this.room(now)?)?;
            unpacking.store(&archive, format, wanted, &now.files)?;
            Ok(unpacking)
        });
        let unpacking = read.await?;
        let (report, record) =
            self.mutate(Operation::Import, move |draft| unpacking.apply(draft)).await?;
        Ok(ImportReport { seq: record.map(|record| record.seq), ..report })
    }
}

#[derive(Clone, Copy)]
struct Unpacked {
    kind: FileKind,
    content: Stored,
    executable: bool,
}

struct Unpacking {
    base: FilePath,
    delete: bool,
    dry_run: bool,
    /// Of two entries with one name, the later holds.
    entries: BTreeMap<FilePath, Unpacked>,
    skipped: BTreeMap<FilePath, SkipReason>,
    staged: Staged,
}

impl Unpacking {
    fn new(current: &Files, path: &FilePath, delete: bool, dry_run: bool) -> Result<Self> {
        let base = current.resolve(path, Follow::All)?;
        if current.leaf(base.as_str())?.is_some() {
            return Err(Error::not_a_directory(&base));
        }
        let (entries, skipped, staged) = Default::default();
        Ok(Self { base, delete, dry_run, entries, skipped, staged })
    }

    /// Checks every name and size. Returns each entry's path, or `None` for one that is left out.
    fn survey(
        &mut self,
        archive: &File,
        format: ArchiveFormat,
        current: &Files,
        room: &Room,
    ) -> Result<Vec<Option<FilePath>>> {
        let (mut headers, mut starts, mut name_bytes, mut bytes) =
            (Vec::new(), Vec::new(), 0, 0_u64);
        entries::each(archive, format, &mut |header, content| {
            name_bytes += header.name.len();
            limits::ARCHIVE_NAMES.check(name_bytes)?;
            // A tar file is read through to reach its next header, so it is stopped here already.
            // What is skipped counts too, so this check allows for as much again.
            bytes += header.size;
            room.check_more(0, current.totals().1, bytes.saturating_sub(1 << 20) / 2)?;
            let mut start = Vec::new();
            content.take(4).read_to_end(&mut start).map_err(unreadable)?;
            starts.push(start);
            headers.push(header);
            Ok(())
        })?;
        let (mut wanted, mut sizes) = (Vec::new(), HashMap::<FilePath, u64>::new());
        for ((name, header), start) in names::decode(&headers).iter().zip(&headers).zip(&starts) {
            let path = self.unless_skipped(names::path_of(name, &self.base)?, header, start);
            if let Some(path) = path.as_ref().filter(|_| header.kind != Kind::Directory) {
                if header.kind == Kind::Symlink {
                    limits::PATH.check(header.size).map_err(|e| e.in_file(name))?;
                }
                sizes.insert(path.clone(), header.size);
            }
            wanted.push(path);
        }
        let (mut more, mut freed, mut added) = (0, 0, 0);
        for (path, size) in sizes {
            let old = current.leaf(self.destination(current, &path)?.as_str())?.map(|old| old.size);
            room.check_file_size(&path, old.unwrap_or(0), size)?;
            (more, freed, added) =
                (more + u64::from(old.is_none()), freed + old.unwrap_or(0), added + size);
        }
        if self.delete {
            (more, freed) = (0, current.totals().1);
        }
        room.check_more(more, freed, added).map(|()| wanted)
    }

    fn unless_skipped(
        &mut self,
        path: FilePath,
        header: &Header,
        start: &[u8],
    ) -> Option<FilePath> {
        let upwards = std::iter::successors(Some(path.clone()), FilePath::parent);
        let git =
            upwards.take_while(|above| *above != self.base).filter(|above| is_git(above.name()));
        let (skipped, reason) = match (git.last(), names::macos_metadata(&path, &self.base, start))
        {
            _ if path == self.base => return None,
            (Some(git), _) => (git, SkipReason::Git),
            (_, Some(metadata)) => (metadata, SkipReason::SystemMetadata),
            _ if header.kind == Kind::Special => (path, SkipReason::Special),
            _ => return Some(path),
        };
        self.skipped.insert(skipped, reason);
        None
    }

    fn store(
        &mut self,
        archive: &File,
        format: ArchiveFormat,
        wanted: Vec<Option<FilePath>>,
        current: &Files,
    ) -> Result<()> {
        let (upload, mut wanted) = (current.content().upload(), wanted.into_iter());
        // By the name in the archive, which is how a hard link refers to its file.
        let mut by_name = HashMap::<Vec<u8>, Unpacked>::new();
        entries::each(archive, format, &mut |header, content| {
            let Some(path) = wanted.next().flatten() else { return Ok(()) };
            let kind = match &header.kind {
                Kind::Directory => FileKind::Directory,
                Kind::Symlink => FileKind::Symlink,
                Kind::HardLink(name) => {
                    match by_name.get(name) {
                        Some(file) => drop(self.entries.insert(path, *file)),
                        None => drop(self.skipped.insert(path, SkipReason::Unreadable)),
                    }
                    return Ok(());
                }
                Kind::File | Kind::Special => FileKind::File,
            };
            let stored = match kind {
                FileKind::Directory => Ok(Stored::of(b"")),
                // A link's target is needed to tell where it leads.
                FileKind::File if self.dry_run => hash(content).map_err(unreadable),
                _ => upload.writer(None).read_from(content, header.size),
            };
            let stored = stored.map_err(|error| match error.kind() {
                ErrorKind::Io => unreadable(error.in_file(path.as_str())),
                _ => error,
            })?;
            if kind != FileKind::Directory && stored.size != header.size {
                return Err(unreadable(format_args!("{path} does not have its stated size")));
            }
            let executable = header.executable && kind == FileKind::File;
            let entry = Unpacked { kind, content: stored, executable };
            by_name.insert(header.name, entry);
            self.entries.insert(path, entry);
            Ok(())
        })?;
        self.staged = upload.finish()?;
        Ok(())
    }

    /// `path` as the namespace spells it. A symlink that is there must not take it elsewhere.
    fn destination(&self, current: &Files, path: &FilePath) -> Result<FilePath> {
        let found = current.resolve(path, Follow::Parents)?;
        if found.is_within(&self.base) {
            Ok(found)
        } else {
            Err(names::leaves(path.as_str(), &self.base))
        }
    }

    fn apply(&self, draft: &mut Draft) -> Result<ImportReport> {
        let (current, mut report) = (draft.files().clone(), ImportReport::default());
        draft.stage(&self.staged);
        let mut placed = BTreeMap::new();
        for (path, entry) in &self.entries {
            placed.insert(self.destination(&current, path)?, *entry);
        }
        for found in current.walk(&self.base, None).take_while(|_| self.delete) {
            let (path, entry) = found?;
            let is_dir = entry.kind == FileKind::Directory;
            if !placed.contains_key(&path)
                && !entry.is_ignored()
                && !entry.is_tool_output(&path)
                && path != self.base
            {
                draft.remove(&path)?;
                report.deleted += u64::from(!is_dir);
                report.deleted_paths.push(if is_dir {
                    path.dir_prefix()
                } else {
                    path.as_str().to_owned()
                });
            }
        }
        // Backwards, so that a directory comes after its files and gets an entry only if it is empty.
        for (path, unpacked) in placed.iter().rev() {
            let old = draft.files().leaf(path.as_str())?;
            match (unpacked.kind, draft.files().is_dir(path)?) {
                (FileKind::Directory, true) => continue,
                (FileKind::Directory, _) if old.is_some() => {
                    return Err(Error::not_a_directory(path));
                }
                (_, true) => return Err(Error::is_a_directory(path)),
                _ => {}
            }
            let mut entry = draft.new_entry(unpacked.kind, unpacked.content)?;
            entry.attributes =
                old.filter(|old| old.kind == entry.kind).and_then(|old| old.attributes.clone());
            entry.set_executable(unpacked.executable);
            draft.put(path, entry)?;
        }
        let mut skipped = self.skipped.clone();
        for path in self.links_that_leave(draft.files(), &placed)? {
            match current.leaf(path.as_str())? {
                Some(old) => draft.put_back(&path, old)?,
                None => draft.remove(&path)?,
            }
            placed.remove(&path);
            skipped.insert(path, SkipReason::LeadsOutside);
        }
        for (path, unpacked) in placed.iter().filter(|(_, it)| it.kind != FileKind::Directory) {
            let [before, after] = [&current, draft.files()].map(|files| files.leaf(path.as_str()));
            report.read += 1;
            if crate::model::Entry::same(before?.as_deref(), after?.as_deref()) {
                report.unchanged += 1;
                continue;
            }
            report.written += 1;
            report.bytes += unpacked.content.size;
            report.written_paths.extend(self.dry_run.then(|| path.as_str().to_owned()));
        }
        report.skipped = skipped.iter().map(|(path, reason)| Skipped::new(path, *reason)).collect();
        Ok(report)
    }

    fn links_that_leave(
        &self,
        files: &Files,
        placed: &BTreeMap<FilePath, Unpacked>,
    ) -> Result<Vec<FilePath>> {
        let mut leaving = Vec::new();
        for path in
            placed.iter().filter(|(_, it)| it.kind == FileKind::Symlink).map(|(path, _)| path)
        {
            let Some(link) = files.leaf(path.as_str())? else { continue };
            // An absolute target means a place on the machine that packed it.
            let stays = match files.resolve(path, Follow::All) {
                Err(error) if error.is_storage_failure() => return Err(error),
                end => end.is_ok_and(|end| end.is_within(&self.base)),
            };
            if !stays || files.link_target(&link)?.starts_with('/') {
                leaving.push(path.clone());
            }
        }
        Ok(leaving)
    }
}

fn hash(content: &mut dyn Read) -> io::Result<Stored> {
    let mut hasher = blake3::Hasher::new();
    let size = io::copy(content, &mut hasher)?;
    Ok(Stored { hash: Hash::from_bytes(hasher.finalize().into()), size })
}
