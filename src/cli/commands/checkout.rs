use std::path::PathBuf;

use serde_json::json;

use crate::Result;
use crate::cli::Session;
use crate::cli::ui::output::count;
use crate::model::quoted;

/// Write this namespace, such as a fork, into a new tracked folder
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// A new or empty directory
    dir: PathBuf,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let workspace = session.workspace();
    let written = workspace.checkout(&args.dir).await?.written;
    let path = workspace.folder().await?.map_or(args.dir, |folder| folder.path);
    let fields = json!({"namespace": workspace.namespace(), "path": path, "written": written});
    let (files, namespace) = (count(written, "file"), quoted(workspace.namespace()));
    session
        .report(&fields, format_args!("wrote {files}; tracking {} in {namespace}", path.display()))
}
