use crate::Result;
use crate::cli::Session;
use crate::cli::signals::Signals;
use crate::cli::toolkit::ToolOptions;
use crate::cli::ui::stdio::Stdio;
use crate::server::mcp;
use crate::tools::Context;

/// Serve the agent tools to an MCP client on stdin and stdout
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Work on this real folder, and track it if need be; repeatable, each then at /NAME
    #[arg(long = "folder", value_name = "DIR", conflicts_with = "workspaces")]
    folders: Vec<std::path::PathBuf>,
    #[command(flatten)]
    tools: ToolOptions,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let toolkit = args.tools.toolkit_on_folders(session, &args.folders).await?;
    let mut context = Context::new();
    if let Some(actor) = session.actor() {
        context = context.with_actor(actor);
    }
    // A command that is running must still be ended and recorded.
    let (mut signals, stop) = (Signals::listen()?.and_hangup()?, context.cancellation().clone());
    tokio::spawn(async move {
        signals.next().await;
        stop.cancel();
    });
    let mut stdio = Stdio::default();
    mcp::serve(toolkit, context, stdio.input(), stdio.output()).await
}
