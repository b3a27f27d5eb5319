//! The options that `mcp` and `tools` share.

use super::Session;
use crate::Result;
use crate::tools::{OptIn, Profile, Toolkit, Toolset};

#[derive(clap::Args)]
pub(super) struct ToolOptions {
    /// Whose tool names and shapes to offer
    #[arg(long, value_name = "NAME", default_value = "crux")]
    profile: Profile,
    /// Goes into every name: `research` gives `listResearchWorkspace`
    #[arg(long, conflicts_with = "workspaces")]
    prefix: Option<String>,
    /// Offer this namespace under this prefix, in place of --namespace; repeatable
    #[arg(long = "workspace", value_name = "PREFIX=NAMESPACE", value_parser = prefixed)]
    workspaces: Vec<(String, String)>,
    /// Also offer these tools: delete, undo, rename, copy, append, history, diff
    #[arg(long, value_name = "TOOLS", value_delimiter = ',')]
    enable: Vec<OptIn>,
    /// Offer only the tools that change nothing
    #[arg(long)]
    read_only: bool,
}

impl ToolOptions {
    pub fn toolkit(&self, session: &Session) -> Result<Toolkit> {
        let toolset = |(prefix, namespace): &(String, String)| -> Result<Toolset> {
            Ok(self.configure(Toolset::new(session.workspace_in(namespace)?), Some(prefix)))
        };
        let Some((first, others)) = self.workspaces.split_first() else {
            let only = Toolset::new(session.workspace());
            return Toolkit::new(self.configure(only, self.prefix.as_deref()));
        };
        let toolkit = Toolkit::new(toolset(first)?)?;
        others.iter().try_fold(toolkit, |toolkit, workspace| toolkit.with(toolset(workspace)?))
    }

    fn configure(&self, toolset: Toolset, prefix: Option<&str>) -> Toolset {
        let toolset = prefix.into_iter().fold(toolset, Toolset::prefix);
        let toolset = self.enable.iter().copied().fold(toolset, Toolset::enable);
        toolset.profile(self.profile).read_only(self.read_only)
    }
}

fn prefixed(text: &str) -> Result<(String, String), &'static str> {
    let (prefix, namespace) = text.split_once('=').ok_or("write it as in research=user/42")?;
    Ok((prefix.to_owned(), namespace.to_owned()))
}
