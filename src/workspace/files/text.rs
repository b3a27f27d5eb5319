//! A file's text, with the facts about where it came from.

use serde::Serialize;

use crate::documents::{self, Source};
use crate::model::{Error, ErrorKind, FileInfo, Result, limits};
use crate::search::StoredFile;
use crate::text::{Charset, TextForm};
use crate::workspace::{Workspace, blocking};

/// How [`Workspace::read_text_with`] reads a file.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct TextOptions {
    pub(crate) encoding: Option<String>,
    pub(crate) documents: bool,
}

impl TextOptions {
    /// Detects the encoding, and refuses binary content.
    pub fn new() -> Self {
        Self::default()
    }

    /// Decodes the file as this encoding, such as `windows-1252`, in place of the detected one.
    pub fn encoding(self, name: impl Into<String>) -> Self {
        Self { encoding: Some(name.into()), ..self }
    }

    /// Gives the text of a PDF file, and that of an Office file as Markdown.
    pub fn documents(self, documents: bool) -> Self {
        Self { documents, ..self }
    }
}

/// The text of a file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FileText {
    /// In a document, lines such as `[Page 3]`, `[Slide 2]` and `[Sheet Q1]` mark its parts.
    pub text: String,
    /// `text`, or the kind of document: `pdf`, `docx`, `pptx`, `xlsx`, `xlsb`, `xls` or `ods`.
    pub kind: &'static str,
    /// The encoding that a text was read in.
    pub encoding: Option<&'static str>,
    /// Whether the file starts with a byte order mark, which `text` leaves out.
    pub bom: bool,
    /// Whether a line ends in CRLF.
    pub crlf: bool,
    /// The pages of a PDF, or the slides of a presentation.
    pub pages: Option<u64>,
    /// Whether a document has scanned pages or unknown characters. The text says where.
    pub partial: bool,
    /// The version of the file that was read.
    pub file: FileInfo,
}

impl Workspace {
    /// A file's content as text, whatever its encoding. Binary content is refused.
    pub async fn read_text(&self, path: &str) -> Result<String> {
        Ok(self.read_text_with(path, TextOptions::new()).await?.text)
    }

    /// Runs `look`, which may block, on one version of a file and its text.
    pub(crate) async fn with_text<T: Send + 'static>(
        &self,
        path: &str,
        look: impl FnOnce(FileInfo, &str) -> T + Send + 'static,
    ) -> Result<T> {
        let read = self.read_text_with(path, TextOptions::new()).await?;
        blocking(move || Ok(look(read.file, &read.text))).await
    }

    /// [`read_text`](Self::read_text) in a stated encoding or of a document, and how it was read.
    pub async fn read_text_with(&self, path: &str, options: TextOptions) -> Result<FileText> {
        let encoding = options.encoding.as_deref().map(str::parse).transpose()?;
        self.with_file(path, move |files, path, entry| {
            let (source, file) =
                (StoredFile::new(files.content(), entry).cached(), entry.info(path));
            let document =
                options.documents.then(|| documents::text_if_document(&source, encoding));
            let document = document.transpose().map_err(|error| error.in_file(path.as_str()))?;
            if let Some((kind, found)) = document.flatten() {
                let (text, pages, partial) = (found.text.clone(), found.pages, found.is_partial());
                let (encoding, bom, crlf) = Default::default();
                return Ok(FileText { text, kind, encoding, bom, crlf, pages, partial, file });
            }
            limits::TEXT.check(entry.size)?;
            let content = source.read(0..entry.size)?;
            let not_text =
                || Error::new(ErrorKind::NotText, "it is binary, not text").in_file(path.as_str());
            let charset = Charset::stated_or_detected(encoding, &content).ok_or_else(not_text)?;
            let text = charset.decode(&content).into_owned();
            let form = TextForm::of(charset, &text);
            let (encoding, bom, crlf) = (Some(form.encoding()), form.has_bom(), form.has_crlf);
            Ok(FileText {
                text,
                kind: "text",
                encoding,
                bom,
                crlf,
                pages: None,
                partial: false,
                file,
            })
        })
        .await
    }
}
