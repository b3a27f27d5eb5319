//! What a tool is given when it runs.

use std::sync::Arc;

use crate::backend::{
    Command, CommandOutput, Context, FilesystemBackend, Mount, Mounted, WithUnsaved, unsupported,
    writer,
};
use crate::model::{Error, ErrorKind, FileInfo, FilePath, Hash, Result, Timestamp, limits};
use crate::tools::common::arguments::Arguments;
use crate::tools::common::notes::Notes;
use crate::tools::common::offload::{Offload, OutputStore};
use crate::tools::exec::Commands;
use crate::tools::policy::{Gated, Review};
use crate::{Transaction, Workspace};

/// What a tool may know of its toolset.
#[derive(Debug, Clone)]
pub(in crate::tools) struct ToolSettings {
    pub mounts: Arc<Vec<Mount>>,
    pub commands: Commands,
    pub offload: Offload,
    pub is_read_only: bool,
    /// What the addresses of its files start with.
    pub uri_base: String,
    /// The name of the tool that reads a file.
    pub read_tool: String,
    pub reads_documents: bool,
    /// The size of a page, if it is not each tool's default.
    pub page_bytes: Option<usize>,
    /// The real directories to which an MCP client has narrowed the `filesystem` profile.
    pub client_roots: Option<Vec<FilePath>>,
}

impl ToolSettings {
    /// Where long outputs go among `files`.
    pub fn output_store<'a>(
        &'a self,
        files: &'a dyn FilesystemBackend,
        context: &Context,
        workspace: Option<&Workspace>,
    ) -> OutputStore<'a> {
        let Self { ref mounts, ref offload, is_read_only, page_bytes, .. } = *self;
        let now = workspace.map_or_else(Timestamp::now, |workspace| workspace.store().now());
        let context = context.offloading();
        OutputStore { files, context, mounts, offload, is_read_only, page_bytes, now }
    }
}

/// Another name that a model knows for a directory: the real one, or the one that commands see.
#[derive(Debug, Clone)]
pub(in crate::tools) struct Alias {
    pub outer: FilePath,
    pub inner: FilePath,
    /// Whether `outer` is a tracked folder on this machine.
    pub is_real: bool,
}

/// Everything that a tool runs with.
pub(in crate::tools) struct Call {
    pub files: Arc<dyn FilesystemBackend>,
    pub arguments: Arguments,
    pub context: Context,
    pub settings: Arc<ToolSettings>,
    pub review: Arc<Review>,
    /// The workspace beneath `files`, if there is one. No mount or permission applies to it.
    pub workspace: Option<Workspace>,
    pub aliases: Vec<Alias>,
    /// `workspace` with its unsaved files, if it can have any.
    pub unsaved: Option<WithUnsaved>,
    pub notes: Notes,
}

impl Call {
    /// Counts `file` as read, for read-before-write. Call it once the read has succeeded.
    pub async fn saw(&self, file: &FileInfo) -> Result<()> {
        let Some(reader) = &self.review.reader else { return Ok(()) };
        let content = match file.hash {
            Some(hash) => hash,
            None if file.size > limits::TEXT.most => return Ok(()),
            None => Hash::of(&self.files.read(&file.path, limits::TEXT.most, &self.context).await?),
        };
        reader.saw(&self.files.real_path(&file.path, &self.context).await?, content);
        Ok(())
    }

    /// The actor to whose steps an undo has to keep, if the policy says so.
    pub fn own_actor(&self) -> Result<Option<&str>> {
        if !self.review.policy.undo_own_steps_only {
            return Ok(None);
        }
        self.context.actor().map(Some).ok_or_else(|| {
            let message = "this tool undoes only its own actor's steps, and the call has no actor";
            Error::new(ErrorKind::PermissionDenied, message)
        })
    }

    /// Begins a transaction whose commit the policy judges, and gives its files as the call may see
    /// them. Only paths [in the workspace](Self::is_in_workspace) may be changed through them.
    pub async fn transaction(&self) -> Result<(Transaction, Arc<dyn FilesystemBackend>)> {
        let workspace = self.workspace.as_ref().ok_or_else(|| unsupported("make a transaction"))?;
        let transaction = writer(workspace, &self.context)?.transaction().await?;
        let mut staged: Arc<dyn FilesystemBackend> = Arc::new(Workspace::clone(&transaction));
        if let Some(unsaved) = &self.unsaved {
            staged = Arc::new(crate::backend::Wrapper::around(unsaved, staged));
        }
        let staged = Mounted::over(staged, &self.settings.mounts);
        Ok((transaction, Gated::over(staged, &self.review, None, self.workspace.clone())))
    }

    /// Runs `command` if the rules and the approver let it.
    pub async fn execute(&self, command: Command) -> Result<CommandOutput> {
        let workspace = self.workspace.clone();
        self.review.execute(&self.settings.commands, workspace, command, &self.context).await
    }
}
