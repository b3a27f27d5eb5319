use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use crate::model::{Error, ErrorKind, FilePath, Result};
use crate::workspace::{CommitOptions, Guard, Preconditions};

/// What the application knows about a call and the model does not choose.
#[derive(Debug, Clone, Default)]
pub struct Context {
    cancellation: CancellationToken,
    workspace_root: Option<String>,
    values: BTreeMap<String, String>,
    commit: CommitOptions,
    /// It goes with the guard in `commit`.
    appeal: Option<OpaqueAppeal>,
    is_probing: bool,
}

#[derive(Clone)]
struct OpaqueAppeal(Appeal);

/// Asks for approval of the change that a guard has just stopped, if approval is what it lacks.
pub(crate) type Appeal = Arc<dyn Fn() -> BoxFuture<'static, Result<bool>> + Send + Sync>;

impl std::fmt::Debug for OpaqueAppeal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

impl Context {
    /// A context rooted at `/`, with no actor or turn, that is never cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops the call when `token` is cancelled. A change that has begun is completed.
    pub fn with_cancellation(mut self, token: CancellationToken) -> Self {
        self.cancellation = token;
        self
    }

    /// Sets the directory that relative paths start from. It does not confine absolute paths.
    pub fn with_workspace_root(mut self, path: impl Into<String>) -> Self {
        self.workspace_root = Some(path.into());
        self
    }

    /// Records `actor` on the call's changes.
    pub fn with_actor(mut self, actor: impl Into<String>) -> Self {
        self.commit.author.actor = Some(actor.into().into());
        self
    }

    /// Records `turn` on the call's changes.
    pub fn with_turn(mut self, turn: impl Into<String>) -> Self {
        self.commit.author.turn = Some(turn.into().into());
        self
    }

    /// Records `message` on the call's changes, to say why they were made.
    pub fn with_message(mut self, message: impl Into<String>) -> Self {
        self.commit.author.message = Some(message.into().into());
        self
    }

    /// Attaches a value of the application's own, such as a thread or user id.
    pub fn with_value(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.values.insert(key.into(), value.into());
        self
    }

    /// The token that cancels the call.
    pub fn cancellation(&self) -> &CancellationToken {
        &self.cancellation
    }

    /// The directory that relative paths start from.
    pub fn workspace_root(&self) -> &str {
        self.workspace_root.as_deref().unwrap_or("/")
    }

    /// Who makes the call.
    pub fn actor(&self) -> Option<&str> {
        self.commit.author.actor.as_deref()
    }

    /// The conversation turn that the call belongs to.
    pub fn turn(&self) -> Option<&str> {
        self.commit.author.turn.as_deref()
    }

    /// The value attached under `key`, or an error that names the key.
    pub fn value(&self, key: &str) -> Result<&str> {
        let value = self.values.get(key).map(String::as_str);
        value.ok_or_else(|| Error::invalid(format!("the call's context has no value '{key}'")))
    }

    /// The absolute form of `path`, in its one spelling, as a backend expects it.
    pub fn resolve(&self, path: &str) -> Result<String> {
        let parsed = FilePath::parse(path);
        let root = FilePath::parse(self.workspace_root())?;
        // `../a` climbs above `/`, yet not above a deeper root.
        let is_relative = !path.starts_with('/') && (parsed.is_ok() || path.starts_with('.'));
        let resolved = if is_relative { root.join(path) } else { parsed };
        Ok(resolved?.as_str().to_owned())
    }

    /// Fails with [`ErrorKind::Cancelled`] once the call is cancelled.
    pub fn check_cancelled(&self) -> Result<()> {
        if self.cancellation.is_cancelled() { Err(cancelled()) } else { Ok(()) }
    }

    pub(crate) fn commit_options(&self) -> &CommitOptions {
        &self.commit
    }

    /// This context, for changes that must pass `guard`.
    pub(crate) fn guarded(&self, guard: Guard, appeal: Appeal) -> Self {
        Self { appeal: Some(OpaqueAppeal(appeal)), ..self.reguarded(guard) }
    }

    /// This context with `guard` in place of its own. The new guard must call the old one.
    pub(crate) fn reguarded(&self, guard: Guard) -> Self {
        let mut context = self.clone();
        context.commit.guard = Some(guard);
        context
    }

    /// This context, for a change that has passed its guard already.
    pub(crate) fn unguarded(&self) -> Self {
        let mut context = self.clone();
        (context.commit.guard, context.appeal) = (None, None);
        context
    }

    /// This context, for work that goes on after its call has returned. The guard still holds, but
    /// there is nobody to ask for an approval.
    pub(crate) fn detached(&self) -> Self {
        let mut context = self.clone().with_cancellation(CancellationToken::new());
        (context.commit.preconditions, context.appeal) = (None, None);
        context
    }

    /// This context, for storing and dropping tool outputs, which is not the model's doing.
    pub(crate) fn offloading(&self) -> Self {
        let mut context = self.unguarded();
        (context.commit.offloading, context.commit.preconditions) = (true, None);
        context
    }

    /// This context, for a call whose first step must meet `preconditions`.
    pub(crate) fn with_preconditions(mut self, preconditions: Arc<Preconditions>) -> Self {
        self.commit.preconditions = Some(preconditions);
        self
    }

    pub(crate) fn is_offloading(&self) -> bool {
        self.commit.offloading
    }

    /// This context, for a read whose error nobody sees. A missing file then needs no suggestion.
    pub(crate) fn probing(&self) -> Self {
        Self { is_probing: true, ..self.clone() }
    }

    pub(crate) fn is_probing(&self) -> bool {
        self.is_probing
    }

    pub(crate) fn guard(&self) -> Option<&Guard> {
        self.commit.guard.as_ref()
    }

    /// Asks for approval of the change that the guard has just refused. `true` means try again.
    ///
    /// A tool call is normally run again after approval. A command cannot run twice, so it asks here.
    pub(crate) async fn appeal(&self) -> Result<bool> {
        match &self.appeal {
            Some(OpaqueAppeal(appeal)) => appeal().await,
            None => Ok(false),
        }
    }

    /// Waits for `read` until the call is cancelled. Not for changes: they might still commit.
    pub(crate) async fn until_cancelled<T>(
        &self,
        read: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.cancellation.run_until_cancelled(read).await.unwrap_or_else(|| Err(cancelled()))
    }
}

fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "the call was cancelled")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_relative_paths_start_from_the_root() {
        let context = Context::new().with_workspace_root("/w/app");
        for (path, resolved) in [("a", "/w/app/a"), (".", "/w/app"), ("../b", "/w/b"), ("/a", "/a")]
        {
            assert_eq!(context.resolve(path).unwrap(), resolved);
        }
        for path in ["", "../../..", r"D:\w\a.txt"] {
            assert_eq!(context.resolve(path).unwrap_err().kind(), ErrorKind::InvalidInput);
        }
    }
}
