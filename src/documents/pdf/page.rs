//! Follows a page's drawing operators, and turns the pen's jumps into spaces and line breaks.

use std::collections::HashMap;
use std::rc::Rc;

use lopdf::content::{Content, Operation};
use lopdf::{Dictionary, Document, Object, ObjectId, Stream};

use super::font::Font;
use super::{failure, has_subtype};
use crate::documents::Source;
use crate::model::{Result, limits};

const MAX_NESTED_FORMS: usize = 16;
const MAX_SAVED_STATES: usize = 256;
/// Jumps, as shares of the font's size.
const WORD_GAP: f32 = 0.15;
const LINE_GAP: f32 = 0.6;

#[derive(Clone, Copy)]
struct Matrix([f32; 6]);

impl Default for Matrix {
    fn default() -> Self {
        Self([1.0, 0.0, 0.0, 1.0, 0.0, 0.0])
    }
}

impl Matrix {
    fn then(self, Self([g, h, i, j, k, l]): Self) -> Self {
        let [a, b, c, d, e, f] = self.0;
        let (x, y) = (e * g + f * i + k, e * h + f * j + l);
        Self([a * g + b * i, a * h + b * j, c * g + d * i, c * h + d * j, x, y])
    }

    fn moved(self, x: f32, y: f32) -> Self {
        Self([1.0, 0.0, 0.0, 1.0, x, y]).then(self)
    }
}

#[derive(Clone, Default)]
struct State<'a> {
    to_page: Matrix,
    line: Matrix,
    pen: Matrix,
    font: Option<Rc<Font<'a>>>,
    size: f32,
    spacing: f32,
    leading: f32,
}

impl State<'_> {
    fn start_line(&mut self, line: Matrix) {
        (self.line, self.pen) = (line, line);
    }
}

pub(super) struct Writer<'a> {
    pub text: String,
    document: &'a Document,
    source: &'a dyn Source,
    /// By the address of their dictionaries, since a font need not have an object number.
    fonts: HashMap<*const Dictionary, Rc<Font<'a>>>,
    /// Where the last text on this page ended.
    last_end: Option<(f32, f32)>,
    unpacked: usize,
}

impl<'a> Writer<'a> {
    pub fn new(document: &'a Document, source: &'a dyn Source) -> Self {
        let fonts = HashMap::new();
        Self { text: String::new(), document, source, fonts, last_end: None, unpacked: 0 }
    }

    pub fn page(&mut self, page: ObjectId) -> Result<()> {
        let document = self.document;
        let (own, inherited) = document.get_page_resources(page).map_err(failure)?;
        let inherited = inherited.into_iter().filter_map(|id| document.get_dictionary(id).ok());
        let resources: Vec<_> = own.into_iter().chain(inherited).collect();
        let mut content = Vec::new();
        for id in document.get_page_contents(page) {
            let stream = document.get_object(id).and_then(Object::as_stream).map_err(failure)?;
            content.extend(self.unpack(stream)?);
            content.push(b'\n');
            limits::PDF_STREAM.check(content.len())?;
        }
        self.draw(&content, &resources, State::default(), 0)?;
        if self.last_end.take().is_some() {
            self.text.push('\n');
        }
        Ok(())
    }

    fn unpack(&mut self, stream: &Stream) -> Result<Vec<u8>> {
        /// Each drawing counts as at least this much, so that repeating an empty form reaches the
        /// limit too.
        const MIN_BYTES: usize = 256;
        self.source.check_cancelled()?;
        let most = limits::PDF_STREAM.most as usize;
        let content = stream.get_plain_content_with_limit(most).map_err(failure)?;
        self.unpacked += content.len().max(MIN_BYTES);
        limits::UNPACKED.check(self.unpacked)?;
        Ok(content)
    }

    fn draw(
        &mut self,
        content: &[u8],
        resources: &[&'a Dictionary],
        mut state: State<'a>,
        depth: usize,
    ) -> Result<()> {
        let mut saved = Vec::new();
        for operation in Content::decode_iter(content) {
            let Operation { operator, operands } = operation.map_err(failure)?;
            let numbers: Vec<_> = operands.iter().filter_map(|n| n.as_float().ok()).collect();
            match (operator.as_str(), &numbers[..]) {
                ("q", _) if saved.len() < MAX_SAVED_STATES => saved.push(state.clone()),
                ("Q", _) => state = saved.pop().unwrap_or(state),
                ("cm", &[a, b, c, d, e, f]) => {
                    state.to_page = Matrix([a, b, c, d, e, f]).then(state.to_page);
                }
                ("BT", _) => state.start_line(Matrix::default()),
                ("Tm", &[a, b, c, d, e, f]) => state.start_line(Matrix([a, b, c, d, e, f])),
                ("Td", &[x, y]) => state.start_line(state.line.moved(x, y)),
                ("TD", &[x, y]) => {
                    state.leading = -y;
                    state.start_line(state.line.moved(x, y));
                }
                ("TL", &[leading]) => state.leading = leading,
                ("Tc", &[spacing]) => state.spacing = spacing,
                ("Tf", &[size]) => {
                    let font = self.resource(resources, b"Font", &operands);
                    let font = font.and_then(|font| font.as_dict().ok());
                    state.font = font.map(|font| self.font(font)).transpose()?;
                    state.size = size;
                }
                ("T*" | "'" | "\"", _) => {
                    state.start_line(state.line.moved(0.0, -state.leading));
                    self.show(operands.last(), &mut state)?;
                }
                ("Tj" | "TJ", _) => self.show(operands.last(), &mut state)?,
                ("Do", _) if depth < MAX_NESTED_FORMS => {
                    let form = self.resource(resources, b"XObject", &operands);
                    let form = form.and_then(|form| form.as_stream().ok());
                    if let Some(form) = form.filter(|form| has_subtype(form, b"Form")) {
                        let own = self.document.get_dict_in_dict(&form.dict, b"Resources").ok();
                        let inner: Vec<_> = own.iter().chain(resources).copied().collect();
                        let content = self.unpack(form)?;
                        self.draw(&content, &inner, state.clone(), depth + 1)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The resource of `kind` that the first operand names.
    fn resource(
        &self,
        resources: &[&'a Dictionary],
        kind: &[u8],
        operands: &[Object],
    ) -> Option<&'a Object> {
        let (document, name) = (self.document, operands.first()?.as_name().ok()?);
        resources.iter().find_map(|resources| {
            document.get_dict_in_dict(resources, kind).ok()?.get_deref(name, document).ok()
        })
    }

    fn font(&mut self, dictionary: &'a Dictionary) -> Result<Rc<Font<'a>>> {
        const MAX_CACHED_FONTS: usize = 256;
        let key = std::ptr::from_ref(dictionary);
        if let Some(font) = self.fonts.get(&key) {
            return Ok(Rc::clone(font));
        }
        // The font's own reading of its character map counts towards no total.
        let map = dictionary.get_deref(b"ToUnicode", self.document).and_then(Object::as_stream);
        if let Ok(map) = map {
            self.unpack(map)?;
        }
        if self.fonts.len() == MAX_CACHED_FONTS {
            self.fonts.clear();
        }
        let font = Rc::new(Font::new(dictionary, self.document)?);
        self.fonts.insert(key, Rc::clone(&font));
        Ok(font)
    }

    fn show(&mut self, shown: Option<&Object>, state: &mut State<'a>) -> Result<()> {
        let (Some(shown), Some(font)) = (shown, state.font.clone()) else { return Ok(()) };
        for piece in shown.as_array().map_or(std::slice::from_ref(shown), Vec::as_slice) {
            let Object::String(codes, _) = piece else {
                let back = piece.as_float().unwrap_or(0.0) / 1000.0 * state.size;
                state.pen = state.pen.moved(-back, 0.0);
                continue;
            };
            let text = font.decode(codes);
            self.separate(state, &text);
            self.text.push_str(&text);
            limits::DOCUMENT_TEXT.check(self.text.len())?;
            state.pen = state.pen.moved(font.advance(codes, state.size, state.spacing), 0.0);
            let [.., x, y] = state.pen.then(state.to_page).0;
            self.last_end = Some((x, y));
        }
        Ok(())
    }

    /// Writes a space or a line break, depending on how far the pen has moved since the last text.
    fn separate(&mut self, state: &State<'_>, next: &str) {
        let Some((last_x, last_y)) = self.last_end else { return };
        let [a, b, _, _, x, y] = state.pen.then(state.to_page).0;
        let (dx, dy, unit) = (x - last_x, y - last_y, (a * a + b * b) * state.size.abs());
        let (along, across) = ((dx * a + dy * b) / unit, (dy * a - dx * b) / unit);
        if across.abs() > LINE_GAP {
            self.text.push('\n');
        } else if !(-1.0..=WORD_GAP).contains(&along)
            && !self.text.ends_with(' ')
            && !next.starts_with(' ')
        {
            self.text.push(' ');
        }
    }
}
