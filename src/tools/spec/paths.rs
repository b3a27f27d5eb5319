//! From the paths that a model writes to those of the files, and back.

use super::Call;
use crate::backend::Mount;
use crate::model::{Error, ErrorKind, FilePath, Result, quoted};
use crate::text::one_line;
use crate::workspace::blocking;

impl Call {
    /// The path in the argument `name`, made absolute.
    pub fn path(&self, name: &str) -> Result<String> {
        self.resolve(self.arguments.text(name)?)
    }

    pub fn optional_path(&self, name: &str) -> Result<Option<String>> {
        self.arguments.optional_text(name).map(|path| self.resolve(path)).transpose()
    }

    pub fn path_or_root(&self, name: &str) -> Result<String> {
        self.resolve(self.arguments.optional_text(name).unwrap_or("."))
    }

    /// The absolute form of `path`, which may start with an alias.
    pub fn resolve(&self, path: &str) -> Result<String> {
        let resolved = self.context.resolve(path)?;
        let parsed = FilePath::from_key(&resolved);
        let mut aliases = self.aliases.iter().filter(|_| path.starts_with('/'));
        match aliases.find_map(|alias| Some((alias, parsed.relative_to(&alias.outer)?))) {
            Some((alias, rest)) => Ok(alias.inner.join(rest)?.as_str().to_owned()),
            None => Ok(resolved),
        }
    }

    /// Refuses to create `path` if it looks like a real path outside the tracked folder, such as
    /// `/tmp/try.py`. It would land inside the folder, where no command looks for it.
    pub async fn check_not_outside(&self, path: &str) -> Result<()> {
        let parsed = FilePath::from_key(&self.context.resolve(path)?);
        let top = parsed.names().next().unwrap_or_default();
        let looks_real = self.aliases.iter().any(|alias| {
            alias.is_real && (top == "tmp" || alias.outer.names().next() == Some(top))
        });
        let is_known = self.aliases.iter().any(|alias| parsed.is_within(&alias.outer))
            || Mount::covering(&self.settings.mounts, &parsed).is_some();
        if !path.starts_with('/') || !looks_real || is_known {
            return Ok(());
        }
        let directory = format!("/{top}");
        match self.files.stat(&directory, &self.context).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(Error::invalid(format!("{} is outside the project", quoted(path)))
                    .with_hint("give a path relative to the project's root"))
            }
            _ => Ok(()),
        }
    }

    /// `path` on one line, and relative to the root if it lies there, as a command would name it.
    pub fn shown(&self, path: &str) -> String {
        let parsed = FilePath::from_key(path);
        let root = FilePath::parse(self.context.workspace_root()).ok();
        match root.as_ref().and_then(|root| parsed.relative_to(root)) {
            Some("") => ".".to_owned(),
            relative => one_line(relative.unwrap_or(path)),
        }
    }

    /// After a move or a deletion, a line that says so if the tracked folder still has `path`.
    pub async fn what_stayed(&self, path: &str) -> &'static str {
        let parsed = FilePath::from_key(path);
        let mut folders = self.aliases.iter().filter(|alias| alias.is_real);
        let real =
            folders.find_map(|alias| alias.outer.join(parsed.relative_to(&alias.inner)?).ok());
        let Some(real) = real else { return "" };
        match blocking(move || Ok(std::path::Path::new(real.as_str()).is_dir())).await {
            Ok(true) => {
                "\n[Its files that are never saved, such as dependencies, stay where they were.]"
            }
            _ => "",
        }
    }

    /// Whether `path` is kept by [`workspace`](Self::workspace), and not by a mount's source.
    pub fn is_in_workspace(&self, path: &str) -> bool {
        let mount = Mount::covering(&self.settings.mounts, &FilePath::from_key(path));
        self.workspace.is_some() && mount.is_none_or(|mount| mount.source.is_none())
    }
}
