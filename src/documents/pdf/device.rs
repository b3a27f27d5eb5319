//! Takes the glyphs that hayro draws for a page, and counts the work against the limits.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use hayro_interpret::font::{Glyph, GlyphRun};
use hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro_interpret::hayro_syntax::object::Dict;
use hayro_interpret::hayro_syntax::page::Page;
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, RenderContent, SoftMask, interpret_page,
};

use super::annotations::text_of;
use super::lines::{Lines, Placed};
use super::prepare::SIZE_TAG;
use crate::documents::Source;
use crate::model::{Error, Result, limits};

/// hayro gives glyphs in units of this part of the font's size.
const UNITS_PER_EM: f64 = 1000.0;
/// Each form counts as at least this much, so that repeating an empty one reaches the limit too.
const MIN_FORM_BYTES: usize = 256;
/// A form inside this many others is rare, unless the forms draw each other again and again.
const DEEP_FORM: usize = 12;
/// A scan may have this many bytes of real text, such as a stamp or a page number.
const STAMP_BYTES: usize = 120;

/// What one page shows.
#[derive(Default)]
pub(super) struct Drawn {
    pub lines: Lines,
    pub unknown_glyphs: u64,
    has_graphics: bool,
    /// The share of the page that images cover.
    image_cover: f64,
}

impl Drawn {
    pub fn is_scan(&self) -> bool {
        (self.has_graphics && self.lines.is_empty())
            || (self.image_cover > 0.8 && self.lines.bytes() < STAMP_BYTES)
    }
}

/// The forms that are being drawn. hayro does not say when one ends, but it clips each to its box.
#[derive(Default)]
struct Forms {
    clips: usize,
    /// How many clips there were at the start of each open form, with its own.
    open: Vec<usize>,
    /// How often a deep form was drawn, on any page.
    deep: usize,
}

impl Forms {
    fn enter(&mut self) -> Result<()> {
        // A drawing may hold the tag that starts a form, but only a real form brings a clip.
        if self.open.last() != Some(&self.clips) {
            self.deep += usize::from(self.open.len() >= DEEP_FORM);
            self.open.push(self.clips);
        }
        limits::PDF_DEEP_FORMS.check(self.deep)
    }

    fn pop_clip(&mut self) {
        if self.open.last() == Some(&self.clips) {
            self.open.pop();
        }
        self.clips = self.clips.saturating_sub(1);
    }
}

pub(super) struct TextDevice<'s> {
    source: &'s dyn Source,
    unpacked: usize,
    text_bytes: usize,
    forms: Forms,
    page: Drawn,
    page_area: f64,
    /// How many spans of marked content are open.
    depth: usize,
    /// The text that stands for the glyphs of a span, until it is written, and that span's depth.
    actual_text: Option<(String, usize)>,
    /// Where the last run started, and its codes. Outlined and bold text is drawn twice.
    last_run: (Point, Vec<u32>),
}

impl<'s> TextDevice<'s> {
    pub fn new(source: &'s dyn Source) -> Self {
        let (unpacked, text_bytes, forms, page, page_area, depth, actual_text, last_run) =
            Default::default();
        Self { source, unpacked, text_bytes, forms, page, page_area, depth, actual_text, last_run }
    }

    pub fn draw<'a>(&mut self, page: &Page<'a>, fonts: &InterpreterCache<'a>) -> Result<Drawn> {
        self.count_drawing(page.page_stream().map_or(0, <[u8]>::len))?;
        let (width, height) = page.render_dimensions();
        self.page_area = f64::from(width * height);
        (self.depth, self.actual_text, self.last_run) = Default::default();
        let settings =
            InterpreterSettings { render_content: RenderContent::PAGE, ..Default::default() };
        let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
        let mut context = Context::new(Affine::IDENTITY, bounds, fonts, page.xref(), settings);
        match catch_unwind(AssertUnwindSafe(|| interpret_page(page, &mut context, self))) {
            Ok(()) => Ok(std::mem::take(&mut self.page)),
            Err(cause) => Err(*cause.downcast::<Error>().unwrap_or_else(|p| resume_unwind(p))),
        }
    }

    pub fn count_text(&mut self, bytes: usize) -> Result<()> {
        self.text_bytes += bytes;
        limits::DOCUMENT_TEXT.check(self.text_bytes)
    }

    fn count_drawing(&mut self, bytes: usize) -> Result<()> {
        self.source.check_cancelled()?;
        self.unpacked = self.unpacked.saturating_add(bytes);
        limits::UNPACKED.check(self.unpacked)
    }

    fn text_of(&mut self, glyph: &Glyph<'_>) -> String {
        if let Some((text, _)) = &mut self.actual_text {
            return std::mem::take(text);
        }
        match glyph.as_unicode() {
            Some(BfString::Char(c)) if c.is_whitespace() || !c.is_control() => c.to_string(),
            Some(BfString::String(text)) => text,
            _ => {
                self.page.unknown_glyphs += 1;
                guess(glyph)
            }
        }
    }
}

/// A device has no way to return an error, so it leaves the interpreter by unwinding.
fn stop_on(outcome: Result<()>) {
    if let Err(error) = outcome {
        resume_unwind(Box::new(error));
    }
}

/// TeX's bitmap fonts name no characters. Their codes are ASCII, with ligatures, quotes and dashes
/// at the places of the OT1 and T1 encodings.
fn guess(glyph: &Glyph<'_>) -> String {
    const LIGATURES: [&str; 5] = ["ff", "fi", "fl", "ffi", "ffl"];
    match (glyph, u8::try_from(glyph.char_code())) {
        (Glyph::Type3(_), Ok(code @ (0x0b..=0x0f | 0x1b..=0x1f))) => {
            LIGATURES[usize::from(code % 16 - 0x0b)].to_owned()
        }
        (Glyph::Type3(_), Ok(0x10 | 0x11)) => "\"".to_owned(),
        (Glyph::Type3(_), Ok(0x15 | 0x16)) => "–".to_owned(),
        (Glyph::Type3(_), Ok(code @ b' '..=b'~')) => char::from(code).to_string(),
        _ => char::REPLACEMENT_CHARACTER.to_string(),
    }
}

impl<'a> Device<'a> for TextDevice<'_> {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        let Some(first) = run.glyphs().first() else { return };
        let start = props.transform * first.transform() * Point::ZERO;
        let codes: Vec<_> = run.glyphs().iter().map(|glyph| glyph.char_code()).collect();
        let (last_start, last_codes) = std::mem::replace(&mut self.last_run, (start, codes));
        if last_start.distance(start) < 0.5 && last_codes == self.last_run.1 {
            return;
        }
        for glyph in run.glyphs() {
            let transform = props.transform * glyph.transform();
            let origin = transform * Point::ZERO;
            let (width, is_bitmap) = match &**glyph {
                Glyph::Outline(glyph) => (glyph.advance_width(), false),
                Glyph::Type3(glyph) => (glyph.advance_width(), true),
            };
            let width = width.map_or(0.5, |width| f64::from(width) / UNITS_PER_EM);
            let right = transform * Point::new(UNITS_PER_EM, 0.0) - origin;
            let up = transform * Point::new(0.0, UNITS_PER_EM) - origin;
            // hayro narrows the glyphs of a stand-in for a missing font, though not their advances.
            let may_stand_in = || matches!(&**glyph, Glyph::Outline(g) if g.font_data().is_none());
            let (em, width) = match (run.writing_mode(), up.hypot() / right.hypot()) {
                (WritingMode::Vertical, _) => (-up, 1.0),
                (_, widening @ 1.04..) if may_stand_in() => (right * widening, width),
                _ => (right, width),
            };
            let text = self.text_of(glyph);
            self.page.lines.push(&text, Placed::new(origin, em, width, is_bitmap));
            stop_on(limits::DOCUMENT_TEXT.check(self.text_bytes + self.page.lines.weight()));
        }
    }

    fn begin_marked_content(&mut self, tag: &[u8], properties: Option<&Dict<'_>>) {
        self.depth += 1;
        let size = str::from_utf8(tag).ok().and_then(|tag| tag.strip_prefix(SIZE_TAG));
        if let Some(size) = size.and_then(|size| size.parse::<usize>().ok()) {
            stop_on(self.forms.enter());
            stop_on(self.count_drawing(size.max(MIN_FORM_BYTES)));
        }
        if self.actual_text.is_none() {
            let text = properties.and_then(|properties| text_of(properties, "ActualText"));
            self.actual_text = text.map(|text| (text, self.depth));
        }
    }

    fn end_marked_content(&mut self) {
        self.actual_text.take_if(|(_, depth)| *depth == self.depth);
        self.depth = self.depth.saturating_sub(1);
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = f64::from(image.width()) * f64::from(image.height());
        self.page.image_cover += pixels * props.transform.determinant().abs() / self.page_area;
        self.page.has_graphics = true;
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'a>, _: &DrawMode) {
        self.page.has_graphics = true;
    }

    fn push_clip_path(&mut self, _: &ClipPath) {
        self.forms.clips += 1;
    }

    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'a>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
    }

    fn pop_clip(&mut self) {
        self.forms.pop_clip();
    }

    fn pop_transparency_group(&mut self) {}
}
