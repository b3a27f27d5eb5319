//! Word and PowerPoint files as Markdown.
//!
//! `package` opens the zip archive and follows its relationships, and `xml` reads a part one small
//! tree at a time. `word` and `slides` walk those trees. They share `markdown`, `math` for
//! equations, and `drawing` for charts, diagrams and pictures.

mod drawing;
mod markdown;
mod math;
mod numbering;
mod package;
mod slides;
mod styles;
mod symbols;
mod word;
mod xml;

pub(super) use package::Package;
pub(super) use slides::slides_text;
pub(super) use word::word_text;
pub(super) use xml::Element;
