use serde_json::json;

use crate::cli::Session;
use crate::cli::ui::exit::advise;
use crate::cli::ui::output::count;
use crate::{Edit, ErrorKind, Result};

/// Replace exact text in a file
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The file to edit
    path: String,
    /// The text to find; it must occur once, unless --occurrence or --all is given
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    find: String,
    /// The text to put in its place
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    replace: String,
    /// Replace only the Nth occurrence, counting from 1
    #[arg(long, value_name = "N", conflicts_with = "all")]
    occurrence: Option<usize>,
    /// Replace every occurrence
    #[arg(long)]
    all: bool,
    /// The file's encoding, such as shift_jis [default: detected]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let edit = Edit::new(args.find, args.replace).in_encoding(args.encoding.as_deref());
    let edit = match args.occurrence {
        Some(nth) => edit.occurrence(nth),
        None if args.all => edit.all(),
        None => edit,
    };
    let edited = session
        .workspace()
        .edit(&session.path(&args.path), edit)
        .await
        .map_err(advise(ErrorKind::AmbiguousMatch, "--occurrence N or --all"))?;
    let (info, replaced) = (&edited.info, count(edited.replacements, "replacement"));
    let mut fields = json!(info);
    fields["replacements"] = json!(edited.replacements);
    session.report(&fields, format_args!("{}: {replaced}, version {}", info.path, info.version))
}
