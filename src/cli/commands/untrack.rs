use std::path::PathBuf;

use crate::cli::Session;
use crate::cli::missing::require_folder;
use crate::model::quoted;
use crate::{Error, ErrorKind, Result};

/// Stop saving a folder; its files and its history stay
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The folder, which need not exist any more [default: the one that you are in]
    dir: Option<PathBuf>,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let mut workspace = session.workspace();
    if let Some(dir) = &args.dir {
        let found = session.store().folder_at(dir).await?;
        let real = std::fs::canonicalize(dir).or_else(|_| std::path::absolute(dir)).ok();
        let is_chosen =
            |name: &str| !session.has_explicit_namespace() || name == workspace.namespace();
        let found = found.filter(|it| Some(&it.path) == real.as_ref() && is_chosen(&it.namespace));
        let Some(folder) = found else {
            let place = if session.has_explicit_namespace() { " in that namespace" } else { "" };
            let message =
                format!("{} is not a tracked folder{place}", quoted(&dir.to_string_lossy()));
            return Err(Error::new(ErrorKind::NotFound, message)
                .with_hint("`cairn track --list` names them"));
        };
        workspace = session.workspace_in(&folder.namespace)?;
    } else {
        require_folder(session).await?;
    }
    let folder = workspace.untrack().await?;
    let (path, namespace) = (folder.path.display(), quoted(&folder.namespace));
    session
        .report(&folder, format_args!("stopped tracking {path}; its history stays in {namespace}"))
}
