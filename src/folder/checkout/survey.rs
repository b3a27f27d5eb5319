//! Lists a working directory on all cores. It never follows a link.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rayon::iter::Either;
use rayon::prelude::*;

use super::filter::PathFilter;
use super::list::{Item, Items};
use crate::folder::host::{self, relative};
use crate::folder::scan::{SkipReason, Skipped};
use crate::folder::stamp::Stamp;
use crate::model::{FileKind, FilePath};

#[derive(Default)]
pub(super) struct Survey {
    /// What is new, or may have changed. The hashes are not filled in.
    pub candidates: Vec<(FilePath, Item)>,
    pub unchanged: Vec<FilePath>,
    pub skipped: Vec<Skipped>,
}

impl Survey {
    fn add(&mut self, path: FilePath, item: Item, known: &Items) {
        let outward = |item: &Item| (item.kind, item.executable_or_empty, item.stamp);
        match known.get_key_value(&path) {
            Some((path, known)) if outward(known) == outward(&item) => {
                self.unchanged.push(path.clone())
            }
            _ => self.candidates.push((path, item)),
        }
    }

    pub fn of(root: &Path, filter: &PathFilter, known: &Items) -> io::Result<Self> {
        regain_access(root, &fs::symlink_metadata(root)?)?;
        let mut survey = Self::inside(root, &FilePath::root(), filter, known)?;
        if !Stamp::sees_mapped_writes_in(root) {
            survey.compare_content(root, known);
        }
        Ok(survey)
    }

    /// Reads the files whose stamps are unchanged, for file systems on which stamps miss writes.
    fn compare_content(&mut self, root: &Path, known: &Items) {
        let sort = |path: FilePath| match known.get(&path) {
            Some(item)
                if item.kind == FileKind::File
                    && host::hash_content(&root.join(relative(&path)), item.kind).ok()
                        != Some(item.hash) =>
            {
                Either::Right((path, *item))
            }
            _ => Either::Left(path),
        };
        let (same, changed): (_, Vec<_>) =
            std::mem::take(&mut self.unchanged).into_par_iter().partition_map(sort);
        self.unchanged = same;
        self.candidates.extend(changed);
    }

    fn inside(
        real: &Path,
        directory: &FilePath,
        filter: &PathFilter,
        known: &Items,
    ) -> io::Result<Self> {
        let (mut found, mut below) = (Self::default(), Vec::new());
        let children = fs::read_dir(real)?.collect::<io::Result<Vec<_>>>()?;
        if !directory.is_root() {
            found.add(directory.clone(), Item::directory(children.is_empty()), known);
        }
        for child in children {
            let name = child.file_name();
            let mut skip = |reason| {
                found.skipped.push(Skipped {
                    path: directory.dir_prefix() + &name.to_string_lossy(),
                    reason,
                });
            };
            let path = match name.to_str().map(|name| directory.join(name)) {
                Some(Ok(path)) if filter.is_unversioned(&path) => continue,
                Some(Ok(path)) if host::is_reachable(real, path.name()) => path,
                unusable => {
                    skip(if unusable.is_some() {
                        SkipReason::PathTooLong
                    } else {
                        SkipReason::NotUnicode
                    });
                    continue;
                }
            };
            let mut metadata = child.metadata()?;
            if !metadata.is_symlink() && !has_access(&metadata) {
                regain_access(&child.path(), &metadata)?;
                metadata = child.metadata()?;
            }
            match host::kind_of(&metadata) {
                None => skip(SkipReason::Special),
                Some(FileKind::Directory) => below.push((child.path(), path)),
                Some(kind) => {
                    let (executable_or_empty, stamp) =
                        (host::is_executable(&metadata), Stamp::of(&metadata));
                    found.add(
                        path,
                        Item {
                            kind,
                            size: metadata.len(),
                            stamp,
                            ..Item::directory(executable_or_empty)
                        },
                        known,
                    );
                }
            }
        }
        let below = below.par_iter().map(|(real, path)| Self::inside(real, path, filter, known));
        for Self { candidates, unchanged, skipped } in below.collect::<io::Result<Vec<_>>>()? {
            found.candidates.extend(candidates);
            found.unchanged.extend(unchanged);
            found.skipped.extend(skipped);
        }
        Ok(found)
    }
}

fn needed_bits(metadata: &Metadata) -> u32 {
    if metadata.is_dir() { 0o700 } else { 0o400 }
}

fn has_access(metadata: &Metadata) -> bool {
    metadata.permissions().mode() & needed_bits(metadata) == needed_bits(metadata)
}

/// A command may have taken away the permissions that recording its work needs.
fn regain_access(path: &Path, metadata: &Metadata) -> io::Result<()> {
    if has_access(metadata) {
        return Ok(());
    }
    fs::set_permissions(
        path,
        Permissions::from_mode(metadata.permissions().mode() | needed_bits(metadata)),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Hash;

    #[test]
    fn content_that_changed_under_its_old_stamp_is_found() {
        let dir = tempfile::tempdir().unwrap();
        let mut known = Items::new();
        for (path, content) in [("/kept", "old"), ("/mapped", "new")] {
            fs::write(dir.path().join(&path[1..]), content).unwrap();
            let item =
                Item { kind: FileKind::File, hash: Hash::of(b"old"), ..Item::directory(false) };
            known.insert(FilePath::parse(path).unwrap(), item);
        }
        let mut survey = Survey { unchanged: known.keys().cloned().collect(), ..Survey::default() };
        survey.compare_content(dir.path(), &known);
        let candidates: Vec<_> = survey.candidates.iter().map(|(path, _)| path.as_str()).collect();
        assert_eq!((candidates, survey.unchanged.len()), (vec!["/mapped"], 1));
    }
}
