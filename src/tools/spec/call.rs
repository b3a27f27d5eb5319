//! What a tool is given when it runs.

use std::sync::Arc;

use crate::Workspace;
use crate::backend::{Command, CommandOutput, Context, FilesystemBackend, Mount};
use crate::model::{FileInfo, Hash, Result, limits};
use crate::tools::common::arguments::Arguments;
use crate::tools::common::offload::{Offload, OutputStore};
use crate::tools::exec::Commands;
use crate::tools::policy::Review;

/// What a tool may know of its toolset.
#[derive(Debug)]
pub(in crate::tools) struct ToolSettings {
    pub mounts: Arc<Vec<Mount>>,
    pub commands: Commands,
    pub offload: Offload,
    pub is_read_only: bool,
    /// What the addresses of its files start with.
    pub uri_base: String,
    /// The name of the tool that reads a file.
    pub read_tool: String,
}

impl ToolSettings {
    /// Where long outputs go among `files`.
    pub fn output_store<'a>(
        &'a self,
        files: &'a dyn FilesystemBackend,
        context: &Context,
    ) -> OutputStore<'a> {
        let Self { mounts, offload, is_read_only, .. } = self;
        let context = context.offloading();
        OutputStore { files, context, mounts, offload, is_read_only: *is_read_only }
    }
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

    /// The path in the argument `name`, made absolute.
    pub fn path(&self, name: &str) -> Result<String> {
        self.context.resolve(self.arguments.text(name)?)
    }

    /// Runs `command` if the rules and the approver let it.
    pub async fn execute(&self, command: Command) -> Result<CommandOutput> {
        let commands = &self.settings.commands;
        commands.check_rules(&command)?;
        self.review.permit(&command, &self.context).await?;
        self.review.approve_call(&self.context).await?;
        let backend = commands.exec_backend(self.workspace.clone(), &self.settings.mounts)?;
        backend.run(command, &self.context).await
    }
}
