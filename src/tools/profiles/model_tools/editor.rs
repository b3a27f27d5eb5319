//! Anthropic's text editor, and the commands that its memory tool shares with it.

use std::fmt::Write as _;

use serde_json::json;

use crate::backend::create_new;
use crate::model::{Error, ErrorDetail, ErrorKind, FileInfo, Result, quoted};
use crate::text::one_line;
use crate::tools::common::output::{NOTE_BYTES, Output};
use crate::tools::profiles::code::{changed_lines, numbered};
use crate::tools::spec::Call;
use crate::{Edit, Listing, WriteOptions};

const NUMBER_WIDTH: usize = 6;
const CONTEXT_LINES: usize = 4;

/// A file or directory, and its path as the model wrote it.
pub(super) struct Target<'a> {
    pub call: &'a Call,
    pub path: String,
    pub given: String,
}

pub(super) async fn run(call: Call) -> Result<Output> {
    check_arguments(&call)?;
    let target = Target::new(&call, "path", call.path("path")?)?;
    let outcome = match call.arguments.text("command")? {
        "view" => view(&target).await,
        "create" => target.create().await,
        "insert" => target.insert().await,
        _ => {
            let new = call.arguments.optional_text("new_str").unwrap_or_default();
            let heading = format!("The file {} has been edited.", target.given);
            target.replace(new, CONTEXT_LINES, &heading).await
        }
    };
    outcome.map_err(|error| match (error.kind(), error.detail()) {
        (ErrorKind::NotFound, _) => error.prefixed("Error: File not found: "),
        (ErrorKind::NoMatch, _) => error.prefixed("Error: No match found for replacement: "),
        (_, Some(&ErrorDetail::Occurrences { count, .. })) => error
            .prefixed(&format!("Error: Found {count} matches for replacement text: "))
            .with_hint("include more of the text around it"),
        _ => error,
    })
}

async fn view(target: &Target<'_>) -> Result<Output> {
    let info = target.look().await?;
    if !info.is_dir() {
        return target.lines(&info, "").await;
    }
    let heading = format!(
        "Here're the files and directories up to 2 levels deep in {}, excluding hidden items:",
        target.given
    );
    target.tree(heading, |_, path| path).await
}

/// Refuses an argument that the command would pass over.
pub(super) fn check_arguments(call: &Call) -> Result<()> {
    let command = call.arguments.text("command")?;
    let used: &[&str] = match command {
        "view" => &["path", "view_range", "part"],
        "create" => &["path", "file_text"],
        "str_replace" => &["path", "old_str", "new_str"],
        "insert" => &["path", "insert_line", "insert_text", "new_str"],
        "rename" => &["old_path", "new_path"],
        _ => &["path"],
    };
    match call.arguments.names().find(|name| *name != "command" && !used.contains(name)) {
        Some(name) => Err(Error::invalid(format!("{command} does not take the argument '{name}'"))
            .with_hint(format!("it takes {}", used.join(", ")))),
        None => Ok(()),
    }
}

impl<'a> Target<'a> {
    pub fn new(call: &'a Call, argument: &str, path: String) -> Result<Self> {
        Ok(Self { call, path, given: one_line(call.arguments.text(argument)?) })
    }

    /// The facts for a view. It makes no change that the policy could ask about, so it asks here.
    pub async fn look(&self) -> Result<FileInfo> {
        let Call { files, context, review, .. } = self.call;
        review.approve_call(context).await?;
        files.stat(&self.path, context).await
    }

    pub async fn lines(&self, file: &FileInfo, heading: &str) -> Result<Output> {
        let range = match self.call.arguments.range("view_range") {
            None => (1, None),
            Some([first @ (1..), -1]) => (first.unsigned_abs(), None),
            Some([first @ (1..), last]) if last >= first => {
                (first.unsigned_abs(), Some(last.abs_diff(first) + 1))
            }
            Some(range) => {
                return Err(Error::invalid(format!("Invalid `view_range` parameter: {range:?}"))
                    .with_hint("lines count from 1, and the last is -1 or not before the first"));
            }
        };
        let from = |line| format!("view_range [{line}, -1]");
        let mut output = numbered(self.call, file, range, NUMBER_WIDTH, from).await?;
        output.text.insert_str(0, heading);
        Ok(output)
    }

    /// Two levels of the directory without hidden names. `line` words an entry, given its path.
    pub async fn tree(
        &self,
        heading: String,
        line: fn(&FileInfo, String) -> String,
    ) -> Result<Output> {
        if self.call.arguments.range("view_range").is_some() {
            return Err(Error::invalid("`view_range` is for a file, and this is a directory"));
        }
        let (mut text, top) = (heading, self.given.trim_end_matches('/'));
        let mut pending = self.children(&self.path, top, true).await?;
        while let Some((info, shown, has_room_below)) = pending.pop() {
            let entry = line(&info, format!("{shown}{}", if info.is_dir() { "/" } else { "" }));
            if text.len() + entry.len() + NOTE_BYTES > self.call.page_bytes() {
                text.push_str("\n[The list is cut here. View a subdirectory.]");
                break;
            }
            let _ = write!(text, "\n{entry}");
            if info.is_dir() && has_room_below {
                pending.extend(self.children(&info.path, &shown, false).await?);
            }
        }
        Ok(self.output(text))
    }

    /// The first entry comes last.
    async fn children(
        &self,
        directory: &str,
        shown: &str,
        has_room_below: bool,
    ) -> Result<Vec<(FileInfo, String, bool)>> {
        let mut entries = self.call.files.list_dir(directory, &self.call.context).await?;
        entries.retain(|entry| !entry.name().starts_with('.'));
        entries.sort_by_cached_key(Listing::sort_key);
        let describe = |entry: FileInfo| {
            let path = format!("{shown}/{}", one_line(entry.name()));
            (entry, path, has_room_below)
        };
        Ok(entries.into_iter().rev().map(describe).collect())
    }

    pub async fn create(&self) -> Result<Output> {
        let Call { files, context, arguments, .. } = self.call;
        let content = arguments.text("file_text")?.to_owned().into();
        match create_new(files.as_ref(), &self.path, content, WriteOptions::new(), context).await {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                let message = format!("File {} already exists", self.given);
                Err(Error::new(error.kind(), message).with_hint("change it with str_replace"))
            }
            created => created
                .map(|_| self.output(format!("File created successfully at: {}", self.given))),
        }
    }

    pub async fn replace(&self, new: &str, context: usize, heading: &str) -> Result<Output> {
        let edit = Edit::new(self.call.arguments.text("old_str")?, new).with_hunks(context);
        self.edit(edit, heading).await
    }

    pub async fn insert(&self) -> Result<Output> {
        let arguments = &self.call.arguments;
        let line = arguments.count("insert_line");
        let line = line.ok_or_else(|| Error::invalid("the argument 'insert_line' is required"))?;
        // Older versions of the tool call the text `new_str`.
        let text = match ["insert_text", "new_str"].map(|name| arguments.optional_text(name)) {
            [Some("") | None, Some(text)] | [Some(text), Some("") | None] => text,
            [Some(_), Some(other)] => {
                let message = format!("give insert_text alone, without new_str {}", quoted(other));
                return Err(Error::invalid(message));
            }
            [None, None] => arguments.text("insert_text")?,
        };
        let heading = format!("The file {} has been edited.", self.given);
        let outcome = self.edit(Edit::after_line(line, text), &heading).await;
        outcome.map_err(Error::naming_file_last)
    }

    async fn edit(&self, edit: Edit, heading: &str) -> Result<Output> {
        let Call { files, context, .. } = self.call;
        let edited = files.edit(&self.path, vec![edit], WriteOptions::new(), context).await?;
        let lines = changed_lines(self.call, &edited.summary.hunks, NUMBER_WIDTH);
        Ok(self.output(format!("{heading}{lines}")).noting_endings(&edited.summary))
    }

    pub fn output(&self, text: String) -> Output {
        Output::new(text, json!({"path": self.path}))
    }
}
