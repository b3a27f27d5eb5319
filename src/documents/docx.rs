//! The plain text of a Word document's body, with its tracked changes accepted.

use std::io::{BufReader, Read};

use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::Event;

use super::damaged;
use crate::model::{Result, limits};

/// Elements whose content is a second copy, a deletion or a setting.
const NOT_SHOWN: [&str; 4] = ["Fallback", "del", "moveFrom", "pPr"];

pub(super) fn text(body: impl Read) -> Result<String> {
    let broken = |cause: quick_xml::Error| damaged("DOCX file", cause);
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(body.take(0)));
    xml.config_mut().expand_empty_elements = true;
    let (mut text, mut buffer) = (String::new(), Vec::new());
    let (mut depth, mut hidden_depth, mut in_text) = (0_usize, 0_usize, false);
    loop {
        buffer.clear();
        xml.get_mut().get_mut().set_limit(limits::DOCUMENT_TEXT.most);
        let event = xml.read_event_into(&mut buffer);
        if xml.get_ref().get_ref().limit() == 0 {
            return Err(limits::DOCUMENT_TEXT.exceeded());
        }
        limits::UNPACKED.check(xml.buffer_position())?;
        match event.map_err(broken)? {
            Event::Start(element) => {
                depth += 1;
                limits::DOCUMENT_NESTING.check(depth)?;
                match element.local_name().into_inner() {
                    name if hidden_depth > 0 || NOT_SHOWN.contains(&name) => hidden_depth += 1,
                    "t" => in_text = true,
                    "tab" => text.push('\t'),
                    "br" | "cr" => text.push('\n'),
                    "noBreakHyphen" => text.push('\u{2011}'),
                    _ => {}
                }
            }
            Event::End(element) => {
                depth = depth.saturating_sub(1);
                match element.local_name().into_inner() {
                    _ if hidden_depth > 0 => hidden_depth -= 1,
                    "t" => in_text = false,
                    "p" => text.push_str("\n\n"),
                    _ => {}
                }
            }
            Event::Text(piece) if in_text => text.push_str(&piece.xml10_content()),
            Event::CData(piece) if in_text => text.push_str(&piece.xml10_content()),
            Event::GeneralRef(name) if in_text => match name.resolve_char_ref().map_err(broken)? {
                Some(c) => text.push(c),
                None => text.push_str(resolve_predefined_entity(&name).unwrap_or("\u{fffd}")),
            },
            Event::Eof if depth > 0 => return Err(damaged("DOCX file", "its text is cut short")),
            Event::Eof => return Ok(text),
            _ => {}
        }
        limits::DOCUMENT_TEXT.check(text.len())?;
    }
}
