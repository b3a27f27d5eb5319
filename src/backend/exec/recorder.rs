//! The work on a checkout before and after a command, and what happens when the disk is full.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::Dir;
use parking_lot::Mutex;

use super::view::View;
use super::{CommandOutput, advice, registry};
use crate::backend::Context;
use crate::folder::Checkout;
use crate::model::{Error, ErrorKind, FilePath, Operation, Result, quoted};
use crate::workspace::workdirs::Locking;
use crate::workspace::{Draft, Workspace, blocking};

const NO_ROOM_TO_RECORD: &str = "the disk is too full to record them. A file takes room twice, in \
    the store and in the working directory: write less, keep large outputs unversioned, or make \
    room with `cairn workdirs free --all` and `cairn gc`";
const NO_ROOM_TO_START: &str = "the command did not run: the disk is too full for a working copy of \
    the files. Delete large files without a command (`cairn rm`, or a delete tool), or make room \
    with `cairn workdirs free --all` and `cairn gc`";

/// A checkout for async code. Each of its steps runs on a blocking thread.
pub(super) struct Recorder {
    checkout: Arc<Mutex<Checkout>>,
    /// The paths that a policy hides from commands.
    hidden: Vec<FilePath>,
}

impl Recorder {
    /// Takes the checkout for `view`, unless someone else has it.
    pub async fn try_open(writer: &Workspace, view: &View) -> Result<Locking<Self>> {
        let (writer, View { filter, hidden, .. }) = (writer.clone(), view.clone());
        let open = move || match Checkout::try_open(&writer, filter)? {
            Ok(checkout) => writer.register_workdir().map(|()| Ok(checkout)),
            taken => Ok(taken),
        };
        let checkout = blocking(open).await?;
        Ok(checkout.map(|checkout| Self { checkout: Arc::new(Mutex::new(checkout)), hidden }))
    }

    /// Returns once a purge or a deletion asks for the checkout.
    pub fn end_requested(&self) -> impl Future<Output = ()> + use<> {
        self.checkout.lock().lock.end_requested()
    }

    pub fn directory(&self) -> PathBuf {
        self.checkout.lock().directory()
    }

    pub async fn create_home(&self) -> Result<PathBuf> {
        self.with(|checkout| checkout.create_home()).await
    }

    /// Whether the checkout is marked as holding the changes of a command.
    pub async fn is_marked(&self) -> Result<bool> {
        self.with(|checkout| Ok(checkout.interrupted().is_some())).await
    }

    /// Records what a background process has changed, or a command that was cut off. The result
    /// says what the next command's caller must be told about the latter, and about lost caches.
    pub async fn record_leftovers(
        &self,
        writer: &Workspace,
        context: &Context,
    ) -> Result<CommandOutput> {
        let (mut left, mut told) = (CommandOutput::default(), CommandOutput::default());
        let (interrupted, dropped) =
            self.with(|it| Ok((it.interrupted(), it.take_dropped_caches()))).await?;
        told.notes.extend(dropped.first().map(|first| {
            let others = match dropped.len() {
                1 => " was".to_owned(),
                count => format!(" and {} more caches were", count - 1),
            };
            format!(
                "{}{others} removed from the idle working directory to free space; install or \
                 build again what is needed",
                quoted(first.as_str())
            )
        }));
        let Some(author) = interrupted else { return Ok(told) };
        if let Some((process, own)) = registry::writing_in(&self.directory()) {
            self.record(&own.writer, &own.context, &mut left).await?;
            process.note(&left);
            return Ok(told);
        }
        // Their author's policy is in another program, or went with it, so this call's has to do.
        self.record(&writer.on_behalf_of(author), context, &mut left).await?;
        let namespace_dir = writer.workdir_path()?;
        let was_cut_off = !blocking(move || Ok(registry::is_any_running(&namespace_dir))).await?;
        (told.recovered, told.conflicts) = (left.record.filter(|_| was_cut_off), left.conflicts);
        let whose = if was_cut_off {
            "an earlier command was cut off"
        } else {
            "a background process is running"
        };
        told.notes.extend(
            left.refused.map(|why| format!("{whose}, and its changes were discarded: {why}")),
        );
        Ok(told)
    }

    /// Leaves the checkout up to date for a background process that runs in it, if one does.
    pub async fn hand_back(&self) -> Result<()> {
        if let Some((_, own)) = registry::writing_in(&self.directory()) {
            self.prepare(&own.writer.snapshot().await?, &own.writer).await?;
        }
        Ok(())
    }

    async fn with<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Checkout) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let checkout = self.checkout.clone();
        blocking(move || job(&mut checkout.lock())).await
    }

    /// Brings the checkout up to `files` for a command of `writer`. Returns the damaged files.
    pub async fn prepare(&self, files: &Workspace, writer: &Workspace) -> Result<Vec<String>> {
        let (checkout, writer) = (self.checkout.clone(), writer.clone());
        match files.view(move |snapshot| checkout.lock().update(snapshot, &writer)).await {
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
        if !self.hidden.is_empty() {
            let (directory, hidden) = (self.directory(), self.hidden.clone());
            output.notes.extend(blocking(move || Ok(remove_hidden(&directory, &hidden))).await?);
        }
        match self.commit(writer, context, output).await {
            // If they stayed, every later command would fill the disk with them again.
            Err(error) if error.kind() == ErrorKind::StorageFull => {
                self.with(Checkout::discard).await?;
                // The part that was stored is garbage now. If this fails, `cairn gc` takes it.
                let _ = writer.store().collect(false).await;
                output.refused = Some(Error::new(ErrorKind::StorageFull, NO_ROOM_TO_RECORD));
                Ok(())
            }
            Ok(()) => {
                self.with(finish).await?;
                advise(writer, self.directory(), output).await;
                Ok(())
            }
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
        output.note_skipped(&effects.skipped);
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
        self.checkout
            .lock()
            .committed(output.record.as_ref().filter(|_| output.conflicts.is_empty()));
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

/// Removes what a command put at the `hidden` paths, and gives a note for each. The command never
/// saw the stored files, so its own cannot replace them.
fn remove_hidden(directory: &Path, hidden: &[FilePath]) -> Vec<String> {
    let Ok(dir) = Dir::open_ambient_dir(directory, cap_std::ambient_authority()) else {
        return Vec::new();
    };
    let was_removed = |path: &&FilePath| {
        let inside = Path::new(path.as_str().trim_start_matches('/'));
        // Through a symlink the path would name another file, which is not hidden.
        let is_directory = |above: &Path| {
            above.as_os_str().is_empty() || dir.symlink_metadata(above).is_ok_and(|it| it.is_dir())
        };
        inside.ancestors().skip(1).all(is_directory)
            && dir.remove_file(inside).or_else(|_| dir.remove_dir_all(inside)).is_ok()
    };
    let note = |path: &FilePath| {
        format!(
            "{} was not recorded: the policy hides that path from commands",
            quoted(path.as_str())
        )
    };
    hidden.iter().filter(was_removed).map(note).collect()
}

/// Adds any advice on the step in `output`. The step is made, so a failure only costs the advice.
pub(super) async fn advise(files: &Workspace, directory: PathBuf, output: &mut CommandOutput) {
    let Some(step) = output.record.clone().filter(|step| step.changes.len() >= advice::MANY) else {
        return;
    };
    let files = files.clone();
    let advice = blocking(move || advice::on_ignored_files(&files, &directory, &step)).await;
    output.notes.extend(advice.unwrap_or_default());
}
