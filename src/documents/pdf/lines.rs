//! Joins the glyphs of a page into lines: a PDF has only positions, and no spaces or line breaks.

use hayro_interpret::kurbo::{Point, Rect, Vec2};
use unicode_normalization::UnicodeNormalization;

use crate::documents::script::Script;

/// Stands where a line ended in the middle of a word.
pub(super) const BREAK_HYPHEN: char = '\u{ad}';
/// Distances, as shares of the font's size.
const WORD_GAP: f64 = 0.12;
const LINE_GAP: f64 = 0.6;
const SCRIPT_SHIFT: f64 = 0.1;
/// Accents that TeX draws as glyphs of their own, and the marks that they stand for.
const ACCENTS: &str = "`´ˆ˜¯˘˙¨˚˝ˇ¸˛";
const MARKS: &str = "\u{300}\u{301}\u{302}\u{303}\u{304}\u{306}\u{307}\u{308}\u{30a}\u{30b}\
                     \u{30c}\u{327}\u{328}";

/// Where a glyph stands.
#[derive(Clone, Copy)]
pub(super) struct Placed {
    start: Point,
    end: Point,
    /// The direction of writing, of length 1.
    along: Vec2,
    size: f64,
    is_size_known: bool,
}

impl Placed {
    /// `em` is the font's size in the direction of writing, and `width` the advance in ems.
    pub fn new(start: Point, em: Vec2, width: f64, is_bitmap: bool) -> Self {
        let advance = em * width;
        // A Type 3 font has units of its own, and a letter is about half as wide as its size.
        let size = if is_bitmap { advance.hypot() * 2.0 } else { em.hypot() };
        let (along, size) = (em.normalize(), size.max(0.01));
        Self { start, end: start + advance, along, size, is_size_known: !is_bitmap }
    }
}

struct Line {
    text: String,
    first: Placed,
    last: Placed,
    /// The last glyph that was neither raised nor lowered.
    base: Placed,
    has_word: bool,
    /// The form values that follow it.
    values: String,
}

#[derive(Default)]
pub(super) struct Lines {
    lines: Vec<Line>,
    bytes: usize,
}

impl Lines {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// About how much memory they hold.
    pub fn weight(&self) -> usize {
        self.bytes + self.lines.len() * size_of::<Line>()
    }

    pub fn push(&mut self, text: &str, glyph: Placed) {
        self.bytes += text.len();
        if !self.lines.last_mut().is_some_and(|line| line.extend(text, glyph))
            && !text.trim().is_empty()
        {
            let (first, last, base) = (glyph, glyph, glyph);
            let has_word = text.contains(char::is_alphanumeric);
            self.lines.push(Line {
                text: text.into(),
                first,
                last,
                base,
                has_word,
                values: String::new(),
            });
        }
    }

    /// Puts `value` after the text that ends nearest to the left of `field`, if there is any.
    pub fn put_beside(&mut self, field: Rect, value: &str) -> bool {
        let is_label = |line: &&mut Line| {
            (field.y0 - 2.0..field.y1).contains(&line.base.end.y)
                && line.last.end.x <= field.x0 + line.last.size
        };
        let labels = self.lines.iter_mut().filter(is_label);
        let nearest = labels.max_by(|a, b| a.last.end.x.total_cmp(&b.last.end.x));
        nearest
            .filter(|line| line.values.is_empty())
            .map(|line| line.values = value.into())
            .is_some()
    }

    pub fn into_text(self) -> String {
        let mut text = String::new();
        for line in self.lines {
            let line = line.into_text();
            let stem = text.strip_suffix(['-', '\u{2010}', BREAK_HYPHEN]);
            match stem.filter(|stem| stem.ends_with(char::is_alphabetic)) {
                Some(stem) if line.starts_with(char::is_lowercase) => {
                    text.truncate(stem.len());
                    text.push(BREAK_HYPHEN);
                }
                _ if text.is_empty() => {}
                _ => text.push('\n'),
            }
            text.push_str(&line);
        }
        text
    }
}

impl Line {
    /// False if `glyph` is not on this line.
    fn extend(&mut self, text: &str, glyph: Placed) -> bool {
        let (last, base) = (self.last, self.base);
        let size = last.size.max(glyph.size);
        let gap = (glyph.start - last.end).dot(last.along) / size;
        let rise_over = |other: Placed| other.along.cross(glyph.start - other.end);
        let rise = rise_over(base) / base.size.max(glyph.size);
        let is_near = rise.abs() < LINE_GAP || rise_over(last).abs() < LINE_GAP * size;
        if !is_near || last.along.dot(glyph.along) < 0.9 {
            return false;
        }
        let is_small = glyph.is_size_known && glyph.size < base.size * 0.9;
        let follows_closely = gap < 2.0 * WORD_GAP && !self.text.ends_with(' ');
        let script = match rise {
            _ if !is_small || !follows_closely => Script::Baseline,
            SCRIPT_SHIFT.. => Script::Raised,
            // A tall bracket hangs from its baseline, so its power would pass for an index.
            _ if rise < -SCRIPT_SHIFT && self.has_word => Script::Lowered,
            _ => Script::Baseline,
        };
        self.last = glyph;
        self.has_word |= text.contains(char::is_alphanumeric);
        if script == Script::Baseline {
            self.base = glyph;
        }
        if (-1.5..-0.15).contains(&gap) && self.join_accent(text, last) {
            return true;
        }
        let is_apart = !(-1.5..=WORD_GAP).contains(&gap);
        if (is_apart || text.starts_with(char::is_whitespace)) && !self.text.ends_with(' ') {
            self.text.push(' ');
        }
        self.text.extend(text.trim_start().chars().map(|c| script.character(c).unwrap_or(c)));
        true
    }

    /// Joins a letter and an accent that overlap, whichever was drawn first.
    fn join_accent(&mut self, text: &str, previous: Placed) -> bool {
        let mark = |c| MARKS.chars().nth(ACCENTS.chars().position(|accent| accent == c)?);
        let (Some(last), Ok(next)) = (self.text.chars().next_back(), text.parse::<char>()) else {
            return false;
        };
        let (letter, mark) = match (mark(last), mark(next)) {
            (Some(mark), None) if next.is_alphabetic() => (next, mark),
            (None, Some(mark)) if last.is_alphabetic() => {
                self.last = previous;
                (last, mark)
            }
            _ => return false,
        };
        self.text.pop();
        self.text.extend([if letter == 'ı' { 'i' } else { letter }, mark].into_iter().nfc());
        true
    }

    fn into_text(self) -> String {
        let mut characters: Vec<char> = self.text.trim().chars().collect();
        if (self.last.start - self.first.start).dot(self.first.along) > 0.0 {
            into_reading_order(&mut characters);
        }
        let mut text = String::new();
        for c in characters {
            match c {
                // Ligatures, Arabic letter shapes, and radicals that fonts give for Han characters.
                '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' | '\u{2f00}'..='\u{2fd5}' => {
                    text.extend(c.nfkc());
                }
                _ => text.push(if c.is_control() { ' ' } else { c }),
            }
        }
        if self.values.is_empty() { text } else { format!("{text} {}", self.values) }
    }
}

/// Hebrew and Arabic are drawn from the left, so their last letter comes first.
fn into_reading_order(line: &mut [char]) {
    let is_right_to_left = |c: &char| {
        matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
            && !c.is_numeric()
    };
    let ends = line.iter().position(is_right_to_left).zip(line.iter().rposition(is_right_to_left));
    let Some((first, last)) = ends else { return };
    let span = &mut line[first..=last];
    span.reverse();
    // Numbers and Latin words among them were in order already.
    for run in span.split_mut(is_right_to_left) {
        let is_word = |c: &char| c.is_alphanumeric();
        if let Some((first, last)) = run.iter().position(is_word).zip(run.iter().rposition(is_word))
        {
            run[first..=last].reverse();
        }
    }
}
