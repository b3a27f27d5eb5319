//! From a path as written to the path as stored: through symlinks and equivalent spellings.

use std::collections::BTreeSet;
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use super::files::{Files, Shown, alias_prefix};
use crate::model::{Entry, Error, FileKind, FilePath, Result, limits};

/// How many of a directory's names are looked at for a suggestion.
const NAMES_CONSIDERED: usize = 2000;

/// Which symlinks in a path are followed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Follow {
    All,
    /// All but the last name.
    Parents,
}

impl Files {
    /// Where `path` leads. What it names need not exist, but no file may stand in its way.
    pub fn resolve(&self, path: &FilePath, follow: Follow) -> Result<FilePath> {
        let (mut reached, mut hops) = (FilePath::root(), 0_u64);
        let mut names: Vec<String> = path.names().rev().map(str::to_owned).collect();
        while let Some(name) = names.pop() {
            let next =
                self.stored_spelling(&reached, &name).map_err(|e| e.in_file(path.as_str()))?;
            match self.leaf(next.as_str())? {
                Some(link)
                    if link.kind == FileKind::Symlink
                        && (follow == Follow::All || !names.is_empty()) =>
                {
                    hops += 1;
                    limits::SYMLINK_HOPS.check(hops).map_err(|e| e.in_file(path.as_str()))?;
                    let target = self.link_target(&link)?;
                    if target.starts_with('/') {
                        reached = FilePath::root();
                    }
                    let target = target.rsplit('/').filter(|name| !name.is_empty());
                    names.extend(target.map(str::to_owned));
                }
                Some(_) if !names.is_empty() => return Err(Error::not_a_directory(&next)),
                _ => reached = next,
            }
        }
        Ok(reached)
    }

    /// Where `path` leads and what is there: no entry for a directory that only its files make.
    pub fn require(
        &self,
        path: &FilePath,
        follow: Follow,
    ) -> Result<(FilePath, Option<Arc<Entry>>)> {
        // A stored file has only directories above it, so there is nothing to resolve.
        if let Some(file) = self.leaf(path.as_str())?.filter(|entry| entry.kind == FileKind::File) {
            return Ok((path.clone(), Some(file)));
        }
        let resolved = self.resolve(path, follow)?;
        match self.get(&resolved)? {
            None if !self.is_dir(&resolved)? => Err(self.not_found(path, &resolved)),
            entry => Ok((resolved, entry)),
        }
    }

    /// Where `path` leads, which must be a file.
    pub fn require_file(&self, path: &FilePath) -> Result<(FilePath, Arc<Entry>)> {
        match self.require(path, Follow::All)? {
            (resolved, Some(entry)) if entry.kind == FileKind::File => Ok((resolved, entry)),
            _ => Err(Error::is_a_directory(path)),
        }
    }

    pub fn link_target(&self, link: &Entry) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.content.read(link)?).into_owned())
    }

    pub fn exists(&self, path: &FilePath) -> Result<bool> {
        Ok(self.leaf(path.as_str())?.is_some() || self.is_dir(path)?)
    }

    /// `name` in `parent`: as given, unless only one canonically equal name is stored there.
    pub fn stored_spelling(&self, parent: &FilePath, name: &str) -> Result<FilePath> {
        let exact = parent.join(name)?;
        if name.is_ascii() || self.exists(&exact)? {
            return Ok(exact);
        }
        let mut equals = BTreeSet::new();
        if let Ok(composed) = parent.join(&name.nfc().collect::<String>())
            && self.exists(&composed)?
        {
            equals.insert(composed);
        }
        let prefix = alias_prefix(&parent.dir_prefix(), name);
        let mut from = String::new();
        while let Some((key, _)) = self.scan(&prefix, &from).next().transpose()? {
            let stored = key[prefix.len()..].split('/').next().unwrap_or_default();
            equals.insert(parent.join(stored)?);
            from = format!("{prefix}{stored}0");
        }
        Ok(equals.pop_first().filter(|_| equals.is_empty()).unwrap_or(exact))
    }

    fn not_found(&self, asked: &FilePath, resolved: &FilePath) -> Error {
        // Looking for a suggestion is not something that a transaction depends on.
        let mut untracked = self.clone();
        untracked.reads = None;
        let similar = untracked.look_alike(resolved).ok().flatten();
        let leads_to = (asked != resolved).then(|| resolved.as_str());
        Error::not_found(asked.as_str(), similar.as_ref().map(FilePath::as_str), leads_to)
    }

    /// A stored path that differs from `path` only in case, odd spaces or invisible characters.
    fn look_alike(&self, path: &FilePath) -> Result<Option<FilePath>> {
        let looks = |name: &str| -> String {
            let visible =
                name.nfkc().filter(|c| !matches!(c, '\u{200b}'..='\u{200f}' | '\u{feff}'));
            let plain =
                visible.map(|c| if matches!(c, '\u{2018}' | '\u{2019}') { '\'' } else { c });
            plain.flat_map(char::to_lowercase).collect::<String>().trim().to_owned()
        };
        let mut reached = FilePath::root();
        for name in path.names() {
            let exact = reached.join(name)?;
            if self.exists(&exact)? {
                reached = exact;
                continue;
            }
            let wanted = looks(name);
            let mut children =
                self.children(&reached, "", Shown::All).take(NAMES_CONSIDERED).flatten();
            match children.find(|(child, _)| looks(child.name()) == wanted) {
                Some((child, _)) => reached = child,
                None => return Ok(None),
            }
        }
        Ok(Some(reached))
    }

    /// What lies directly in `directory`, from the key `from` on. An implicit directory has no entry.
    pub fn children<'a>(
        &'a self,
        directory: &FilePath,
        from: &str,
        shown: Shown,
    ) -> impl Iterator<Item = Result<(FilePath, Option<Arc<Entry>>)>> + use<'a> {
        let prefix = directory.dir_prefix();
        let mut scan = self.scan(&prefix, from.max(&format!("{prefix}\0")));
        std::iter::from_fn(move || {
            Some(scan.find(|item| shown.admits(item))?.map(|(key, entry)| {
                match key[prefix.len()..].find('/') {
                    None => (FilePath::from_key(&key), Some(entry)),
                    Some(slash) => {
                        let child = &key[..prefix.len() + slash];
                        // '0' follows '/', so this skips all that the child holds.
                        scan = self.scan(&prefix, &format!("{child}0"));
                        (FilePath::from_key(child), (key.len() == child.len() + 1).then_some(entry))
                    }
                }
            }))
        })
    }
}
