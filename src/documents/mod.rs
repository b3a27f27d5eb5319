//! The text and tables inside files, a page at a time. Everything here blocks.
//!
//! The first look at some content goes through all of it. What that finds is cached by the
//! content's hash, so that a later page costs only its own bytes.
//!
//! Start at [`Document`], which picks a reader by the content: `text`, `delimited` for CSV, `pdf`,
//! or `docx` and `workbook` by way of `archive`.

#[cfg(feature = "documents")]
mod archive;
mod cache;
mod delimited;
#[cfg(feature = "documents")]
mod docx;
mod header;
#[cfg(feature = "documents")]
mod pdf;
mod source;
mod table;
mod text;
#[cfg(feature = "documents")]
mod workbook;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use cache::{Weighed, cached};
use delimited::{Delimited, Dialect};
pub(crate) use source::Source;
use table::Sheet;
pub(crate) use table::{Heading, RowPage, RowRequest};
use text::TextIndex;
pub(crate) use text::TextPage;

use crate::model::{Error, ErrorKind, Result, quoted};

/// What a file holds, judged by its content alone.
pub(crate) enum Content {
    Text(TextIndex),
    #[cfg_attr(not(feature = "documents"), expect(dead_code))]
    Pdf(Extracted),
    #[cfg_attr(not(feature = "documents"), expect(dead_code))]
    Docx(Extracted),
    #[cfg_attr(not(feature = "documents"), expect(dead_code))]
    Xlsx(Vec<Sheet>),
    #[cfg_attr(not(feature = "documents"), expect(dead_code))]
    Zip,
    Binary,
}

/// The text of a document.
pub(crate) struct Extracted {
    text: Bytes,
    index: TextIndex,
}

impl Weighed for Content {
    fn weight(&self) -> usize {
        match self {
            Self::Text(index) => index.weight(),
            Self::Pdf(found) | Self::Docx(found) => found.text.len() + found.index.weight(),
            Self::Xlsx(sheets) => sheets.iter().map(Sheet::weight).sum(),
            Self::Zip | Self::Binary => 0,
        }
    }
}

/// A file, ready to be read in pages.
pub(crate) struct Document<'a> {
    source: &'a dyn Source,
    content: Arc<Content>,
}

impl<'a> Document<'a> {
    pub fn open(source: &'a dyn Source) -> Result<Self> {
        Ok(Self { source, content: cached(source, || catching_panics(|| recognise(source)))? })
    }

    pub fn kind(&self) -> &'static str {
        match *self.content {
            Content::Text(_) => "text",
            Content::Pdf(_) => "pdf",
            Content::Docx(_) => "docx",
            Content::Xlsx(_) => "xlsx",
            Content::Zip => "zip",
            Content::Binary => "binary",
        }
    }

    fn text(&self) -> Option<(&dyn Source, &TextIndex)> {
        match &*self.content {
            Content::Text(index) => Some((self.source, index)),
            Content::Pdf(found) | Content::Docx(found) => Some((&found.text, &found.index)),
            _ => None,
        }
    }

    /// The length of the text in UTF-16 units, if the kind has text.
    pub fn total_chars(&self) -> Option<u64> {
        self.text().map(|(_, index)| index.total_chars())
    }

    /// Whether this is a PDF without a text layer.
    pub fn is_scanned(&self) -> bool {
        matches!(&*self.content, Content::Pdf(found) if found.text.is_empty())
    }

    pub fn text_page(&self, offset: u64, max_chars: u64) -> Result<TextPage> {
        let reason = match (self.text(), &*self.content) {
            _ if self.is_scanned() => "this PDF has no text layer; a scan needs OCR first",
            (Some((source, index)), _) => return index.page(source, offset, max_chars),
            (None, Content::Xlsx(_)) => "a workbook has no text; read it as a table",
            (None, Content::Zip) => "a zip archive has no text; ask for the files inside it",
            (None, _) => "this binary file has no text; ask for it as text, PDF or DOCX",
        };
        Err(Error::new(ErrorKind::NotText, reason))
    }

    /// A workbook's sheets, or the one table of a text whose rows agree on their columns.
    pub fn tables(&self) -> Result<Vec<Heading>> {
        match &*self.content {
            Content::Xlsx(sheets) => Ok(sheets.iter().map(|sheet| sheet.heading.clone()).collect()),
            Content::Text(index) if Dialect::of(self.source, index)?.is_regular => {
                Ok(self.delimited(index)?.as_ref().iter().map(|t| t.heading.clone()).collect())
            }
            _ => Ok(Vec::new()),
        }
    }

    pub fn rows(&self, sheet: Option<&str>, request: RowRequest) -> Result<RowPage> {
        match &*self.content {
            Content::Xlsx(sheets) => sheet_named(sheets, sheet)?.page(request),
            Content::Text(index) => match &*self.delimited(index)? {
                Ok(table) => table.page(self.source, index, request),
                Err(malformed) => Err(malformed.clone()),
            },
            _ => Err(Error::invalid(format!(
                "a file of kind {} has no table; only CSV and XLSX files do",
                self.kind()
            ))),
        }
    }

    /// The inner error says that the content is malformed, and is cached. The outer one is not.
    fn delimited(&self, index: &TextIndex) -> Result<Arc<Result<Delimited>>> {
        cached(self.source, || match Delimited::scan(self.source, index) {
            Err(e) if !matches!(e.kind(), ErrorKind::InvalidInput | ErrorKind::LimitExceeded) => {
                Err(e)
            }
            outcome => Ok(outcome),
        })
    }
}

fn sheet_named<'s>(sheets: &'s [Sheet], name: Option<&str>) -> Result<&'s Sheet> {
    let names = || sheets.iter().filter_map(|sheet| sheet.heading.name.as_deref());
    let position = name.map_or(Some(0), |name| names().position(|known| known == name));
    position.and_then(|position| sheets.get(position)).ok_or_else(|| {
        let known = names().take(100).map(quoted).collect::<Vec<_>>().join(", ");
        let name = quoted(name.unwrap_or_default());
        Error::new(
            ErrorKind::NotFound,
            format!("there is no sheet {name}; the sheets are: {known}"),
        )
    })
}

fn recognise(source: &dyn Source) -> Result<Content> {
    match &source.read(0..5)?[..] {
        #[cfg(feature = "documents")]
        b"%PDF-" => Ok(Content::Pdf(extracted(pdf::text(source)?)?)),
        #[cfg(feature = "documents")]
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => archive::recognise(source),
        #[cfg(not(feature = "documents"))]
        b"%PDF-" | [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Err(Error::new(
            ErrorKind::Unsupported,
            "this build cannot read PDF, DOCX, XLSX or zip files; \
             turn on the `documents` feature of cairnfs",
        )),
        _ => Ok(TextIndex::of(source)?.map_or(Content::Binary, Content::Text)),
    }
}

#[cfg(feature = "documents")]
fn extracted(mut text: String) -> Result<Extracted> {
    text.truncate(text.trim_end().len());
    text.shrink_to_fit();
    let text = Bytes::from(text);
    Ok(Extracted { index: TextIndex::in_charset(&text, crate::text::Charset::UTF8)?, text })
}

/// Reports a panic in a third-party parser as a damaged document.
fn catching_panics<T>(parse: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(parse))
        .unwrap_or_else(|_| Err(damaged("document", "its structure is not valid")))
}

fn damaged(what: &str, cause: impl std::fmt::Display) -> Error {
    let cause = quoted(&cause.to_string());
    Error::invalid(format!("this {what} is damaged ({cause}); ask for it to be saved again"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_parser_that_panics_gives_an_error() {
        let error = super::catching_panics::<()>(|| panic!("out of range")).unwrap_err();
        assert!(error.to_string().contains("damaged"));
    }
}
