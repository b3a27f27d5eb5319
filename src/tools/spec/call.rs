//! What a tool is given when it runs.

use std::sync::Arc;

use crate::backend::{Command, CommandOutput, Context, FilesystemBackend};
use crate::model::{FileInfo, Hash, Result, limits};
use crate::tools::Toolset;
use crate::tools::common::arguments::Arguments;
use crate::tools::policy::Review;

/// Everything that a tool runs with.
pub(in crate::tools) struct Call {
    pub files: Arc<dyn FilesystemBackend>,
    pub arguments: Arguments,
    pub context: Context,
    pub toolset: Arc<Toolset>,
    pub review: Arc<Review>,
    /// Empty where the toolset is fixed to one backend.
    pub namespace: Arc<str>,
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
        let commands = &self.toolset.commands;
        commands.check_rules(&command)?;
        self.review.permit(&command, &self.context).await?;
        self.review.approve_call(&self.context).await?;
        let workspace = self.toolset.workspace_named(&self.namespace)?;
        commands.exec_backend(workspace, &self.toolset.mounts)?.run(command, &self.context).await
    }
}
