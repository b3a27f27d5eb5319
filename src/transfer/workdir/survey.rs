//! Lists a working directory on all cores. It never follows a link.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rayon::prelude::*;

use super::{Item, Scope};
use crate::model::{FileKind, FilePath};
use crate::transfer::stamp::Stamp;
use crate::transfer::{SkipReason, Skipped, host};

#[derive(Default)]
pub(super) struct Survey {
    /// Their hashes are not filled in.
    pub items: Vec<(FilePath, Item)>,
    pub skipped: Vec<Skipped>,
}

impl Survey {
    pub fn of(root: &Path, scope: &Scope) -> io::Result<Self> {
        regain_access(root, &fs::symlink_metadata(root)?)?;
        Self::inside(root, &FilePath::root(), scope)
    }

    fn inside(real: &Path, directory: &FilePath, scope: &Scope) -> io::Result<Self> {
        let (mut found, mut below) = (Self::default(), Vec::new());
        let children = fs::read_dir(real)?.collect::<io::Result<Vec<_>>>()?;
        found.items.extend(
            (!directory.is_root())
                .then(|| (directory.clone(), Item::directory(children.is_empty()))),
        );
        for child in children {
            let name = child.file_name();
            let mut skip = |reason| {
                found.skipped.push(Skipped {
                    path: directory.dir_prefix() + &name.to_string_lossy(),
                    reason,
                });
            };
            let path = match name.to_str().map(|name| directory.join(name)) {
                Some(Ok(path)) if scope.is_unversioned(&path) => continue,
                Some(Ok(path)) => path,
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
                    let (flag, stamp) = (host::is_executable(&metadata), Stamp::of(&metadata));
                    found.items.push((
                        path,
                        Item { kind, size: metadata.len(), stamp, ..Item::directory(flag) },
                    ));
                }
            }
        }
        let below = below.par_iter().map(|(real, path)| Self::inside(real, path, scope));
        for Self { items, skipped } in below.collect::<io::Result<Vec<_>>>()? {
            found.items.extend(items);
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
