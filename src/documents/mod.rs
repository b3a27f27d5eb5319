//! The text and tables inside files, a page at a time. Everything here blocks.
//!
//! The first look at some content goes through all of it. What that finds is cached by the
//! content's hash, so that a later page costs only its own bytes.
//!
//! Start at [`Document`], which picks a reader by the content's `kind`: `text`, `pdf`, `office` for
//! Word and PowerPoint, or `workbook`. `tables` pages through CSV files and sheets. Reads and
//! searches that want only a document's text call [`extract`].

mod cache;
mod extracted;
#[cfg(feature = "documents")]
mod file;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod kind;
#[cfg(feature = "documents")]
mod office;
#[cfg(feature = "documents")]
mod pdf;
#[cfg(feature = "documents")]
mod script;
mod source;
mod tables;
mod text;
#[cfg(feature = "documents")]
mod workbook;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

pub(crate) use cache::forget_all;
use cache::{Weighed, cached};
pub(crate) use extracted::Extracted;
use kind::Kind;
pub(crate) use source::Source;
use tables::{Delimited, Dialect};
pub(crate) use tables::{Heading, RowPage, RowRequest, TableOptions};
use text::TextIndex;
pub(crate) use text::TextPage;

use crate::model::{Error, ErrorKind, Result, quoted};
use crate::text::{Charset, Encoding, TextForm};

/// The name of the content's kind, if it is a PDF or an Office file. It reads little of it.
pub(crate) fn document_kind(source: &dyn Source) -> Result<Option<&'static str>> {
    let kind = catching_panics(|| Kind::of(source))?;
    Ok(kind.filter(|kind| *kind != Kind::Zip).map(Kind::name))
}

/// The text of content that has a [`document_kind`].
pub(crate) fn extract(source: &dyn Source) -> Result<Arc<Extracted>> {
    Document::open(source, None)?.extracted()
}

/// The kind and the text of content, if it is a document. Such a file has no `encoding` to choose.
pub(crate) fn text_if_document(
    source: &dyn Source,
    encoding: Option<Encoding>,
) -> Result<Option<(&'static str, Arc<Extracted>)>> {
    let Some(kind) = document_kind(source)? else { return Ok(None) };
    Ok(Some((kind, Document::open(source, encoding)?.extracted()?)))
}

/// Whether an error of [`extract`] is the content's own fault, so that trying again is in vain.
pub(crate) fn is_unreadable(error: &Error) -> bool {
    use ErrorKind::{InvalidInput, LimitExceeded, NotText, Unsupported};
    matches!(error.kind(), InvalidInput | LimitExceeded | NotText | Unsupported)
}

/// What a file holds, judged by its content alone.
#[cfg_attr(not(feature = "documents"), expect(dead_code))]
enum Content {
    Text(TextIndex),
    /// A PDF, Word or PowerPoint file.
    Prose(Kind, Arc<Extracted>, TextIndex),
    #[cfg(feature = "documents")]
    Workbook(Kind, workbook::Workbook),
    /// Content without text, and why it has none.
    Opaque(&'static str, &'static str),
}

impl Weighed for Content {
    fn weight(&self) -> usize {
        match self {
            Self::Text(index) => index.weight(),
            Self::Prose(_, found, index) => found.weight() + index.weight(),
            #[cfg(feature = "documents")]
            Self::Workbook(_, book) => book.sheets().iter().map(tables::Sheet::weight).sum(),
            Self::Opaque(..) => 0,
        }
    }
}

/// A file, ready to be read in pages.
pub(crate) struct Document<'a> {
    source: &'a dyn Source,
    content: Arc<Content>,
}

impl<'a> Document<'a> {
    /// Without an `encoding`, that of a text is detected.
    pub fn open(source: &'a dyn Source, encoding: Option<Encoding>) -> Result<Self> {
        let read = || catching_panics(|| recognise(source, encoding));
        Ok(Self { source, content: cached(source, encoding, read)? })
    }

    pub fn kind(&self) -> &'static str {
        match *self.content {
            Content::Text(_) => "text",
            Content::Prose(kind, ..) => kind.name(),
            #[cfg(feature = "documents")]
            Content::Workbook(kind, _) => kind.name(),
            Content::Opaque(name, _) => name,
        }
    }

    /// How a text is stored.
    pub fn form(&self) -> Option<TextForm> {
        let Content::Text(index) = &*self.content else { return None };
        Some(TextForm { charset: index.charset, has_crlf: index.has_crlf })
    }

    /// The text of a PDF, Word or PowerPoint file.
    pub fn prose(&self) -> Option<&Extracted> {
        if let Content::Prose(_, found, _) = &*self.content { Some(found) } else { None }
    }

    /// Whether it is a document that has no reader, or has a password.
    pub fn is_unreadable(&self) -> bool {
        matches!(*self.content, Content::Opaque(name, _) if name != "zip" && name != "binary")
    }

    /// Why it has neither text nor tables.
    pub fn refusal(&self) -> Option<Error> {
        let Content::Opaque(_, reason) = *self.content else { return None };
        Some(Error::new(ErrorKind::NotText, reason))
    }

    fn extracted(&self) -> Result<Arc<Extracted>> {
        match &*self.content {
            Content::Prose(_, found, _) => Ok(found.clone()),
            #[cfg(feature = "documents")]
            Content::Workbook(_, book) => cached(self.source, (), || book.text()),
            _ => Err(self.refusal().unwrap_or_else(|| Error::invalid("it is not a document"))),
        }
    }

    /// The length of the text in UTF-16 units, unless it is a workbook or has no text.
    pub fn total_chars(&self) -> Option<u64> {
        match &*self.content {
            Content::Text(index) | Content::Prose(_, _, index) => Some(index.total_chars()),
            _ => None,
        }
    }

    pub fn text_page(&self, offset: u64, max_chars: u64) -> Result<TextPage> {
        match &*self.content {
            Content::Text(index) => index.page(self.source, offset, max_chars),
            Content::Prose(_, found, _) if found.is_scan => {
                let reason = "this PDF has no text layer; a scan needs OCR first";
                Err(Error::new(ErrorKind::NotText, reason))
            }
            Content::Prose(_, found, index) => index.page(&**found, offset, max_chars),
            _ => {
                let found = self.extracted()?;
                let index = || TextIndex::in_charset(&*found, Charset::UTF8);
                cached(self.source, (), index)?.page(&*found, offset, max_chars)
            }
        }
    }

    /// The names of a workbook's sheets, each with whether it is hidden.
    pub fn sheets(&self) -> Vec<(&str, bool)> {
        match &*self.content {
            #[cfg(feature = "documents")]
            Content::Workbook(_, book) => {
                book.sheets().iter().map(|sheet| (sheet.name.as_str(), sheet.is_hidden)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// A workbook's sheets, or the one table of a text whose rows agree on their columns.
    pub fn tables(&self) -> Result<Vec<Heading>> {
        let options = TableOptions::default();
        match &*self.content {
            #[cfg(feature = "documents")]
            Content::Workbook(_, book) => {
                book.sheets().iter().map(tables::Sheet::heading).collect()
            }
            Content::Text(index) if Dialect::of(self.source, index, &options)?.is_regular() => {
                let table = self.delimited(index, &options)?;
                Ok(table.as_ref().iter().map(|table| table.heading.clone()).collect())
            }
            _ => Ok(Vec::new()),
        }
    }

    pub fn rows(&self, options: &TableOptions, request: RowRequest) -> Result<RowPage> {
        match &*self.content {
            #[cfg(feature = "documents")]
            Content::Workbook(..) if options.separator.is_some() => {
                Err(Error::invalid("a workbook has no separator; leave that argument out"))
            }
            #[cfg(feature = "documents")]
            Content::Workbook(_, book) => {
                book.sheet(options.sheet.as_deref())?.page(options.header_row, request)
            }
            Content::Text(index) => match &*self.delimited(index, options)? {
                Ok(table) => table.page(self.source, index, request),
                Err(malformed) => Err(malformed.clone()),
            },
            Content::Opaque(_, reason) if self.is_unreadable() => Err(Error::invalid(*reason)),
            _ => Err(Error::invalid(format!(
                "a file of kind {} has no table; only CSV files and workbooks do",
                self.kind()
            ))),
        }
    }

    /// The inner error says that the content is malformed, and is cached. The outer one is not.
    fn delimited(
        &self,
        index: &TextIndex,
        options: &TableOptions,
    ) -> Result<Arc<Result<Delimited>>> {
        let key = (index.charset, options.separator, options.header_row);
        cached(self.source, key, || match Delimited::scan(self.source, index, options) {
            Err(error) if !is_unreadable(&error) => Err(error),
            outcome => Ok(outcome),
        })
    }
}

fn recognise(source: &dyn Source, encoding: Option<Encoding>) -> Result<Content> {
    let charset = match (Kind::of(source)?, encoding) {
        (Some(kind), None) => return read(kind, source),
        (Some(kind), Some(_)) => {
            let message = format!("a file of kind {} has no encoding; leave that out", kind.name());
            return Err(Error::invalid(message));
        }
        (None, Some(encoding)) => Some(Charset::chosen(encoding, &source.read(0..4)?)),
        (None, None) => source.charset()?,
    };
    let binary = "this binary file has no text; ask for it as text, PDF or an Office file";
    let index = charset.map(|charset| TextIndex::in_charset(source, charset)).transpose()?;
    Ok(index.map_or(Content::Opaque("binary", binary), Content::Text))
}

#[cfg(feature = "documents")]
fn read(kind: Kind, source: &dyn Source) -> Result<Content> {
    let found = match kind {
        Kind::Pdf => pdf::text(source)?,
        Kind::Docx => file::with_file(source, office::word_text)?,
        Kind::Pptx => file::with_file(source, office::slides_text)?,
        Kind::Xlsx | Kind::Xlsb | Kind::Xls | Kind::Ods => {
            let book = file::with_file(source, |file| workbook::Workbook::read(kind, file))?;
            return Ok(Content::Workbook(kind, book));
        }
        Kind::Zip => {
            file::with_file(source, |file| office::Package::open(file, "zip archive").map(drop))?;
            let reason = "a zip archive has no text; ask for the files inside it";
            return Ok(Content::Opaque("zip", reason));
        }
        Kind::Unreadable("damaged", reason) => return Err(Error::invalid(reason)),
        Kind::Unreadable(name, reason) => return Ok(Content::Opaque(name, reason)),
    };
    let index = TextIndex::in_charset(&found, Charset::UTF8)?;
    Ok(Content::Prose(kind, Arc::new(found), index))
}

#[cfg(not(feature = "documents"))]
fn read(_: Kind, _: &dyn Source) -> Result<Content> {
    let message = "this build cannot read PDF, Office or zip files";
    Err(Error::new(ErrorKind::Unsupported, message)
        .with_hint("turn on the `documents` feature of cairnfs"))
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

#[cfg(feature = "documents")]
fn needs_password(what: &str) -> Error {
    Error::invalid(format!("this {what} needs a password; ask for a copy without one"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_parser_that_panics_gives_an_error() {
        let error = super::catching_panics::<()>(|| panic!("out of range")).unwrap_err();
        assert!(error.to_string().contains("damaged"));
    }
}
