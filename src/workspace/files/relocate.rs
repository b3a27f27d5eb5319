//! Changing which paths exist: rename, copy, delete and mkdir. No content is read or written.

use std::sync::Arc;

use crate::content::{Follow, Stored};
use crate::model::{
    DirectoryMove, Entry, Error, ErrorKind, FileInfo, FileKind, FilePath, Operation, Record,
    Result, random_id,
};
use crate::workspace::{Draft, Workspace};

/// How a rename or a copy treats its destination.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct MoveOptions {
    pub(crate) overwrite: bool,
}

impl MoveOptions {
    /// Refuses a destination that exists.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets a file replace a file, or a directory a directory. One undo brings back what it replaced.
    pub fn overwrite(mut self, overwrite: bool) -> Self {
        self.overwrite = overwrite;
        self
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::workspace) enum Relocation {
    Rename,
    Copy,
}

impl Workspace {
    /// Moves a file, symlink or directory to the path `to`, which must not exist. History follows it.
    pub async fn rename(&self, from: &str, to: &str) -> Result<FileInfo> {
        self.rename_with(from, to, MoveOptions::new()).await
    }

    /// [`rename`](Self::rename), optionally over what `to` holds.
    pub async fn rename_with(
        &self,
        from: &str,
        to: &str,
        options: MoveOptions,
    ) -> Result<FileInfo> {
        self.relocate(Relocation::Rename, from, to, options).await
    }

    /// Copies a file, symlink or directory to the path `to`, which must not exist.
    pub async fn copy(&self, from: &str, to: &str) -> Result<FileInfo> {
        self.copy_with(from, to, MoveOptions::new()).await
    }

    /// [`copy`](Self::copy), optionally over what `to` holds.
    pub async fn copy_with(&self, from: &str, to: &str, options: MoveOptions) -> Result<FileInfo> {
        self.relocate(Relocation::Copy, from, to, options).await
    }

    async fn relocate(
        &self,
        how: Relocation,
        from: &str,
        to: &str,
        options: MoveOptions,
    ) -> Result<FileInfo> {
        let suits_a_file = FilePath::check_names_a_file(to);
        let (from, to) = (FilePath::parse(from)?, FilePath::parse(to)?);
        let op = if how == Relocation::Rename { Operation::Rename } else { Operation::Copy };
        let relocate = move |draft: &mut Draft| {
            draft.returns_changes = false;
            match draft.relocate(how, &from, &to, &options)? {
                moved if moved.is_dir() => Ok(moved),
                moved => suits_a_file.clone().map(|()| moved),
            }
        };
        Ok(self.mutate(op, relocate).await?.0)
    }

    /// Deletes a file, a symlink or an empty directory. Its history stays.
    pub async fn delete(&self, path: &str) -> Result<Record> {
        let path = FilePath::parse(path)?;
        self.step(Operation::Delete, move |draft| draft.delete(&path, false)).await
    }

    /// Deletes `path` and all that it holds, as one step. The root is refused.
    pub async fn delete_all(&self, path: &str) -> Result<Record> {
        let path = FilePath::parse(path)?;
        self.step(Operation::Delete, move |draft| draft.delete(&path, true)).await
    }

    /// Creates a directory, which stays even while it is empty. One that exists is left alone.
    pub async fn mkdir(&self, path: &str) -> Result<FileInfo> {
        let path = FilePath::parse(path)?;
        Ok(self.mutate(Operation::Mkdir, move |draft| draft.mkdir(&path)).await?.0)
    }
}

impl Draft {
    pub(in crate::workspace) fn relocate(
        &mut self,
        how: Relocation,
        from: &FilePath,
        to: &FilePath,
        options: &MoveOptions,
    ) -> Result<FileInfo> {
        let (from, source) = self.files.require(from, Follow::Parents)?;
        let to = self.files.resolve(to, Follow::Parents)?;
        if from == to {
            return Ok(FileInfo::of(&to, source.as_deref()));
        }
        if to.is_within(&from) {
            return Err(Error::invalid(format!("{from} cannot go inside itself, to {to}")));
        }
        let moving_dir = source.is_none_or(|entry| entry.kind == FileKind::Directory);
        match (self.files.is_dir(&to)?, self.files.leaf(to.as_str())?.is_some()) {
            (false, false) => self.check_new_name(&to)?,
            (true, _) if !moving_dir => {
                let example = to.join(from.name())?;
                let message =
                    format!("{to} is a directory; give the whole new path, such as {example}");
                return Err(Error::new(ErrorKind::IsADirectory, message));
            }
            (_, true) if moving_dir => return Err(Error::not_a_directory(&to)),
            _ if !options.overwrite => {
                let message =
                    format!("{to} exists already; choose another path, or ask to overwrite it");
                return Err(Error::new(ErrorKind::AlreadyExists, message));
            }
            _ if from.is_within(&to) => {
                return Err(Error::invalid(format!("{from} cannot replace {to}, which holds it")));
            }
            _ => {}
        }
        let (moved, replaced) = (self.subtree(&from)?, self.subtree(&to)?);
        let vacated = moved.iter().filter(|_| how == Relocation::Rename);
        replaced.iter().chain(vacated).try_for_each(|(path, _)| self.remove(path))?;
        for (path, entry) in moved {
            let mut entry = Entry::clone(&entry);
            if how == Relocation::Copy {
                (entry.id, entry.edition) = (random_id()?, 0);
                (entry.created, entry.modified) = (self.time, self.time);
            }
            let destination = to.join(path.relative_to(&from).unwrap_or_default())?;
            if destination.name() != path.name() {
                // The rule that ignored it may not cover its new name.
                entry.set_ignored(None);
            }
            // A copy over a file in the same state changes nothing, so that file keeps its stamps.
            match self.touched.get(&destination).and_then(|touched| touched.before.clone()) {
                Some(old) if how == Relocation::Copy && old.same_state(&entry) => {
                    self.put_back(&destination, old)?
                }
                _ => drop(self.place(&destination, entry)?),
            }
        }
        if moving_dir && how == Relocation::Rename {
            let (from, to) = (from.as_str().to_owned(), to.as_str().to_owned());
            self.details.moves.push(DirectoryMove { from, to });
        }
        Ok(FileInfo::of(&to, self.files.get(&to)?.as_deref()))
    }

    pub(in crate::workspace) fn delete(&mut self, path: &FilePath, recursive: bool) -> Result<()> {
        let (path, _) = self.files.require(path, Follow::Parents)?;
        if path.is_root() {
            return Err(Error::invalid(
                "the root cannot be deleted; name what to delete inside it",
            ));
        }
        if !recursive && self.files.has_children(&path)? {
            let message =
                format!("{path} is a directory that holds files; ask for a recursive delete");
            return Err(Error::new(ErrorKind::DirectoryNotEmpty, message));
        }
        self.subtree(&path)?.iter().try_for_each(|(path, _)| self.remove(path))
    }

    pub(in crate::workspace) fn mkdir(&mut self, path: &FilePath) -> Result<FileInfo> {
        let path = self.files.resolve(path, Follow::All)?;
        if self.files.leaf(path.as_str())?.is_some() {
            return Err(Error::not_a_directory(&path));
        }
        if !self.files.is_dir(&path)? {
            self.check_new_name(&path)?;
            self.put(&path, self.new_entry(FileKind::Directory, Stored::of(b""))?)?;
        }
        Ok(FileInfo::of(&path, self.files.get(&path)?.as_deref()))
    }

    fn subtree(&self, path: &FilePath) -> Result<Vec<(FilePath, Arc<Entry>)>> {
        // Too large a directory is refused before any of it is changed.
        let affordable = |(count, found)| self.budget.check_room_for(count).and(found);
        (1..).zip(self.files.walk(path, None)).map(affordable).collect()
    }
}
