//! File access for one request that calls no tool, such as an HTTP read or write. It is either
//! unrestricted, or under the same policy as a model's tools (see `tools/supervise.rs`).

use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncReadExt};

use super::{Gated, Permission, Review};
use crate::backend::{
    Command, CommandOutput, Context, FilesystemBackend, Mount, Mounted, Process, Rehearsal,
    intercept, writer,
};
use crate::model::limits::Limit;
use crate::model::{Error, ErrorKind, FileInfo, FileKind, FilePath, Result};
use crate::tools::exec::{Commands, Restrictions};
use crate::{FileText, TextOptions, Transaction, Workspace, WriteOptions};

/// A write to a mount's source is held in memory so that policy can judge it first, hence the
/// limit.
const MOUNTED_FILE: Limit = Limit::bytes("a file that is written to a mount's source", 64 << 20);

#[derive(Clone)]
pub(crate) struct FileAccess {
    /// The files as the request may see and change them.
    pub files: Arc<dyn FilesystemBackend>,
    /// Pass this to every change: it carries the guard by which policy judges the commit.
    pub context: Context,
    /// The workspace under `files`. Using it directly bypasses mounts and permissions.
    workspace: Workspace,
    mounts: Arc<Vec<Mount>>,
    commands: Commands,
    review: Option<Arc<Review>>,
}

impl FileAccess {
    pub fn unrestricted(workspace: Workspace, commands: Commands, context: Context) -> Self {
        let files = Arc::new(workspace.clone());
        Self { files, context, workspace, mounts: Arc::default(), commands, review: None }
    }

    /// Puts this access under `review`. A request that only reads gets a snapshot, so that nothing
    /// changes between a check and the read that it allows.
    pub(in crate::tools) async fn under(self, review: Review) -> Result<Self> {
        let review = Arc::new(review);
        let (mut workspace, mut mounts) = (self.workspace, review.mounts.clone());
        if !review.policy.writes {
            review.approve_call(&self.context).await?;
            workspace = workspace.snapshot().await?;
            mounts = with_fixed_sources(&mounts, &self.context).await?;
        }
        let files = intercept(Mounted::over(Arc::new(workspace.clone()), &mounts), Rehearsal);
        let stat_needs = (!review.policy.writes).then_some(Permission::ReadFile);
        Ok(Self {
            files: Gated::over(files, &review, stat_needs, Some(workspace.clone())),
            context: review.guarding(&self.context),
            workspace,
            mounts,
            commands: self.commands,
            review: Some(review),
        })
    }

    pub fn has_rules(&self) -> bool {
        self.review.is_some()
    }

    /// Whether mounts or permissions may hide some paths.
    pub fn limits_reads(&self) -> bool {
        !self.mounts.is_empty() || self.review.as_ref().is_some_and(|review| review.gate.is_some())
    }

    /// The workspace that stores `path`, and the path in it. It follows no symlink.
    pub fn storage_of(&self, path: &FilePath) -> (&Workspace, String) {
        let in_source = Mount::covering(&self.mounts, path).and_then(|mount| {
            let source = mount.source.as_ref()?.as_workspace()?;
            Some((source, format!("/{}", path.relative_to(&mount.path).unwrap_or_default())))
        });
        in_source.unwrap_or_else(|| (&self.workspace, path.as_str().to_owned()))
    }

    fn is_in_source(&self, path: &FilePath) -> bool {
        Mount::covering(&self.mounts, path).is_some_and(|mount| mount.source.is_some())
    }

    async fn real_path(&self, path: &str) -> Result<FilePath> {
        FilePath::parse(&self.files.real_path(path, &self.context).await?)
    }

    /// Checks that the policy allows reading `path`, then calls `read` with the workspace that
    /// stores the file and the path in it. This is for reads that [`FilesystemBackend`] has no
    /// method for.
    pub async fn read<T, F: Future<Output = Result<(T, FileInfo)>>>(
        &self,
        path: &str,
        read: impl FnOnce(Workspace, String) -> F,
    ) -> Result<(T, FileInfo)> {
        if self.review.is_none() {
            return read(self.workspace.clone(), path.to_owned()).await;
        }
        let is_dir = self.files.stat(path, &self.context).await?.is_dir();
        let real = self.real_path(path).await?;
        if is_dir {
            return Err(Error::is_a_directory(&real));
        }
        let (workspace, stored) = self.storage_of(&real);
        let (value, file) = read(workspace.clone(), stored).await?;
        Ok((value, FileInfo { path: real.as_str().to_owned(), ..file }))
    }

    /// The text of the file at `path`.
    pub async fn text(&self, path: &str, options: TextOptions) -> Result<FileText> {
        let read = |files: Workspace, path: String| async move {
            let text = files.read_text_with(&path, options).await?;
            let file = text.file.clone();
            Ok((text, file))
        };
        let (text, file) = self.read(path, read).await?;
        Ok(FileText { file, ..text })
    }

    /// Counts `file` as read, for read-before-write.
    pub fn saw(&self, file: &FileInfo) {
        let reader = self.review.as_ref().and_then(|review| review.reader.as_ref());
        if let Some((reader, content)) = reader.zip(file.hash) {
            reader.saw(&file.path, content);
        }
    }

    /// The symlink at `path` and its target; `None` if there is none, or the mounts hide it.
    pub async fn symlink(&self, path: &str) -> Result<Option<(FileInfo, String)>> {
        let given = FilePath::parse(path)?;
        let Some(parent) = given.parent() else { return Ok(None) };
        let real = self.real_path(parent.as_str()).await?.join(given.name())?;
        if !self.mounts.is_empty() && Mount::covering(&self.mounts, &real).is_none() {
            return Ok(None);
        }
        let (workspace, stored) = self.storage_of(&real);
        let found = workspace.stat_link(&stored).await.ok();
        let Some(link) = found.filter(|file| file.kind == FileKind::Symlink) else {
            return Ok(None);
        };
        if let Some(review) = &self.review {
            review.permit_path(Permission::ReadFile, &real, &self.context).await?;
        }
        let target = workspace.read_link(&stored).await?;
        Ok(Some((FileInfo { path: real.as_str().to_owned(), ..link }, target)))
    }

    /// Writes all that `content` gives.
    pub async fn write_stream(
        &self,
        path: &str,
        content: impl AsyncRead + Send + Unpin,
        options: WriteOptions,
    ) -> Result<FileInfo> {
        if let Some(review) = &self.review {
            let real = self.real_path(path).await?;
            review.check_write(&real)?;
            let holds_mount = self.mounts.iter().any(|mount| mount.path.is_within(&real));
            if holds_mount || self.is_in_source(&real) {
                let (mut content, mut bytes) = (content.take(MOUNTED_FILE.most + 1), Vec::new());
                let read = content.read_to_end(&mut bytes).await;
                read.map_err(|error| Error::io("read the content", &error))?;
                MOUNTED_FILE.check(bytes.len())?;
                return self.files.write(path, bytes.into(), options, &self.context).await;
            }
        }
        writer(&self.workspace, &self.context)?.write_stream(path, content, options).await
    }

    /// Begins a transaction on the record `base`, or on the newest. Also returns a `FileAccess`
    /// that works inside the transaction. The policy judges the changes when they are committed.
    pub async fn transaction(
        &self,
        workspace: &Workspace,
        base: Option<u64>,
        changes: Limit,
    ) -> Result<(Transaction, Self)> {
        let writer = writer(workspace, &self.context)?;
        let transaction = writer.transaction_within(base, Some(changes)).await?;
        let staging = Workspace::clone(&transaction);
        let mounts = with_fixed_sources(&self.mounts, &self.context).await?;
        let mut files = Mounted::over(Arc::new(staging.clone()), &mounts);
        if let Some(review) = &self.review {
            files = Gated::over(files, review, Some(Permission::ReadFile), Some(workspace.clone()));
        }
        let staged = Self {
            files,
            context: self.context.unguarded(),
            workspace: staging,
            mounts,
            commands: self.commands.clone(),
            review: self.review.clone(),
        };
        Ok((transaction, staged))
    }

    /// Refuses a path that a transaction cannot change.
    pub fn check_in_workspace(&self, path: &str) -> Result<()> {
        if self.mounts.is_empty() || !self.is_in_source(&FilePath::parse(path)?) {
            return Ok(());
        }
        let message = "that path is in a mount with a source, which a batch cannot change";
        Err(Error::new(ErrorKind::Unsupported, message).with_hint("send this change by itself"))
    }

    /// Fails unless `path` has `version`, where 0 means that it does not exist.
    pub async fn require_version(&self, path: &str, version: u64) -> Result<()> {
        if self.limits_reads()
            && let Err(error) = self.files.stat(path, &self.context).await
            && error.kind() == ErrorKind::PermissionDenied
        {
            return Err(error);
        }
        self.workspace.require_version(path, version).await
    }

    /// Finishes a change and passes on its `outcome`. After a success, it notes the written files
    /// for read-before-write. After a failure for lack of approval, it asks the approver.
    /// `writes_whole` says that the request supplied the whole content of each file that it wrote.
    pub async fn settle<T, E: From<Error>>(
        &self,
        outcome: Result<T, E>,
        writes_whole: bool,
    ) -> Result<T, E> {
        match (&self.review, outcome.is_ok()) {
            (Some(review), true) => review.note_written(writes_whole),
            // An approved change would have passed the guard, so the appeal never grants this one.
            (Some(_), false) => _ = self.context.appeal().await?,
            (None, _) => {}
        }
        outcome
    }

    /// Runs `command` if the rules and the approver let it.
    pub async fn run(&self, command: Command) -> Result<CommandOutput> {
        let restrictions = self.admit(&command).await?;
        let backend = self.commands.exec_backend(Some(self.workspace.clone()), restrictions)?;
        backend.run(command, &self.context).await
    }

    /// As [`run`](Self::run), in the background and under the sandbox's default limits.
    pub async fn spawn(&self, command: Command) -> Result<Process> {
        let restrictions = self.admit(&command).await?;
        let shell = self.commands.shell(Some(self.workspace.clone()), restrictions)?;
        shell.default_limits(true).spawn(command, &self.context).await
    }

    async fn admit(&self, command: &Command) -> Result<Restrictions<'_>> {
        let Some(review) = &self.review else {
            return self.commands.check_rules(command).map(|()| Restrictions::default());
        };
        review.admit(&self.commands, command, &self.context).await?;
        Ok(review.restrictions(Some(&self.workspace), &self.context).await)
    }
}

/// `mounts`, with each source replaced by a read-only snapshot, if it can make one.
async fn with_fixed_sources(mounts: &[Mount], context: &Context) -> Result<Arc<Vec<Mount>>> {
    let mut mounts = mounts.to_vec();
    for source in mounts.iter_mut().filter_map(|mount| mount.source.as_mut()) {
        if let Some(snapshot) = source.snapshot(context).await? {
            *source = snapshot;
        }
    }
    Ok(Arc::new(mounts))
}
