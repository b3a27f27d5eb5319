//! Replaces or clears the texts that a step carries, which may hold a secret.

use crate::model::{Error, FilePath, Record, Result, StoredRecord, limits};
use crate::workspace::Workspace;
use crate::workspace::commit::rewrite::Rewrite;

/// The texts that [`Workspace::describe`] sets. An empty one is cleared, and one that is not given
/// stays as it is.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Description {
    message: Option<String>,
    command: Option<String>,
}

impl Description {
    /// No text.
    pub fn new() -> Self {
        Self::default()
    }

    /// The step's message, or the turn's prompt.
    pub fn message(mut self, message: impl Into<String>) -> Self {
        self.message = Some(message.into());
        self
    }

    /// The command line that made the step's changes.
    pub fn command(mut self, command: impl Into<String>) -> Self {
        self.command = Some(command.into());
        self
    }

    fn check(&self) -> Result<()> {
        if self.message.is_none() && self.command.is_none() {
            return Err(Error::invalid("give a message or a command; an empty one clears it"));
        }
        let mut texts = self.message.iter().chain(&self.command);
        texts.try_for_each(|text| limits::MESSAGE.check(text.len()))
    }

    fn applied_to(&self, record: &StoredRecord) -> StoredRecord {
        let mut record = record.clone();
        let details = &mut record.details;
        for (old, new) in
            [(&mut details.message, &self.message), (&mut details.command, &self.command)]
        {
            if let Some(new) = new {
                *old = (!new.is_empty()).then(|| new.clone());
            }
        }
        record
    }
}

impl Workspace {
    /// Replaces or clears the message and command line of step `seq`, and returns its record.
    ///
    /// It adds no step and cannot be undone. The old text leaves the disk at the next thorough
    /// collection.
    ///
    /// ```
    /// use cairnfs::{Description, Store};
    ///
    /// # #[tokio::main] async fn main() -> cairnfs::Result<()> {
    /// let files = Store::memory().workspace("thread:1")?;
    /// files.with_message("the password is hunter2").write("/a.md", "text").await?;
    /// assert_eq!(files.describe(1, Description::new().message("")).await?.message, None);
    /// # Ok(()) }
    /// ```
    pub async fn describe(&self, seq: u64, description: Description) -> Result<Record> {
        description.check()?;
        self.rewrite(move |base| {
            let (log, old) = (&base.log, base.log.get(seq)?);
            let new = description.applied_to(&old);
            let mut rewrite = Rewrite::keeping_from(log.first());
            rewrite.replace(&new)?;
            let record = new.public(&log.changes(&new, &FilePath::root())?);
            Ok((record, (new != *old).then_some(rewrite)))
        })
        .await
    }
}
