//! The text of a PDF, page by page, in the order in which it is drawn.
//!
//! hayro interprets the fonts and the drawing, but has no limits of its own, so `prepare` first
//! rewrites the file with lopdf, which has. `device` takes what hayro draws, `lines` joins the
//! glyphs into lines, and `annotations` adds form values and comments.

mod annotations;
mod device;
mod lines;
mod prepare;

use std::collections::HashSet;

use hayro_interpret::InterpreterCache;
use hayro_interpret::hayro_syntax::Pdf;
use hayro_interpret::hayro_syntax::object::Dict;

use self::device::TextDevice;
use self::lines::BREAK_HYPHEN;
use super::{Extracted, Source, damaged};
use crate::model::Result;

pub(super) fn text(source: &dyn Source) -> Result<Extracted> {
    let pdf = Pdf::new(prepare::bounded_copy(source)?).map_err(|e| damaged("PDF", e))?;
    let (mut found, mut device) = (Extracted::default(), TextDevice::new(source));
    let (fonts, mut pages, mut has_text) = (InterpreterCache::new(), Vec::new(), false);
    for (number, page) in (1..).zip(pdf.pages().iter()) {
        let mut drawn = device.draw(page, &fonts)?;
        let is_scan = drawn.is_scan();
        has_text |= !drawn.lines.is_empty();
        let mut remarks = annotations::add(page, &mut drawn.lines);
        has_text |= !remarks.is_empty();
        device.count_text(remarks.iter().map(String::len).sum())?;
        if is_scan {
            found.scanned_pages.push(number);
            remarks.push(format!("[Page {number} is a scan or a picture. Its words need OCR.]"));
        }
        if drawn.unknown_glyphs > 0 {
            found.has_unknown_characters = true;
            remarks.push(format!(
                "[The fonts do not identify {} characters of page {number}. They are guessed \
                 from their codes, or shown as \u{fffd}.]",
                drawn.unknown_glyphs
            ));
        }
        let text = drawn.lines.into_text();
        device.count_text(text.len())?;
        pages.push((text, remarks));
    }
    let compounds = compounds(pages.iter().map(|(text, _)| text.as_str()));
    for (number, (text, remarks)) in (1..).zip(&pages) {
        found.mark("Page", number)?;
        let text = mend_broken_words(text, &compounds);
        let mut parts = [&text].into_iter().chain(remarks).filter(|part| !part.is_empty());
        parts.try_for_each(|part| found.push(part))?;
    }
    let catalog = pdf.xref().get::<Dict<'_>>(pdf.xref().root_id()).unwrap_or_default();
    let has = |dict: &str, key: &str| {
        catalog.get::<Dict<'_>>(dict).is_some_and(|dict| dict.contains_key(key))
    };
    if has("Names", "EmbeddedFiles") {
        found.push_block("[Not read: the files attached to this PDF.]")?;
    }
    if has("AcroForm", "XFA") {
        found.push_block("[Not read: the XFA form in this PDF, which may hold more values.]")?;
    }
    found.pages = Some(pages.len() as u64);
    found.is_scan = !has_text && !found.scanned_pages.is_empty();
    Ok(found.finish())
}

/// The pairs of words that the document joins by a hyphen within a line.
fn compounds<'a>(pages: impl Iterator<Item = &'a str>) -> HashSet<(&'a str, &'a str)> {
    pages.flat_map(|text| text.match_indices('-').map(|found| words_around(text, found))).collect()
}

fn words_around<'a>(text: &'a str, (at, hyphen): (usize, &str)) -> (&'a str, &'a str) {
    let is_break = |c: char| !c.is_alphabetic();
    let before = text[..at].rsplit(is_break).next().unwrap_or_default();
    (before, text[at + hyphen.len()..].split(is_break).next().unwrap_or_default())
}

/// Drops the hyphen of a word that was broken over two lines, unless it has one elsewhere too.
fn mend_broken_words(text: &str, compounds: &HashSet<(&str, &str)>) -> String {
    let (mut mended, mut copied) = (String::new(), 0);
    for (at, hyphen) in text.match_indices(BREAK_HYPHEN) {
        mended.push_str(&text[copied..at]);
        if compounds.contains(&words_around(text, (at, hyphen))) {
            mended.push('-');
        }
        copied = at + hyphen.len();
    }
    mended + &text[copied..]
}
