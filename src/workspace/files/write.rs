//! Changing what one file holds.

use std::sync::Arc;

use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::content::{Follow, Staged, Stored, WHOLE_BLOB_MAX};
use crate::model::{
    Entry, Error, ErrorKind, FileInfo, FileKind, FilePath, Ignored, Operation, Result, limits,
};
use crate::text::{self, Edit, EditSummary};
use crate::workspace::{Draft, Workspace, blocking};

/// Conditions and attributes for a write or an edit. Attributes that are not given are kept.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct WriteOptions {
    pub(crate) if_version: Option<u64>,
    pub(crate) mime_type: Option<String>,
    pub(crate) metadata: Option<serde_json::Map<String, serde_json::Value>>,
    pub(crate) artifact_kind: Option<String>,
    pub(crate) executable: Option<bool>,
    pub(crate) append: bool,
}

impl WriteOptions {
    /// Creates the file, or replaces its content.
    pub fn new() -> Self {
        Self::default()
    }

    /// Goes ahead only if the file has this [`version`](FileInfo::version); 0 means that it must
    /// not exist. The check and the change are one atomic step.
    pub fn if_version(mut self, version: u64) -> Self {
        self.if_version = Some(version);
        self
    }

    /// Records the content's MIME type.
    pub fn mime_type(mut self, mime_type: impl Into<String>) -> Self {
        self.mime_type = Some(mime_type.into());
        self
    }

    /// Keeps a JSON object with the file, in place of the one that it has. An empty one removes it.
    pub fn metadata(mut self, metadata: serde_json::Map<String, serde_json::Value>) -> Self {
        self.metadata = Some(metadata);
        self
    }

    /// Marks the file as an artifact of this kind, such as `report`.
    pub fn artifact_kind(mut self, kind: impl Into<String>) -> Self {
        self.artifact_kind = Some(kind.into());
        self
    }

    /// Sets or clears the executable bit.
    pub fn executable(mut self, executable: bool) -> Self {
        self.executable = Some(executable);
        self
    }

    /// Adds the content to the end of the file, which is created if it is missing.
    pub fn append(mut self, append: bool) -> Self {
        self.append = append;
        self
    }

    /// Gives `entry` the attributes that were set.
    pub(in crate::workspace) fn apply(&self, entry: &mut Entry) -> Result<()> {
        let metadata = self
            .metadata
            .clone()
            .map(|map| (!map.is_empty()).then(|| serde_json::Value::Object(map).to_string()));
        limits::METADATA.check(metadata.iter().flatten().map(String::len).sum::<usize>())?;
        limits::LABEL.check(self.artifact_kind.as_ref().map_or(0, String::len))?;
        if entry.ignored() == Some(Ignored::NoLongerSaved) {
            // It is no leftover any more, so it must reach the real folder.
            entry.set_ignored(None);
        }
        entry.set_executable(self.executable.unwrap_or(entry.executable));
        entry.change_attributes(|attributes| {
            attributes.mime_type = self.mime_type.clone().or(attributes.mime_type.take());
            attributes.metadata = metadata.unwrap_or(attributes.metadata.take());
            if let Some(kind) = &self.artifact_kind {
                attributes.artifact.get_or_insert_default().kind = Some(kind.clone());
            }
        });
        Ok(())
    }

    /// Whether the write may go ahead, given the version of the file that is at `path`.
    pub(crate) fn check(&self, path: &FilePath, current: Option<u64>) -> Result<()> {
        if let Some(mime_type) = &self.mime_type {
            limits::LABEL.check(mime_type.len())?;
            if !mime_type.contains('/')
                || !mime_type.bytes().all(|byte| matches!(byte, b' '..=b'~'))
            {
                return Err(Error::invalid("a MIME type looks like 'text/markdown'"));
            }
        }
        let Some(expected) = self.if_version else { return Ok(()) };
        let Some(why) = version_mismatch(expected, current) else { return Ok(()) };
        let kind = if expected == 0 { ErrorKind::AlreadyExists } else { ErrorKind::Conflict };
        Err(Error::new(kind, why).in_file(path.as_str()))
    }
}

/// Why a file at the version `current` is not the one expected. Expecting 0 means expecting no file.
fn version_mismatch(expected: u64, current: Option<u64>) -> Option<String> {
    match (expected, current) {
        (0, Some(_)) => Some("it exists already".to_owned()),
        (1.., Some(actual)) if actual != expected => {
            Some(format!("it is at version {actual}, not {expected}; read it again"))
        }
        (1.., None) => Some(format!("it does not exist, so it is not at version {expected}")),
        _ => None,
    }
}

/// What an edit did.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Edited {
    /// The file after the edit.
    pub info: FileInfo,
    /// How many places were replaced.
    pub replacements: usize,
    #[serde(skip)]
    pub(crate) summary: EditSummary,
}

impl Edited {
    /// The result of an edit that left the file as `info` describes.
    pub fn new(info: FileInfo, replacements: usize) -> Self {
        Self::of(info, EditSummary { replacements, ..EditSummary::default() })
    }

    pub(crate) fn of(info: FileInfo, summary: EditSummary) -> Self {
        Self { info, replacements: summary.replacements, summary }
    }
}

/// The content of a write: in memory, or already uploaded because it was too long to hold.
pub(in crate::workspace) enum NewContent {
    Bytes(Bytes),
    Uploaded(Stored, Staged),
}

impl Workspace {
    /// Fails with a conflict unless a write of `path` with [`WriteOptions::if_version`] would pass.
    #[cfg(feature = "cli")]
    pub(crate) async fn require_version(&self, path: &str, version: u64) -> Result<()> {
        let current = match self.stat(path).await {
            Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => None,
            // A directory that only its files imply has the version 0.
            found => Some(found?.version).filter(|version| *version != 0),
        };
        match version_mismatch(version, current) {
            Some(why) => Err(Error::new(ErrorKind::Conflict, why).in_file(path)),
            None => Ok(()),
        }
    }

    /// Creates the file `path`, or replaces its content.
    pub async fn write(&self, path: &str, content: impl AsRef<[u8]>) -> Result<FileInfo> {
        let content = Bytes::copy_from_slice(content.as_ref());
        self.write_with(path, content, WriteOptions::new()).await
    }

    /// Adds bytes to the end of the file `path`, which is created if it is missing.
    pub async fn append(&self, path: &str, content: impl AsRef<[u8]>) -> Result<FileInfo> {
        let content = Bytes::copy_from_slice(content.as_ref());
        self.write_with(path, content, WriteOptions::new().append(true)).await
    }

    /// [`write`](Self::write), with conditions and attributes.
    pub async fn write_with(
        &self,
        path: &str,
        content: impl Into<Bytes>,
        options: WriteOptions,
    ) -> Result<FileInfo> {
        FilePath::check_names_a_file(path)?;
        self.write_content(FilePath::parse(path)?, NewContent::Bytes(content.into()), options).await
    }

    /// Writes all that `reader` gives, in bounded memory. If reading fails, nothing changes.
    pub async fn write_stream(
        &self,
        path: &str,
        mut reader: impl AsyncRead + Send + Unpin,
        options: WriteOptions,
    ) -> Result<FileInfo> {
        FilePath::check_names_a_file(path)?;
        let path = FilePath::parse(path)?;
        self.check_writable()?;
        let mut piece = next_piece(&mut reader).await?;
        if piece.len() <= WHOLE_BLOB_MAX {
            return self.write_content(path, NewContent::Bytes(piece.into()), options).await;
        }
        // A write that is bound to be refused is refused before gigabytes are read.
        let (early_path, early_options) = (path.clone(), options.clone());
        let (this, now) = (self.clone(), self.store.now());
        let (check_size, earlier) = self
            .view(move |snapshot| {
                let (_, current) = Draft::new(snapshot.clone(), Operation::Write, now)
                    .destination(&early_path, &early_options)?;
                let earlier =
                    current.as_deref().filter(|_| !early_options.append).map(Stored::from);
                let (room, old) = (this.room(snapshot)?, snapshot.size_of(&early_path));
                Ok((move |size| room.check_file(&early_path, old, size), earlier))
            })
            .await?;
        let upload = self.store.shared.content.upload();
        let (mut writer, upload) = blocking(move || Ok((upload.writer(earlier), upload))).await?;
        let mut size = 0;
        while !piece.is_empty() {
            size += piece.len() as u64;
            check_size(size)?;
            let pushed = blocking(move || writer.push(piece).map(|()| writer));
            (writer, piece) = tokio::try_join!(pushed, next_piece(&mut reader))?;
        }
        let source =
            blocking(move || Ok(NewContent::Uploaded(writer.finish()?, upload.finish()?))).await?;
        self.write_content(path, source, options).await
    }

    /// Replaces text in a file. Every other byte stays as it is, whatever the encoding and line
    /// endings, and an edit made at the same time to another part of the file is kept.
    pub async fn edit(&self, path: &str, edit: Edit) -> Result<Edited> {
        self.edit_with(path, vec![edit], WriteOptions::new()).await
    }

    /// Applies `edits` in order, as one step: all of them or none.
    pub async fn edit_with(
        &self,
        path: &str,
        edits: Vec<Edit>,
        options: WriteOptions,
    ) -> Result<Edited> {
        let path = FilePath::parse(path)?;
        Ok(self.mutate(Operation::Edit, move |draft| draft.edit(&path, &edits, &options)).await?.0)
    }

    /// Sets a file's modification time to now.
    pub async fn touch(&self, path: &str) -> Result<FileInfo> {
        let path = FilePath::parse(path)?;
        let touch = move |draft: &mut Draft| {
            let (path, entry) = draft.files.require_file(&path)?;
            Ok(draft
                .place(&path, Entry { modified: draft.time, ..Entry::clone(&entry) })?
                .info(&path))
        };
        Ok(self.mutate(Operation::Touch, touch).await?.0)
    }

    async fn write_content(
        &self,
        path: FilePath,
        source: NewContent,
        options: WriteOptions,
    ) -> Result<FileInfo> {
        let op = if options.append { Operation::Append } else { Operation::Write };
        Ok(self.mutate(op, move |draft| draft.write(&path, &source, &options)).await?.0)
    }
}

async fn next_piece(reader: &mut (impl AsyncRead + Unpin)) -> Result<Vec<u8>> {
    let mut piece = Vec::with_capacity(64 << 10);
    let read = reader.take(WHOLE_BLOB_MAX as u64 + 1).read_to_end(&mut piece).await;
    read.map_err(|e| Error::io("read the content", &e))?;
    Ok(piece)
}

impl Draft {
    pub(in crate::workspace) fn write(
        &mut self,
        path: &FilePath,
        source: &NewContent,
        options: &WriteOptions,
    ) -> Result<FileInfo> {
        let (path, current) = self.destination(path, options)?;
        if let NewContent::Uploaded(_, staged) = source {
            self.stage(staged);
        }
        let stored = match (source, current.as_deref().filter(|_| options.append)) {
            (_, Some(current)) => {
                self.appended(current, source).map_err(|e| e.in_file(path.as_str()))?
            }
            (NewContent::Bytes(bytes), None) => self.store(bytes.clone(), current.as_deref())?,
            (NewContent::Uploaded(stored, _), None) => *stored,
        };
        self.set_content(&path, current, stored, options)
    }

    pub(in crate::workspace) fn edit(
        &mut self,
        path: &FilePath,
        edits: &[Edit],
        options: &WriteOptions,
    ) -> Result<Edited> {
        let (path, current) = self.files.require_file(path)?;
        options.check(&path, Some(current.version))?;
        let (edited, summary) = (limits::TEXT.check(current.size))
            .and_then(|()| text::apply_edits(&self.files.content().read(&current)?, edits))
            .map_err(|e| e.in_file(path.as_str()))?;
        self.replacements += summary.replacements as u64;
        let stored = self.store(edited.into(), Some(&current))?;
        Ok(Edited::of(self.set_content(&path, Some(current), stored, options)?, summary))
    }

    /// Where a write to `path` lands, and the file that it would replace.
    fn destination(
        &self,
        path: &FilePath,
        options: &WriteOptions,
    ) -> Result<(FilePath, Option<Arc<Entry>>)> {
        let found = match self.files.leaf(path.as_str())? {
            Some(file) if file.kind == FileKind::File => (path.clone(), Some(file)),
            _ => {
                let resolved = self.files.resolve(path, Follow::All)?;
                let current = self.files.leaf(resolved.as_str())?;
                if current.is_none() {
                    if self.files.is_dir(&resolved)? {
                        return Err(Error::is_a_directory(path));
                    }
                    self.check_new_name(&resolved)?;
                }
                (resolved, current)
            }
        };
        options.check(&found.0, found.1.as_ref().map(|entry| entry.version))?;
        Ok(found)
    }

    /// A backslash in a name that is not there yet is a mistaken separator. Imported ones stay usable.
    pub(super) fn check_new_name(&self, path: &FilePath) -> Result<()> {
        let upwards = std::iter::successors(Some(path.clone()), FilePath::parent);
        match upwards
            .take_while(|_| path.as_str().contains('\\'))
            .find(|above| above.name().contains('\\'))
        {
            Some(odd) if !self.files.exists(&odd)? => Err(FilePath::windows_style(path.as_str())),
            _ => Ok(()),
        }
    }

    fn appended(&mut self, current: &Entry, source: &NewContent) -> Result<Stored> {
        let content = self.files.content().clone();
        let added = match source {
            NewContent::Bytes(bytes) => bytes.len() as u64,
            NewContent::Uploaded(stored, _) => stored.size,
        };
        limits::FILE.check(current.size + added)?;
        if let NewContent::Bytes(bytes) = source
            && current.size <= WHOLE_BLOB_MAX as u64
        {
            return self.store([&content.read(current)?[..], bytes].concat().into(), Some(current));
        }
        let upload = content.upload();
        let mut writer = upload.appender(current.into())?;
        match source {
            NewContent::Bytes(bytes) => {
                bytes.chunks(WHOLE_BLOB_MAX).try_for_each(|piece| writer.push(piece))?
            }
            NewContent::Uploaded(stored, _) => {
                let mut pieces = content.pieces_of(content.layout(*stored)?, 0..added);
                pieces.try_for_each(|piece| writer.push(piece?))?;
            }
        }
        let stored = writer.finish()?;
        self.stage(&upload.finish()?);
        Ok(stored)
    }

    fn set_content(
        &mut self,
        path: &FilePath,
        current: Option<Arc<Entry>>,
        content: Stored,
        options: &WriteOptions,
    ) -> Result<FileInfo> {
        let mut entry = match current {
            Some(current) => {
                Entry { hash: content.hash, size: content.size, ..Entry::clone(&current) }
            }
            None => self.new_entry(FileKind::File, content)?,
        };
        options.apply(&mut entry)?;
        self.put(path, entry)?;
        Ok(FileInfo::of(path, self.files.get(path)?.as_deref()))
    }
}
