//! The work on a checkout before and after a command, and what happens when the disk is full.

use std::sync::Arc;

use parking_lot::Mutex;

use super::CommandOutput;
use crate::backend::Context;
use crate::folder::Checkout;
use crate::model::{Error, ErrorKind, Operation, Result};
use crate::workspace::{Draft, Workspace, blocking};

const NO_ROOM_TO_RECORD: &str = "the disk is too full to record them. A file takes room twice, in \
    the store and in the working directory: write less, keep large outputs unversioned, or make \
    room with `cairn workdirs free --all` and `cairn gc`";
const NO_ROOM_TO_START: &str = "the command did not run: the disk is too full for a working copy of \
    the files. Delete large files without a command (`cairn rm`, or a delete tool), or make room \
    with `cairn workdirs free --all` and `cairn gc`";

/// A checkout for async code. Each of its steps runs on a blocking thread.
pub(super) struct Recorder(Arc<Mutex<Checkout>>);

impl Recorder {
    pub fn new(checkout: Checkout) -> Self {
        Self(Arc::new(Mutex::new(checkout)))
    }

    async fn with<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Checkout) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let checkout = self.0.clone();
        blocking(move || job(&mut checkout.lock())).await
    }

    /// Brings the checkout up to `files` for a command of `writer`. Returns the damaged files.
    pub async fn prepare(&self, files: &Workspace, writer: &Workspace) -> Result<Vec<String>> {
        let (checkout, author) = (self.0.clone(), writer.author().clone());
        match files.view(move |snapshot| checkout.lock().update(snapshot, &author)).await {
            Err(error) if error.kind() == ErrorKind::StorageFull => {
                self.with(Checkout::discard).await?;
                Err(Error::new(ErrorKind::StorageFull, NO_ROOM_TO_START))
            }
            updated => updated,
        }
    }

    /// Commits what has changed in the checkout, and says in `output` how that went.
    ///
    /// After an error the changes are still in the directory, and the next command records them.
    pub async fn record(
        &self,
        writer: &Workspace,
        context: &Context,
        output: &mut CommandOutput,
    ) -> Result<()> {
        match self.commit(writer, context, output).await {
            // If they stayed, every later command would fill the disk with them again.
            Err(error) if error.kind() == ErrorKind::StorageFull => {
                self.with(Checkout::discard).await?;
                // The part that was stored is garbage now. If this fails, `cairn gc` takes it.
                let _ = writer.store().collect(false).await;
                output.refused = Some(Error::new(ErrorKind::StorageFull, NO_ROOM_TO_RECORD));
                Ok(())
            }
            Ok(()) => self.with(finish).await,
            failed => failed,
        }
    }

    async fn commit(
        &self,
        writer: &Workspace,
        context: &Context,
        output: &mut CommandOutput,
    ) -> Result<()> {
        let files = writer.clone();
        let effects = Arc::new(self.with(move |checkout| checkout.effects(&files)).await?);
        output.skipped.clone_from(&effects.skipped);
        if effects.is_empty() {
            return Ok(());
        }
        output.refused = loop {
            let (own, exit_code) = (effects.clone(), output.exit_code);
            let apply = move |draft: &mut Draft| {
                draft.details.exit_code = exit_code;
                own.apply(draft)
            };
            match writer.mutate(Operation::Exec, apply).await {
                Ok((conflicts, record)) => {
                    (output.conflicts, output.record) = (conflicts, record);
                    break None;
                }
                Err(error) if error.is_storage_failure() => return Err(error),
                Err(refusal) => match context.appeal().await {
                    Ok(true) => {}
                    Ok(false) => break Some(refusal),
                    Err(denied) => break Some(denied),
                },
            }
        };
        self.0.lock().committed(output.record.as_ref().filter(|_| output.conflicts.is_empty()));
        Ok(())
    }
}

/// The step is recorded by now, so a list that finds no room only costs the working copy.
fn finish(checkout: &mut Checkout) -> Result<()> {
    match checkout.finish() {
        Err(error) if error.kind() == ErrorKind::StorageFull => checkout.discard(),
        finished => finished,
    }
}
