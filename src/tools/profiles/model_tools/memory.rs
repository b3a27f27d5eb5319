//! Anthropic's memory tool: the text editor's commands and two more, kept to `/memories`.

use super::editor::{Target, check_arguments};
use crate::MoveOptions;
use crate::model::{Error, ErrorKind, FilePath, Result, quoted};
use crate::tools::common::output::Output;
use crate::tools::spec::Call;

const ROOT: &str = "/memories";
const CONTEXT_LINES: usize = 2;

pub(super) async fn run(call: Call) -> Result<Output> {
    check_arguments(&call)?;
    let command = call.arguments.text("command")?;
    let target = target(&call, if command == "rename" { "old_path" } else { "path" }).await?;
    if target.path == ROOT && command != "view" {
        let message = format!("Cannot {command} the {ROOT} directory itself");
        return Err(Error::invalid(message).with_hint("name a file in it"));
    }
    let outcome = match command {
        "view" => view(&target).await,
        "create" => target.create().await,
        "insert" => target.insert().await,
        "delete" => (call.files.delete(&target.path, true, &call.context).await)
            .map(|()| target.output(format!("Successfully deleted {}", target.given))),
        "rename" => rename(&target).await,
        _ => {
            let new = call.arguments.text("new_str")?;
            target.replace(new, CONTEXT_LINES, "The memory file has been edited.").await
        }
    };
    outcome.map_err(|error| match error.kind() {
        ErrorKind::NotFound => {
            Error::new(ErrorKind::NotFound, format!("The path {} does not exist", target.given))
                .with_hint(format!("view {ROOT} to see what there is"))
        }
        ErrorKind::NoMatch => error.prefixed("No replacement was performed: "),
        ErrorKind::AmbiguousMatch => error
            .prefixed("No replacement was performed: ")
            .with_hint("include more of the text around it"),
        _ => error,
    })
}

/// Refuses a path that is outside the root, or that a symlink takes outside.
async fn target<'a>(call: &'a Call, argument: &str) -> Result<Target<'a>> {
    let given = call.arguments.text(argument)?;
    let (path, root) = (FilePath::parse(given)?, FilePath::from_key(ROOT));
    if path.is_within(&root) {
        let real = call.files.real_path(path.as_str(), &call.context).await?;
        if FilePath::from_key(&real).is_within(&root) {
            return Target::new(call, argument, path.as_str().to_owned());
        }
    }
    let message = format!("The path {} is outside {ROOT}", quoted(given));
    Err(Error::new(ErrorKind::PermissionDenied, message)
        .with_hint(format!("use one like {ROOT}/notes.md")))
}

async fn view(target: &Target<'_>) -> Result<Output> {
    let given = &target.given;
    let heading = format!(
        "Here're the files and directories up to 2 levels deep in {given}, excluding hidden items:\n\
         0B\t{given}"
    );
    match target.look().await {
        // The root is there before the first note is.
        Err(error) if error.kind() == ErrorKind::NotFound && target.path == ROOT => {
            Ok(target.output(heading))
        }
        Ok(info) if info.is_dir() => {
            target.tree(heading, |entry, path| format!("{}\t{path}", size(entry.size))).await
        }
        file => {
            let heading = format!("Here's the content of {given} with line numbers:\n");
            target.lines(&file?, &heading).await
        }
    }
}

async fn rename(from: &Target<'_>) -> Result<Output> {
    let (call, to) = (from.call, target(from.call, "new_path").await?);
    let taken = || {
        Error::new(ErrorKind::AlreadyExists, format!("The destination {} already exists", to.given))
    };
    if call.files.stat(&to.path, &call.context).await.is_ok() {
        return Err(taken());
    }
    match call.files.rename(&from.path, &to.path, MoveOptions::new(), &call.context).await {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(taken()),
        moved => {
            moved.map(|_| to.output(format!("Successfully renamed {} to {}", from.given, to.given)))
        }
    }
}

/// As the SDK's own tool writes it: `0B`, `2K` or `1.5M`.
fn size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(3);
    let (unit, scale) = (["B", "K", "M", "G"][power as usize], 1_u64 << (10 * power));
    if bytes.is_multiple_of(scale) {
        format!("{}{unit}", bytes / scale)
    } else {
        format!("{:.1}{unit}", bytes as f64 / scale as f64)
    }
}
