//! Rules that judge a call's computed changes, whichever tool made them.

use std::fmt;
use std::sync::Arc;

use globset::{Glob, GlobSet, GlobSetBuilder};

use crate::Proposal;
use crate::model::{Error, FileInfo, FileKind, FilePath, Result, limits, quoted};

/// What a guardrail makes of a change.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It has no objection.
    Allow,
    /// The change needs approval, for this reason.
    Ask(String),
    /// The change is refused. The model is told this reason.
    Refuse(String),
}

type Judge = dyn Fn(&Proposal) -> Result<Verdict> + Send + Sync;

/// A rule about changes. It sees where they really land, so a rename, a copy, an undo or a symlink
/// cannot get round it.
///
/// ```
/// use cairnfs::tools::{Context, Guardrail, Toolkit, Toolset};
///
/// # #[tokio::main] async fn main() -> cairnfs::Result<()> {
/// # let files = cairnfs::Store::memory().workspace("thread:1")?;
/// let toolkit = Toolkit::new(Toolset::new(files).guardrail(Guardrail::file_names(["*.md"])?))?;
/// let call = serde_json::json!({"path": "/run.sh", "content": ""});
/// let refusal = toolkit.call("writeWorkspaceFile", call, &Context::new()).await.unwrap_err();
/// assert_eq!(refusal.kind(), cairnfs::ErrorKind::PermissionDenied);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Guardrail {
    name: String,
    judge: Arc<Judge>,
    /// False if it only ever allows or refuses.
    pub(in crate::tools) may_ask: bool,
}

impl Guardrail {
    /// A rule of your own. `judge` runs inside the commit, on a thread that may block, and may run
    /// more than once for a call. An error refuses the change.
    pub fn custom(
        name: impl Into<String>,
        judge: impl Fn(&Proposal) -> Result<Verdict> + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.into(), judge: Arc::new(judge), may_ask: true }
    }

    /// Any change at or under `path` needs approval.
    pub fn approval_under(path: &str) -> Result<Self> {
        refuse_glob(path)?;
        let root = FilePath::parse(path)?;
        Ok(Self::custom(format!("approval under {root}"), move |proposal| {
            let target = proposal.destination_of(&root)?;
            let mut paths =
                proposal.changes().iter().map(|change| FilePath::from_key(&change.path));
            let touched = paths.any(|path| path.is_within(&root) || path.is_within(&target));
            Ok(if touched {
                Verdict::Ask(format!("it changes files under {root}"))
            } else {
                Verdict::Allow
            })
        }))
    }

    /// No file may be given binary content.
    pub fn no_binary() -> Self {
        Self::each_file("no binary content", |proposal, file| {
            Ok((file.kind == FileKind::File && !proposal.is_text(file)?)
                .then(|| "is binary, not text".to_owned()))
        })
    }

    /// A file's name must match one of these globs, such as `*.md`.
    pub fn file_names(patterns: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let (allowed, listed) = patterns_of(patterns)?;
        Ok(Self::each_file("allowed file names", move |_, file| {
            Ok((!allowed.is_match(file.name()))
                .then(|| format!("needs a name that matches {listed}")))
        }))
    }

    /// A file's MIME type must match one of these, such as `text/*`. The type that its name
    /// suggests must too, so that a writer cannot pass a file off under another type.
    pub fn mime_types(patterns: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let (allowed, listed) =
            patterns_of(patterns.into_iter().map(|pattern| pattern.into().to_ascii_lowercase()))?;
        Ok(Self::each_file("allowed MIME types", move |proposal, file| {
            let by_name = file.type_by_name();
            // Writing text labels it text/plain unless told otherwise, which says less than the name.
            let stated = file
                .mime_type
                .as_deref()
                .filter(|stated| *stated != "text/plain" || by_name.is_none());
            let unnamed = match by_name.or(stated) {
                Some(_) => None,
                None if proposal.is_text(file)? => Some("text/plain"),
                None => Some("application/octet-stream"),
            };
            let essence =
                |mime: &str| mime.split(';').next().unwrap_or(mime).trim().to_ascii_lowercase();
            let odd = [stated, by_name, unnamed]
                .into_iter()
                .flatten()
                .find(|mime| !allowed.is_match(essence(mime)));
            Ok(odd.map(|mime| format!("has the type {}, and needs one of {listed}", quoted(mime))))
        }))
    }

    /// An artifact must be of one of these kinds. Files that are not artifacts pass.
    pub fn artifact_kinds(kinds: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let (allowed, listed) = patterns_of(kinds)?;
        Ok(Self::each_file("allowed artifact kinds", move |_, file| {
            let kind =
                file.artifact.as_ref().map(|artifact| artifact.kind.as_deref().unwrap_or_default());
            Ok(kind
                .filter(|kind| !allowed.is_match(kind))
                .map(|_| format!("needs an artifact kind among {listed}")))
        }))
    }

    /// The name by which refusals and `cairn check` refer to it.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn judge(&self, proposal: &Proposal) -> Result<Verdict> {
        (self.judge)(proposal)
    }

    /// Refuses a change if `fault` finds one in any file that it leaves.
    fn each_file(
        name: &str,
        fault: impl Fn(&Proposal, &FileInfo) -> Result<Option<String>> + Send + Sync + 'static,
    ) -> Self {
        let guardrail = Self::custom(name, move |proposal| {
            for file in proposal
                .changes()
                .iter()
                .filter_map(|change| change.after.as_ref())
                .filter(|file| !file.is_dir())
            {
                if let Some(fault) = fault(proposal, file)? {
                    return Ok(Verdict::Refuse(format!("{} {fault}", quoted(&file.path))));
                }
            }
            Ok(Verdict::Allow)
        });
        Self { may_ask: false, ..guardrail }
    }
}

/// A glob in a rule that takes none would match nothing, and so protect nothing.
pub(super) fn refuse_glob(rule: &str) -> Result<()> {
    if !rule.contains('*') {
        return Ok(());
    }
    let rule = quoted(rule);
    Err(Error::invalid(format!(
        "{rule} is a glob, which this rule does not take; give a whole name or a directory"
    )))
}

/// A matcher for any of `patterns`, and the patterns as a message lists them.
pub(in crate::tools) fn patterns_of(
    patterns: impl IntoIterator<Item = impl Into<String>>,
) -> Result<(GlobSet, String)> {
    let (mut set, mut listed) = (GlobSetBuilder::new(), Vec::new());
    for pattern in patterns.into_iter().map(Into::into) {
        limits::LABEL.check(pattern.len())?;
        set.add(Glob::new(&pattern).map_err(|e| Error::invalid(e.to_string()))?);
        listed.push(quoted(&pattern));
    }
    Ok((set.build().map_err(|e| Error::invalid(e.to_string()))?, listed.join(", ")))
}

impl fmt::Debug for Guardrail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guardrail")
            .field("name", &self.name)
            .field("may_ask", &self.may_ask)
            .finish()
    }
}
