use super::Session;
use super::signals::Signals;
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
    // A command that is running must still be ended and recorded.
    let (mut signals, stop) = (Signals::listen()?.and_hangup()?, context.cancellation().clone());
    tokio::spawn(async move {
        signals.next().await;
        stop.cancel();
    });
    let mut stdio = Stdio::default();
    mcp::serve(toolkit, context, stdio.input(), stdio.output()).await
}
