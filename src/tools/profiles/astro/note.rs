//! Tells a model which files came with a turn.

use crate::text::one_line;

/// A file that came with the user's turn and has been stored in the workspace.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Attachment {
    name: String,
    path: String,
    shown: bool,
}

impl Attachment {
    /// The file at `path`, which the user knows as `name`.
    pub fn new(name: impl Into<String>, path: impl Into<String>) -> Self {
        Self { name: name.into(), path: path.into(), shown: false }
    }

    /// Says whether the turn already shows the file to the model as an image.
    pub fn shown_as_image(mut self, shown: bool) -> Self {
        self.shown = shown;
        self
    }
}

/// The text to append to the user's turn, so that the model opens its attachments.
///
/// Files shown as images are left out, and the note is empty if none remain.
///
/// ```
/// use cairnfs::tools::{Attachment, attachment_note};
///
/// let note = attachment_note(&[Attachment::new("Q3.xlsx", "/uploads/1")]);
/// assert!(note.ends_with("Q3.xlsx (/uploads/1)"));
/// ```
pub fn attachment_note(attachments: &[Attachment]) -> String {
    let unseen = attachments.iter().filter(|file| !file.shown);
    let listed: Vec<_> =
        unseen.map(|file| format!("{} ({})", one_line(&file.name), one_line(&file.path))).collect();
    if listed.is_empty() {
        return String::new();
    }
    format!(
        "\n\nThe user attached these files. Open them with a file tool before answering: {}",
        listed.join(", ")
    )
}
