//! A Word document, with its tracked changes accepted: the body, and then its headers, footers,
//! notes and comments.

use std::collections::{HashMap, HashSet};

use super::markdown::{self, Inline, LeftOut, Look, MERGED_LEFT, MERGED_UP};
use super::numbering::Numbering;
use super::package::{Package, Relationships};
use super::styles::Styles;
use super::xml::Element;
use super::{drawing, math, symbols};
use crate::documents::Extracted;
use crate::documents::file::File;
use crate::documents::script::Script;
use crate::model::{Result, limits};

const DELETIONS: &str = "tracked deletions";
/// Word allows 63 columns.
const MAX_SPAN: usize = 64;
/// Each kind of note, with the letter before its number.
const NOTES: [(&str, &str); 3] = [("footnote", ""), ("endnote", "e"), ("comment", "c")];

pub(in crate::documents) fn word_text(file: File<'_>) -> Result<Extracted> {
    let mut package = Package::open(file, "DOCX file")?;
    let main = package.main_part().unwrap_or_default();
    let links = package.relationships(&main)?;
    let styles = Styles::new(package.linked(&links, "styles")?);
    let mut word = Word {
        numbering: Numbering::new(package.linked(&links, "numbering")?),
        links: package.relationships(&main)?,
        package: package.clone(),
        styles: &styles,
        note_numbers: Default::default(),
        left_out: LeftOut::default(),
        written: 0,
    };
    let mut out = Extracted::default();
    let is_block = |_: &[Element], name: &str| ["p", "tbl", "altChunk"].contains(&name);
    package.each(&main, is_block, |_, block| out.push_block(&word.block(&block)?))?;

    let mut seen = HashSet::new();
    for (kind, label) in [("header", "Header"), ("footer", "Footer")] {
        for name in links.of_kind(kind) {
            let part = word.enter(name)?;
            let text = word.blocks(&part)?;
            if !text.is_empty() && seen.insert((kind, text.clone())) {
                out.push_block(&format!("[{label}] {text}"))?;
            }
        }
    }
    for (index, (kind, _)) in NOTES.into_iter().enumerate() {
        let Some(name) = links.of_kind(&format!("{kind}s")).next().map(str::to_owned) else {
            continue;
        };
        let part = word.enter(&name)?;
        // The others are the lines that set notes apart from the text.
        for note in part.all(kind).filter(|n| matches!(n.attribute("type"), None | Some("normal")))
        {
            let (mark, text) = (word.note_mark(index, note), word.blocks(note)?);
            let author = note.attribute("author").filter(|name| !name.is_empty());
            let author = author.map(|name| format!("Comment by {name}: "));
            out.push_block(&format!("{mark}: {}{text}", author.unwrap_or_default()))?;
        }
    }
    word.left_out.write(&mut out)?;
    Ok(out.finish())
}

struct Word<'a, 's> {
    package: Package<'a>,
    /// Those of the part that is being read.
    links: Relationships,
    styles: &'s Styles,
    numbering: Numbering,
    /// For each kind of note, the numbers by id, in order of appearance.
    note_numbers: [HashMap<String, usize>; NOTES.len()],
    left_out: LeftOut,
    /// The bytes of all paragraphs. Links and labels can make them far longer than their XML.
    written: usize,
}

impl Word<'_, '_> {
    fn enter(&mut self, part: &str) -> Result<Element> {
        self.links = self.package.relationships(part)?;
        Ok(self.package.part(part)?.unwrap_or_default())
    }

    fn note_mark(&mut self, kind: usize, note: &Element) -> String {
        let (numbers, id) = (&mut self.note_numbers[kind], note.attribute("id"));
        let next = numbers.len() + 1;
        let number = numbers.entry(id.unwrap_or_default().to_owned()).or_insert(next);
        format!("[^{}{number}]", NOTES[kind].1)
    }

    fn blocks(&mut self, parent: &Element) -> Result<String> {
        let mut blocks = Vec::new();
        for block in parent.elements() {
            blocks.extend(Some(self.block(block)?).filter(|text| !text.trim().is_empty()));
        }
        Ok(blocks.join("\n").trim().to_owned())
    }

    fn block(&mut self, block: &Element) -> Result<String> {
        match block.name.as_str() {
            "p" => self.paragraph(block),
            "tbl" => self.table(block),
            "altChunk" => {
                self.left_out.add("embedded documents");
                Ok("[Embedded document]".to_owned())
            }
            _ => self.blocks(block),
        }
    }

    fn paragraph(&mut self, paragraph: &Element) -> Result<String> {
        let mark = paragraph.child("pPr").and_then(|own| own.child("rPr"));
        let is_gone = mark.is_some_and(|m| m.child("del").or(m.child("moveFrom")).is_some());
        let properties = self.styles.properties(paragraph, "pPr");
        let item = if is_gone { None } else { self.numbering.next(&properties) };
        let text = self.inline(paragraph)?;
        self.written += text.len() + item.as_ref().map_or(0, |(_, label)| label.len());
        limits::DOCUMENT_TEXT.check(self.written)?;
        if text.trim().is_empty() {
            return Ok(String::new());
        }
        let (level, label) = item.map_or((0, String::new()), |(level, label)| (level, label + " "));
        Ok(match self.styles.heading_level(paragraph) {
            Some(heading) => format!("{} {label}{text}", "#".repeat(heading)),
            None => format!("{}{label}{text}", "   ".repeat(level)),
        })
    }

    fn inline(&mut self, parent: &Element) -> Result<String> {
        let mut text = Inline::default();
        self.add_children(parent, &mut text, Look::default(), "")?;
        Ok(text.finish())
    }

    fn add_children(
        &mut self,
        parent: &Element,
        text: &mut Inline,
        look: Look,
        font: &str,
    ) -> Result<()> {
        for child in parent.elements() {
            match child.name.as_str() {
                "pPr" | "rPr" | "sdtPr" | "moveFrom" => {}
                "del" => self.left_out.add(DELETIONS),
                "r" => self.add_run(child, text)?,
                "t" => {
                    let typed = child.text();
                    let seen: String = typed.chars().map(|c| symbols::character(font, c)).collect();
                    text.push(&seen, look)?;
                }
                "sym" => text.push(&self.symbol(child).to_string(), look)?,
                "noBreakHyphen" => text.push("\u{2011}", look)?,
                _ => match self.special(child)? {
                    Some(special) => text.plain(&special)?,
                    None => self.add_children(child, text, look, font)?,
                },
            }
        }
        Ok(())
    }

    /// What stands for an element that is not plain text. `None` if only its children count.
    fn special(&mut self, element: &Element) -> Result<Option<String>> {
        Ok(Some(match element.name.as_str() {
            "tab" | "ptab" => "\t".to_owned(),
            "br" | "cr" => "\n".to_owned(),
            "oMath" => math::equation(element),
            "footnoteReference" => self.note_mark(0, element),
            "endnoteReference" => self.note_mark(1, element),
            "commentReference" => self.note_mark(2, element),
            "hyperlink" => {
                markdown::link(self.inline(element)?, self.links.target(element.prefixed("id")))
            }
            "checkBox" => {
                let is_checked = element.flag("checked").or(element.flag("default"));
                if is_checked == Some(true) { "☒" } else { "☐" }.to_owned()
            }
            "ddList" => {
                let chosen = element.value_of("result").and_then(|n| n.parse().ok()).unwrap_or(0);
                let entry = element.all("listEntry").nth(chosen);
                entry.and_then(|entry| entry.attribute("val")).unwrap_or_default().to_owned()
            }
            "ruby" => {
                let mut part = |name| element.child(name).map(|part| self.inline(part)).transpose();
                let (base, reading) = (part("rubyBase")?, part("rt")?);
                format!("{}({})", base.unwrap_or_default(), reading.unwrap_or_default())
            }
            "drawing" | "pict" | "object" => self.drawing(element)?,
            _ => return Ok(None),
        }))
    }

    fn add_run(&mut self, run: &Element, text: &mut Inline) -> Result<()> {
        let properties = self.styles.properties(run, "rPr");
        let is_on = |name| properties.iter().find_map(|stated| stated.flag(name)) == Some(true);
        if is_on("vanish") && run.child("t").is_some() {
            self.left_out.add("pieces of hidden text");
            return Ok(());
        }
        let script = match properties.iter().find_map(|stated| stated.value_of("vertAlign")) {
            Some("superscript") => Script::Raised,
            Some("subscript") => Script::Lowered,
            _ => Script::Baseline,
        };
        let font = properties.iter().find_map(|stated| stated.child("rFonts")?.attribute("ascii"));
        let look = Look { script, is_struck: is_on("strike") || is_on("dstrike") };
        self.add_children(run, text, look, font.unwrap_or_default())
    }

    fn symbol(&mut self, symbol: &Element) -> char {
        let code = symbol.attribute("char").and_then(|code| u32::from_str_radix(code, 16).ok());
        let code = code.and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER);
        let seen = symbols::character(symbol.attribute("font").unwrap_or_default(), code);
        if seen == char::REPLACEMENT_CHARACTER {
            self.left_out.add("unknown symbols");
        }
        seen
    }

    fn drawing(&mut self, drawing: &Element) -> Result<String> {
        let (mut boxes, mut pending) = (Vec::new(), vec![drawing]);
        while let Some(element) = pending.pop() {
            if element.name == "txbxContent" {
                boxes.push(element);
            } else {
                pending.extend(element.children.iter().rev());
            }
        }
        let mut text =
            drawing::describe(drawing, &mut self.package, &self.links, &mut self.left_out)?;
        for content in boxes {
            text += &format!("[Text box: {}]", self.blocks(content)?);
        }
        Ok(text)
    }

    fn table(&mut self, table: &Element) -> Result<String> {
        let (mut rows, mut cell_count) = (Vec::new(), 0);
        for row in within(table, "tr") {
            let properties = row.child("trPr");
            if properties.is_some_and(|stated| stated.child("del").is_some()) {
                self.left_out.add(DELETIONS);
                continue;
            }
            let count = |properties: Option<&Element>, name| {
                let count = properties.and_then(|stated| stated.value_of(name)?.parse().ok());
                count.unwrap_or(0_usize).min(MAX_SPAN)
            };
            let mut cells = vec![String::new(); count(properties, "gridBefore")];
            for cell in within(row, "tc") {
                let properties = cell.child("tcPr");
                let continues = |name| {
                    let merge = properties.and_then(|stated| stated.child(name));
                    merge.is_some_and(|merge| merge.attribute("val") != Some("restart"))
                };
                cells.push(match self.blocks(cell)? {
                    text if text.is_empty() && continues("vMerge") => MERGED_UP.to_owned(),
                    text if text.is_empty() && continues("hMerge") => MERGED_LEFT.to_owned(),
                    text => text,
                });
                cells.extend((1..count(properties, "gridSpan")).map(|_| MERGED_LEFT.to_owned()));
                limits::CELLS.check(cell_count + cells.len())?;
            }
            cell_count += cells.len();
            rows.push(cells);
        }
        markdown::table(rows)
    }
}

/// A table's rows or a row's cells, which content controls may wrap.
fn within<'a>(parent: &'a Element, name: &str) -> Vec<&'a Element> {
    let found = parent.elements().flat_map(|child| match child.name.as_str() {
        "sdt" | "sdtContent" | "customXml" => within(child, name),
        other => Vec::from_iter((other == name).then_some(child)),
    });
    found.collect()
}
