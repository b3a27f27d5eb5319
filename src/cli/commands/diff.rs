use crate::cli::Session;
use crate::cli::ui::diffs::{self, DiffStyle};
use crate::cli::ui::output::note;
use crate::{DiffOptions, Result, Selection};

/// Print changes: highlighted on a terminal, otherwise as a patch that `git apply` accepts
///
/// --actor and --turn select steps here, as in `show`.
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Compare from this record number or checkpoint [default: the last step]
    #[arg(value_name = "REV")]
    from: Option<String>,
    /// Compare with this record number or checkpoint [default: the present]
    #[arg(value_name = "REV")]
    to: Option<String>,
    /// Compare from this namespace's files, to which the first REV then refers
    #[arg(long, value_name = "NAMESPACE", allow_hyphen_values = true)]
    against: Option<String>,
    #[command(flatten)]
    view: DiffArgs,
}

/// Which part of a change is printed, and how.
#[derive(clap::Args)]
pub(super) struct DiffArgs {
    /// Only this file or directory; may be repeated
    #[arg(long)]
    path: Vec<String>,
    /// Leave out what matches this path or glob; may be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Also show the saved files that git ignores
    #[arg(long)]
    ignored: bool,
    /// Print only how many lines each file gains and loses
    #[arg(long)]
    stat: bool,
}

impl DiffArgs {
    pub fn options(&self, session: &Session) -> DiffOptions {
        let paths = self.path.iter().map(|path| session.path(path));
        // A glob, or a bare name, matches at any depth.
        let is_path = |text: &str| text.contains('/') && !text.contains('*');
        let exclude =
            self.exclude.iter().map(|it| if is_path(it) { session.path(it) } else { it.clone() });
        DiffOptions::new().paths(paths).exclude(exclude).ignored(self.ignored)
    }

    pub fn style(&self) -> DiffStyle {
        DiffStyle { stat: self.stat, patch: !self.stat }
    }
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let mut options = args.view.options(session);
    if let Some(from) = args.from.as_deref() {
        options = options.from(from);
    }
    if let Some(to) = args.to.as_deref() {
        options = options.to(to);
    }
    let [turn, actor] = [session.turn(), session.actor()].map(|label| label.map(str::to_owned));
    let selection = Selection::of(turn, actor);
    let selects = selection.is_some();
    if let Some(selection) = selection {
        options = options.select(selection);
    }
    let workspace = session.workspace();
    let diff = async |options| {
        if let Some(other) = &args.against {
            workspace.diff_against(&session.workspace_in(other)?, options).await
        } else if selects {
            let shown = workspace.show(options).await?;
            diffs::note_overlaps(&shown.overlaps);
            Ok(shown.files)
        } else {
            workspace.diff(options).await
        }
    };
    let files = diff(options.clone()).await?;
    // An empty diff would pass for no change at all.
    if files.is_empty() && !diff(options.ignored(true).page(None, 1)).await?.is_empty() {
        note("only ignored files differ; --ignored shows them");
    }
    if session.json {
        let mut array = session.out.json_array();
        files.iter().try_for_each(|file| array.push(&args.view.style().json(file)))?;
        return array.finish();
    }
    args.view.style().print(&files, &session.out)
}
