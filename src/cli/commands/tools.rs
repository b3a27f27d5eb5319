use crate::Result;
use crate::cli::Session;
use crate::cli::toolkit::ToolOptions;
use crate::tools::Format;

/// Print the agent tools' definitions as JSON
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The API whose shape to print: mcp, openai or anthropic
    #[arg(long, default_value = "mcp")]
    format: Format,
    #[command(flatten)]
    tools: ToolOptions,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let definitions =
        serde_json::Value::from(args.tools.toolkit_to_describe(session)?.definitions(args.format));
    if session.json {
        session.out.json(&definitions)
    } else {
        session.out.line(format_args!("{definitions:#}"))
    }
}
