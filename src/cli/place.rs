//! Where in a tracked folder a command was started, which gives relative paths their meaning.

use std::path::Path;

use crate::{Result, Store, TrackedFolder};

pub(super) struct Place {
    pub folder: TrackedFolder,
    /// The current directory as a path of the namespace, with a `/` at its end; empty at the top.
    prefix: String,
}

impl Place {
    /// `None` outside every tracked folder.
    pub async fn of_current_directory(store: &Store) -> Result<Option<Self>> {
        let Ok(here) = std::env::current_dir() else { return Ok(None) };
        Ok(store.folder_at(&here).await?.map(|folder| {
            let inside = here.strip_prefix(&folder.path).unwrap_or(Path::new("")).to_string_lossy();
            let prefix = if inside.is_empty() { String::new() } else { format!("/{inside}/") };
            Self { folder, prefix }
        }))
    }

    /// The path of the namespace that `typed` names. An absolute one may also be the real path.
    pub fn resolve(&self, typed: &str) -> String {
        if typed.is_empty() {
            return String::new();
        }
        let Some(names) = typed.strip_prefix('/') else { return format!("{}{typed}", self.prefix) };
        let root = &self.folder.path;
        // In a folder `/app` that holds a directory `app`, `/app/x` is what the output calls that.
        let is_own = || root.join(names.split('/').next().unwrap_or_default()).exists();
        let rest = root.to_str().and_then(|root| typed.strip_prefix(root));
        match rest.filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) if !is_own() => format!("/{}", rest.trim_start_matches('/')),
            _ => typed.to_owned(),
        }
    }
}
