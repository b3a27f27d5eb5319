//! Reads XML as small trees, so that only one paragraph, table or row is in memory at a time.

use std::io::{BufReader, Read};

use quick_xml::XmlVersion;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};

use crate::documents::damaged;
use crate::model::{Result, limits};

/// Elements of looks alone. They are most of a document, and no reader here asks for them.
const UNUSED: [&str; 14] = [
    "Fallback",
    "sz",
    "szCs",
    "lang",
    "color",
    "shd",
    "spacing",
    "ind",
    "jc",
    "tcW",
    "tcBorders",
    "tcMar",
    "noProof",
    "proofErr",
];

/// An element, or with no name a piece of text. Names go without their prefixes.
#[derive(Default)]
pub(in crate::documents) struct Element {
    pub name: String,
    attributes: Vec<(String, String)>,
    pub children: Vec<Element>,
    text: String,
}

impl Element {
    fn start(tag: &BytesStart<'_>) -> quick_xml::Result<Self> {
        let mut element = Self { name: tag.local_name().into_inner().into(), ..Self::default() };
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
            element.attributes.push((attribute.key.into_inner().into(), value.into()));
        }
        Ok(element)
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|(key, _)| key.rsplit(':').next() == Some(name));
        found.map(|(_, value)| value.as_str())
    }

    /// An attribute with a prefix, such as `r:id`, which may stand beside a plain `id`.
    pub fn prefixed(&self, name: &str) -> Option<&str> {
        let is_it = |key: &str| key.split_once(':').is_some_and(|(_, local)| local == name);
        self.attributes.iter().find(|(key, _)| is_it(key)).map(|(_, value)| value.as_str())
    }

    pub fn number(&self, attribute: &str) -> Option<u32> {
        self.attribute(attribute)?.parse().ok()
    }

    pub fn elements(&self) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(|child| !child.name.is_empty())
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name == name)
    }

    /// The `val` of a child, which is how Office states most properties.
    pub fn value_of(&self, child: &str) -> Option<&str> {
        self.child(child)?.attribute("val")
    }

    /// Whether a property is switched on, if it is stated.
    pub fn flag(&self, child: &str) -> Option<bool> {
        Some(!matches!(self.child(child)?.attribute("val"), Some("0" | "false" | "off")))
    }

    /// Itself and all that it holds, in document order.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.children.iter().rev());
            Some(next)
        })
    }

    pub fn find(&self, name: &str) -> Option<&Self> {
        self.descendants().find(|element| element.name == name)
    }

    pub fn text(&self) -> String {
        self.descendants().map(|element| element.text.as_str()).collect()
    }

    /// The bytes of the text and attribute values that it holds.
    pub fn weight(&self) -> usize {
        let values = |element: &Self| element.attributes.iter().map(|a| a.1.len()).sum::<usize>();
        self.descendants().map(|element| element.text.len() + values(element)).sum()
    }
}

/// Hands `visit` each outermost element that `is_wanted` picks by its parents and its name. The
/// parents come without children.
pub(super) fn each(
    part: impl Read,
    what: &str,
    is_wanted: impl Fn(&[Element], &str) -> bool,
    mut visit: impl FnMut(&[Element], Element) -> Result<()>,
) -> Result<()> {
    let broken = |cause: quick_xml::Error| damaged(what, cause);
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(part.take(0)));
    xml.config_mut().expand_empty_elements = true;
    let (mut open, mut buffer) = (Vec::<Element>::new(), Vec::new());
    // The depth of the tree that is being built, where it began in the part, and its nodes.
    let (mut building, mut began, mut nodes) = (None, 0, 0_usize);
    loop {
        buffer.clear();
        xml.get_mut().get_mut().set_limit(limits::DOCUMENT_TEXT.most);
        let event = xml.read_event_into(&mut buffer);
        if xml.get_ref().get_ref().limit() == 0 {
            return Err(limits::DOCUMENT_TEXT.exceeded());
        }
        limits::UNPACKED.check(xml.buffer_position())?;
        let text = match event.map_err(broken)? {
            Event::Start(tag) => {
                let element = Element::start(&tag).map_err(broken)?;
                if building.is_none() && is_wanted(&open, &element.name) {
                    (building, began, nodes) = (Some(open.len()), xml.buffer_position(), 0);
                }
                open.push(element);
                limits::DOCUMENT_NESTING.check(open.len())?;
                continue;
            }
            Event::End(_) => {
                let Some(mut element) = open.pop() else { continue };
                if building.take_if(|depth| *depth == open.len()).is_some() {
                    visit(&open, element)?;
                } else if let Some(parent) = open.last_mut().filter(|_| building.is_some())
                    && !UNUSED.contains(&element.name.as_str())
                {
                    element.attributes.shrink_to_fit();
                    element.children.shrink_to_fit();
                    parent.children.push(element);
                    nodes += 1;
                    limits::DOCUMENT_NODES.check(nodes)?;
                    limits::DOCUMENT_PART.check(xml.buffer_position() - began)?;
                }
                continue;
            }
            Event::Text(piece) => piece.xml10_content().into_owned(),
            Event::CData(piece) => piece.xml10_content().into_owned(),
            Event::GeneralRef(name) => match name.resolve_char_ref().map_err(broken)? {
                Some(c) => c.to_string(),
                None => resolve_predefined_entity(&name).unwrap_or("\u{fffd}").to_owned(),
            },
            Event::Eof if open.is_empty() => return Ok(()),
            Event::Eof => return Err(damaged(what, "its text is cut short")),
            _ => continue,
        };
        if let Some(parent) = open.last_mut().filter(|_| building.is_some()) {
            limits::DOCUMENT_PART.check(xml.buffer_position() - began)?;
            match parent.children.last_mut().filter(|last| last.name.is_empty()) {
                Some(last) => last.text.push_str(&text),
                None => parent.children.push(Element { text, ..Element::default() }),
            }
        }
    }
}

/// The name of the outermost element.
pub(super) fn root_name(part: impl Read) -> Option<String> {
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(part.take(64 << 10)));
    loop {
        match xml.read_event_into(&mut Vec::new()).ok()? {
            Event::Start(tag) => return Some(tag.local_name().into_inner().into()),
            Event::Eof => return None,
            _ => {}
        }
    }
}
