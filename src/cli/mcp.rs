use super::Session;
use super::stdio::Stdio;
use super::toolkit::ToolOptions;
use crate::Result;
use crate::server::mcp;
use crate::tools::Context;

/// Serve the agent tools to an MCP client on stdin and stdout
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    tools: ToolOptions,
}

pub(super) async fn run(args: Args, session: &Session) -> Result<()> {
    let toolkit = args.tools.toolkit(session)?;
    let context = session.actor().into_iter().fold(Context::new(), Context::with_actor);
    let mut stdio = Stdio::default();
    mcp::serve(toolkit, context, stdio.input(), stdio.output()).await
}
