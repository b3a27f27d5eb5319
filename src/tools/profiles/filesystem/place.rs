//! From a real path to the file in its namespace, if the path is allowed.

use std::fs::{self, Metadata};
use std::path::Path;

use crate::model::{Error, ErrorKind, FileInfo, FilePath, Result};
use crate::text::one_line;
use crate::tools::spec::{Alias, Call};
use crate::workspace::blocking;

pub(super) struct Place {
    /// As the model knows it.
    pub outer: FilePath,
    /// As the backend knows it.
    pub inner: String,
    is_real: bool,
}

/// The tracked folders, or else the whole namespace, within the client's roots if it has given any.
pub(super) fn allowed(call: &Call) -> Vec<Alias> {
    let mut all: Vec<_> = call.aliases.iter().filter(|alias| alias.is_real).cloned().collect();
    if all.is_empty() {
        all.push(Alias { outer: FilePath::root(), inner: FilePath::root(), is_real: false });
        return all;
    }
    let Some(roots) = &call.settings.client_roots else { return all };
    let overlap = |folder: &Alias, root: &FilePath| match root.relative_to(&folder.outer) {
        Some(rest) => {
            Some(Alias { outer: root.clone(), inner: folder.inner.join(rest).ok()?, is_real: true })
        }
        None => folder.outer.is_within(root).then(|| folder.clone()),
    };
    let mut narrowed: Vec<_> = (all.iter())
        .flat_map(|folder| roots.iter().filter_map(move |root| overlap(folder, root)))
        .collect();
    narrowed.dedup_by(|a, b| a.outer == b.outer);
    // Roots that all lie elsewhere, such as an editor's open project, say nothing of these folders.
    if narrowed.is_empty() && !roots.is_empty() { all } else { narrowed }
}

impl Place {
    /// Where the path in the argument `name` leads.
    pub async fn of(call: &Call, name: &str) -> Result<Self> {
        Self::at(call, call.arguments.text(name)?, true).await
    }

    /// Without `follows_link`, a last name that is a symlink stands for the link itself.
    pub async fn at(call: &Call, given: &str, follows_link: bool) -> Result<Self> {
        let allowed = allowed(call);
        let is_real = allowed.iter().all(|alias| alias.is_real);
        let home =
            std::env::home_dir().filter(|_| is_real && (given == "~" || given.starts_with("~/")));
        let asked = match (home, allowed.first()) {
            (Some(home), _) => FilePath::parse(&home.to_string_lossy())?.join(&given[1..])?,
            (None, Some(first)) if !given.starts_with('/') => FilePath::parse(
                &call.context.clone().with_workspace_root(first.outer.as_str()).resolve(given)?,
            )?,
            _ => FilePath::parse(given)?,
        };
        let path = asked.clone();
        let outer =
            if is_real { blocking(move || resolved(&path, follows_link)).await? } else { path };
        if let Some((alias, rest)) =
            allowed.iter().find_map(|a| Some((a, outer.relative_to(&a.outer)?)))
        {
            let inner = alias.inner.join(rest)?.as_str().to_owned();
            return Ok(Self { outer, inner, is_real });
        }
        // Where a link leads is not named, since that is outside too.
        let is_link = allowed.iter().any(|alias| asked.is_within(&alias.outer));
        let what = if is_link { "symlink target" } else { "path" };
        let names: Vec<_> = allowed.iter().map(|alias| alias.outer.as_str()).collect();
        let message = format!(
            "Access denied - {what} outside allowed directories: {} not in {}",
            asked.as_str(),
            names.join(", ")
        );
        Err(Error::new(ErrorKind::PermissionDenied, one_line(&message)))
    }

    pub fn child(&self, name: &str) -> Result<Self> {
        let inner = FilePath::from_key(&self.inner).join(name)?.as_str().to_owned();
        Ok(Self { outer: self.outer.join(name)?, inner, is_real: self.is_real })
    }

    pub fn shown(&self) -> String {
        one_line(self.outer.as_str())
    }

    pub async fn stat(&self, call: &Call, system_call: &str) -> Result<FileInfo> {
        let found = call.files.stat(&self.inner, &call.context).await;
        found.map_err(|error| self.explain(error, system_call))
    }

    /// What only the real file can tell, such as when it was last read.
    pub async fn metadata(&self) -> Option<Metadata> {
        let path = self.is_real.then(|| self.outer.clone())?;
        blocking(move || Ok(fs::symlink_metadata(path.as_str()).ok())).await.ok()?
    }

    pub async fn require_parent(&self, call: &Call) -> Result<()> {
        let parents = FilePath::from_key(&self.inner).parent().zip(self.outer.parent());
        let Some((inner, outer)) = parents else { return Ok(()) };
        match call.files.stat(inner.as_str(), &call.context).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let message =
                    format!("Parent directory does not exist: {}", one_line(outer.as_str()));
                Err(Error::new(ErrorKind::NotFound, message))
            }
            _ => Ok(()),
        }
    }

    /// `error` in the words of Node.js, where it has some, and with the real path.
    pub fn explain(&self, error: Error, system_call: &str) -> Error {
        let code = match error.kind() {
            ErrorKind::NotFound => "ENOENT: no such file or directory",
            ErrorKind::NotADirectory => "ENOTDIR: not a directory",
            ErrorKind::IsADirectory => "EISDIR: illegal operation on a directory",
            _ => {
                let real = |path: &str| {
                    if path == self.inner { self.outer.as_str() } else { path }.to_owned()
                };
                return error.with_paths_renamed(&[&self.inner], real);
            }
        };
        Error::new(error.kind(), format!("{code}, {system_call} '{}'", self.shown()))
    }
}

/// `path` without the symlinks in the part of it that exists.
fn resolved(path: &FilePath, follows_link: bool) -> Result<FilePath> {
    let start = if follows_link { Some(path.clone()) } else { path.parent() };
    for existing in std::iter::successors(start, FilePath::parent) {
        if let Ok(real) = Path::new(existing.as_str()).canonicalize() {
            let rest = path.relative_to(&existing).unwrap_or_default();
            return FilePath::parse(&real.to_string_lossy())?.join(rest);
        }
    }
    Ok(path.clone())
}
