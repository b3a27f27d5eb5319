//! Checks of documents, tables and texts.

use bytes::Bytes;

use super::{Document, RowRequest, TableOptions, is_unreadable};
use crate::model::{ErrorKind, Result};

/// Content is read, or refused as its own fault. Small pages add up to one large page.
pub fn check_document(content: &[u8], separator: Option<u8>, header_row: Option<u64>) {
    let content = Bytes::copy_from_slice(content);
    let Some(document) = unless_refused(Document::open(&content, None)) else { return };
    check_text(&document);
    unless_refused(document.tables());
    let sheet = document.sheets().last().map(|(name, _)| (*name).to_owned());
    let separator = separator.filter(|_| sheet.is_none());
    check_rows(&document, &TableOptions { sheet, separator, header_row });
}

fn unless_refused<T>(outcome: Result<T>) -> Option<T> {
    outcome
        .inspect_err(|e| assert!(is_unreadable(e) || e.kind() == ErrorKind::NotFound, "{e}"))
        .ok()
}

fn check_text(document: &Document<'_>) {
    if let Some(found) = document.prose() {
        // Ranked search cuts the text at these.
        let starts = found.part_starts();
        assert!(starts.is_sorted() && starts.iter().all(|at| found.text.is_char_boundary(*at)));
    }
    let Some(whole) = unless_refused(document.text_page(0, u64::MAX)) else { return };
    assert_eq!(whole.text.encode_utf16().count() as u64, whole.total);
    let first = document.text_page(0, whole.total / 2).unwrap();
    let rest = first.next_offset.map(|next| document.text_page(next, u64::MAX).unwrap().text);
    assert_eq!(first.text + &rest.unwrap_or_default(), whole.text);
}

fn check_rows(document: &Document<'_>, options: &TableOptions) {
    const MOST_ROWS: usize = 100;
    let page = |offset, most_rows| {
        document.rows(options, RowRequest { offset, most_rows, most_bytes: usize::MAX })
    };
    let Some(whole) = unless_refused(page(0, MOST_ROWS)) else { return };
    assert_eq!(whole.rows.len() as u64, whole.heading.rows.min(MOST_ROWS as u64));
    let rest = &whole.rows[whole.rows.len() / 2..];
    assert_eq!(page(whole.rows.len() as u64 / 2, rest.len()).unwrap().rows, rest);
}
