//! What a server asks a namespace about a request that has [`Preconditions`].

use std::sync::Arc;

use super::Workspace;
use crate::model::{Error, Result};
use crate::workspace::commit::preconditions::{CommitOutcome, Outcome, Preconditions};

impl Workspace {
    /// The outcome of a request whose work, done with `preconditions`, ended in `result`.
    pub(crate) async fn outcome<T, E: From<Error>>(
        &self,
        preconditions: &Arc<Preconditions>,
        result: Result<T, E>,
    ) -> Result<Outcome<T>, E> {
        if let Some(earlier) = preconditions.replayed() {
            return Ok(Outcome::Replayed(earlier));
        }
        match (preconditions.committed(), result) {
            // A retry can fail before it reaches the commit: a second delete finds no file.
            (None, Err(error)) => {
                self.earlier_step(preconditions).await?.map(Outcome::Replayed).ok_or(error)
            }
            (step, result) => Ok(Outcome::Done(result?, step)),
        }
    }

    /// The step that an earlier request made with the key of `preconditions`.
    pub(crate) async fn earlier_step(
        &self,
        preconditions: &Arc<Preconditions>,
    ) -> Result<Option<CommitOutcome>> {
        if preconditions.key().is_none() {
            return Ok(None);
        }
        let preconditions = preconditions.clone();
        self.view(move |snapshot| preconditions.find_earlier(snapshot)).await
    }

    /// Whether any request, this one or another, has made a step with the key of `preconditions`.
    pub(crate) async fn knows_key(&self, preconditions: &Preconditions) -> Result<bool> {
        let Some(key) = preconditions.key().map(str::to_owned) else { return Ok(false) };
        self.view(move |snapshot| Ok(snapshot.note(&key)?.is_some())).await
    }

    /// Fails if a step would be refused now, to spare the work of preparing it.
    pub(crate) async fn check_preconditions(
        &self,
        preconditions: &Arc<Preconditions>,
    ) -> Result<()> {
        let preconditions = preconditions.clone();
        self.view(move |snapshot| preconditions.check(snapshot)).await
    }
}
