//! A font's characters and their widths. Widths matter because many PDFs separate words only by
//! gaps.

use lopdf::{Dictionary, Document, Encoding, Object};

use super::failure;
use crate::model::{Result, limits};

/// In thousandths of the font's size, for the standard fonts, which state no widths.
const USUAL_WIDTH: f32 = 500.0;

pub(super) struct Font<'a> {
    encoding: Encoding<'a>,
    code_bytes: usize,
    /// The first code, last code and width of each run, in order.
    widths: Vec<(u32, u32, f32)>,
    default_width: f32,
    /// The font's size, in the unit of its widths.
    em: f32,
}

impl<'a> Font<'a> {
    pub fn new(font: &'a Dictionary, document: &'a Document) -> Result<Self> {
        let most = limits::PDF_STREAM.most as usize;
        let encoding = font.get_font_encoding_with_limit(document, most).map_err(failure)?;
        let direct = |object: &'a Object| document.dereference(object).map_or(object, |to| to.1);
        let number = |object: &'a Object| direct(object).as_float().ok();
        let array = |of: &'a Dictionary, key: &[u8]| {
            of.get_deref(key, document).and_then(Object::as_array).map_or(&[][..], Vec::as_slice)
        };
        let run = |first: f32, widths: &'a [Object]| {
            let codes = (first as u32..=u32::from(u16::MAX)).zip(widths);
            codes.filter_map(move |(code, width)| Some((code, code, number(width)?)))
        };
        let scale = array(font, b"FontMatrix").first().and_then(number);
        let em = scale.map_or(1000.0, |scale| scale.abs().recip());
        let composite = array(font, b"DescendantFonts").first();
        let Some(composite) = composite.and_then(|font| direct(font).as_dict().ok()) else {
            let first = font.get(b"FirstChar").ok().and_then(number).unwrap_or(0.0);
            let widths = run(first, array(font, b"Widths")).take(256).collect();
            return Ok(Self { encoding, code_bytes: 1, widths, default_width: USUAL_WIDTH, em });
        };
        let (mut widths, mut rest) = (Vec::new(), array(composite, b"W"));
        while let [first, second, after @ ..] = rest
            && widths.len() <= usize::from(u16::MAX)
        {
            let first = number(first).unwrap_or(0.0);
            rest = after;
            if let Ok(listed) = direct(second).as_array() {
                widths.extend(run(first, listed));
            } else if let [width, after @ ..] = after {
                let last = number(second).unwrap_or(first);
                widths.extend(number(width).map(|width| (first as u32, last as u32, width)));
                rest = after;
            }
        }
        widths.sort_by_key(|run| run.0);
        let default_width = composite.get(b"DW").ok().and_then(number).unwrap_or(1000.0);
        Ok(Self { encoding, code_bytes: 2, widths, default_width, em })
    }

    /// Codes without a known meaning show as one replacement character.
    pub fn decode(&self, codes: &[u8]) -> String {
        Document::decode_text(&self.encoding, codes).unwrap_or_else(|_| '\u{fffd}'.into())
    }

    /// How far `codes` move the pen at a font size of `size`, with `spacing` after each.
    pub fn advance(&self, codes: &[u8], size: f32, spacing: f32) -> f32 {
        let width = |code: &[u8]| {
            let code = code.iter().fold(0, |code, byte| code << 8 | u32::from(*byte));
            let runs = &self.widths[..self.widths.partition_point(|run| run.0 <= code)];
            runs.last().filter(|run| code <= run.1).map_or(self.default_width, |run| run.2)
        };
        codes.chunks(self.code_bytes).map(|code| width(code) / self.em * size + spacing).sum()
    }
}
