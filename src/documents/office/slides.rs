//! A PowerPoint presentation: each slide's shapes, then its notes and comments.

use std::collections::HashMap;

use super::markdown::{self, Inline, LeftOut, Look, MERGED_LEFT, MERGED_UP};
use super::numbering::{LEVELS, spelled};
use super::package::{Package, Relationships};
use super::xml::Element;
use super::{drawing, math, symbols};
use crate::documents::file::File;
use crate::documents::script::Script;
use crate::documents::{Extracted, damaged};
use crate::model::{Result, limits};

const WHAT: &str = "PPTX file";

pub(in crate::documents) fn slides_text(file: File<'_>) -> Result<Extracted> {
    let mut package = Package::open(file, WHAT)?;
    let main = package.main_part().unwrap_or_default();
    let (links, presentation) = (package.relationships(&main)?, package.part(&main)?);
    let mut authors = HashMap::new();
    for kind in ["commentAuthors", "authors"] {
        let listed = package.linked(&links, kind)?;
        authors.extend(listed.elements().filter_map(|author| {
            Some((author.attribute("id")?.to_owned(), author.attribute("name")?.to_owned()))
        }));
    }
    let (out, left_out) = Default::default();
    let mut slides = Slides { package, links: Relationships::default(), authors, out, left_out };
    let listed = presentation.iter().filter_map(|presentation| presentation.child("sldIdLst"));
    slides.out.pages = Some(0);
    for (number, slide) in (1..).zip(listed.flat_map(Element::elements)) {
        slides.out.mark("Slide", number)?;
        slides.out.pages = Some(number);
        slides.slide(links.target(slide.prefixed("id")).unwrap_or_default())?;
    }
    slides.left_out.write(&mut slides.out)?;
    Ok(slides.out.finish())
}

struct Slides<'a> {
    package: Package<'a>,
    /// Those of the slide that is being read.
    links: Relationships,
    /// The names of the comments' authors, by id.
    authors: HashMap<String, String>,
    out: Extracted,
    left_out: LeftOut,
}

impl Slides<'_> {
    fn slide(&mut self, name: &str) -> Result<()> {
        let slide = self.package.part(name)?.ok_or_else(|| damaged(WHAT, "a slide is missing"))?;
        self.links = self.package.relationships(name)?;
        if matches!(slide.attribute("show"), Some("0" | "false")) {
            self.out.push("[This slide is hidden.]")?;
        }
        self.shapes(&slide)?;
        let notes = self.package.linked(&self.links, "notesSlide")?;
        let comments = self.package.linked(&self.links, "comments")?;
        self.links = Relationships::default();
        for shape in notes.descendants().filter(|element| element.name == "sp") {
            let text = self.paragraphs(shape)?;
            if !text.is_empty() && matches!(placeholder(shape), None | Some("body")) {
                self.out.push_block(&format!("[Notes] {text}"))?;
            }
        }
        for comment in comments.descendants().filter(|e| e.name == "cm" || e.name == "reply") {
            let text = comment.child("text").map(Element::text);
            let text = text.or(comment.child("txBody").map(drawing::words)).unwrap_or_default();
            let author = comment.attribute("authorId").and_then(|id| self.authors.get(id));
            let author = author.map(|name| format!(" by {name}")).unwrap_or_default();
            self.out.push_block(&format!("[Comment{author}: {text}]"))?;
        }
        Ok(())
    }

    fn shapes(&mut self, group: &Element) -> Result<()> {
        let is_title = |shape: &Element| matches!(placeholder(shape), Some("title" | "ctrTitle"));
        let mut shapes: Vec<_> = group.elements().collect();
        shapes.sort_by_key(|shape| !is_title(shape));
        for shape in shapes {
            let text = match (shape.name.as_str(), shape.find("tbl")) {
                ("sp", _) if placeholder(shape) == Some("sldNum") => continue,
                ("sp", _) => match self.paragraphs(shape)? {
                    text if is_title(shape) && !text.is_empty() => {
                        format!("# {}", text.replace('\n', " "))
                    }
                    text => text,
                },
                ("graphicFrame", Some(table)) => self.table(table)?,
                ("graphicFrame" | "pic", _) => {
                    drawing::describe(shape, &mut self.package, &self.links, &mut self.left_out)?
                }
                _ => {
                    self.shapes(shape)?;
                    continue;
                }
            };
            self.out.push_block(text.trim_end())?;
        }
        Ok(())
    }

    fn table(&self, table: &Element) -> Result<String> {
        let cell = |cell: &Element| {
            let is = |name| matches!(cell.attribute(name), Some("1" | "true"));
            match (is("hMerge"), is("vMerge")) {
                (true, _) => Ok(MERGED_LEFT.to_owned()),
                (_, true) => Ok(MERGED_UP.to_owned()),
                _ => self.paragraphs(cell),
            }
        };
        let rows = table.all("tr").map(|row| row.all("tc").map(cell).collect());
        markdown::table(rows.collect::<Result<_>>()?)
    }

    /// The text of a shape or a cell, with a line for each paragraph.
    fn paragraphs(&self, shape: &Element) -> Result<String> {
        // The body of a layout has bullets unless it says otherwise.
        let has_bullets = placeholder(shape) == Some("obj");
        let (mut lines, mut counts) = (String::new(), [0_u32; LEVELS]);
        for paragraph in shape.all("txBody").flat_map(|body| body.all("p")) {
            let mut text = Inline::default();
            self.add_runs(paragraph, &mut text)?;
            let (text, own) = (text.finish(), paragraph.child("pPr"));
            if text.trim().is_empty() {
                continue;
            }
            let stated = |name| own.and_then(|own| own.child(name));
            let level = own.and_then(|own| own.number("lvl")).unwrap_or(0) as usize;
            let level = level.min(LEVELS - 1);
            counts[level] = if stated("buAutoNum").is_some() { counts[level] + 1 } else { 0 };
            counts[level + 1..].fill(0);
            let label = match stated("buAutoNum") {
                Some(numbering) => label(numbering, counts[level]),
                None if stated("buChar").is_some() => "- ".to_owned(),
                None if has_bullets && stated("buNone").is_none() => "- ".to_owned(),
                None => String::new(),
            };
            lines += &format!("{}{label}{text}\n", "   ".repeat(level));
            limits::DOCUMENT_TEXT.check(lines.len())?;
        }
        Ok(lines.trim_end().to_owned())
    }

    fn add_runs(&self, parent: &Element, text: &mut Inline) -> Result<()> {
        for child in parent.elements() {
            match child.name.as_str() {
                "br" => text.plain("\n")?,
                "oMath" => text.plain(&math::equation(child))?,
                "r" | "fld" => self.add_run(child, text)?,
                _ => self.add_runs(child, text)?,
            }
        }
        Ok(())
    }

    fn add_run(&self, run: &Element, text: &mut Inline) -> Result<()> {
        let plain = Element::default();
        let own = run.child("rPr").unwrap_or(&plain);
        let script = match own.attribute("baseline").map(|shift| shift.trim_end_matches('%')) {
            None | Some("0") => Script::Baseline,
            Some(shift) if shift.starts_with('-') => Script::Lowered,
            Some(_) => Script::Raised,
        };
        let is_struck = own.attribute("strike").is_some_and(|strike| strike != "noStrike");
        let font = |name| own.child(name).and_then(|font| font.attribute("typeface"));
        let seen = |c: char| {
            let font =
                font("sym").filter(|_| ('\u{f000}'..='\u{f0ff}').contains(&c)).or(font("latin"));
            symbols::character(font.unwrap_or_default(), c)
        };
        let typed = run.child("t").map(Element::text).unwrap_or_default();
        let address = own.child("hlinkClick").and_then(|to| self.links.target(to.prefixed("id")));
        text.push(
            &markdown::link(typed.chars().map(seen).collect(), address),
            Look { script, is_struck },
        )
    }
}

/// The role that a shape has in its slide's layout.
fn placeholder(shape: &Element) -> Option<&str> {
    Some(shape.child("nvSpPr")?.find("ph")?.attribute("type").unwrap_or("obj"))
}

/// The label of the `nth` item in a scheme such as `alphaLcParenR`.
fn label(numbering: &Element, nth: u32) -> String {
    let scheme = numbering.attribute("type").unwrap_or_default();
    let format = match scheme.get(..7) {
        Some("alphaLc") => "lowerLetter",
        Some("alphaUc") => "upperLetter",
        Some("romanLc") => "lowerRoman",
        Some("romanUc") => "upperRoman",
        _ => "decimal",
    };
    let number = spelled(numbering.number("startAt").unwrap_or(1).saturating_add(nth - 1), format);
    match scheme {
        _ if scheme.ends_with("ParenBoth") => format!("({number}) "),
        _ if scheme.ends_with("ParenR") => format!("{number}) "),
        _ => format!("{number}. "),
    }
}
