//! Finding namespaces and files by a part of their names.

use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use crate::model::{FileKind, FilePath, Namespace, Operation, Result, Timestamp};
use crate::workspace::{Store, Workspace, blocking};

/// A part of a name. It matches in any letter case, and however accents are encoded.
pub(crate) struct NamePart(String);

impl NamePart {
    pub fn new(text: &str) -> Self {
        Self(folded(text.trim()))
    }

    pub fn is_in(&self, name: &str) -> bool {
        folded(name).contains(&self.0)
    }
}

fn folded(text: &str) -> String {
    caseless::default_case_fold_str(text).nfc().collect()
}

/// A namespace and its newest step.
#[derive(Serialize, schemars::JsonSchema)]
pub(crate) struct Activity {
    /// The name of the namespace.
    pub name: String,
    /// When its newest step was made.
    pub modified: Timestamp,
    /// Who made that step.
    pub actor: Option<String>,
    /// The namespace that it is a fork of.
    pub source: Option<String>,
}

/// A file that the namespace holds, or has held.
#[derive(Serialize, schemars::JsonSchema)]
pub(crate) struct KnownPath {
    /// Its path, then or now.
    path: String,
    /// The step that last changed it.
    seq: u64,
    /// Whether that step deleted it or moved it away.
    gone: bool,
    /// Where that step moved it.
    moved_to: Option<String>,
}

impl Store {
    /// The most recently changed first. It reads two records of each namespace, and no files.
    pub(crate) async fn activity(&self, names: Vec<String>) -> Result<Vec<Activity>> {
        let store = self.clone();
        blocking(move || {
            let mut found = Vec::new();
            for name in names {
                let log = store.shared.log_of(&Namespace::parse(&name)?)?;
                let ends = log.get(log.first()).and_then(|first| Ok((first, log.get(log.last())?)));
                let (first, last) = match ends {
                    Ok(ends) => ends,
                    // It has been deleted or pruned since it was listed.
                    Err(_) if log.head.is_none() || log.is_discarded()? => continue,
                    Err(error) => return Err(error),
                };
                let source = first.details.merged.clone().filter(|_| first.op == Operation::Fork);
                let actor = last.actor.as_deref().map(str::to_owned);
                found.push(Activity { name, modified: last.time, actor, source });
            }
            found.sort_by_key(|activity| std::cmp::Reverse(activity.modified));
            Ok(found)
        })
        .await
    }
}

impl Workspace {
    /// The files whose paths hold `part`, deleted ones included, the most recently changed first.
    pub(crate) async fn known_paths(&self, part: NamePart) -> Result<Vec<KnownPath>> {
        self.view(move |now| {
            let mut found = Vec::new();
            for (path, seq) in now.changed_inside(&FilePath::root())? {
                if !part.is_in(path.as_str()) {
                    continue;
                }
                let (gone, moved_to) = match now.files.get(&path)? {
                    Some(entry) if entry.kind == FileKind::Directory => continue,
                    Some(_) => (false, None),
                    None if now.files.is_dir(&path)? || !now.log.holds(seq) => continue,
                    None => (true, now.gone(&path)?.and_then(|gone| gone.moved_to)),
                };
                let moved_to = moved_to.map(|to| to.as_str().to_owned());
                found.push(KnownPath { path: path.as_str().to_owned(), seq, gone, moved_to });
            }
            found.sort_by_key(|known| std::cmp::Reverse(known.seq));
            Ok(found)
        })
        .await
    }
}
