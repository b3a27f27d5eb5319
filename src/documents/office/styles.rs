//! A Word file's styles, each of which may be based on another.

use std::collections::HashMap;

use super::xml::Element;

const MAX_DEPTH: usize = 16;

pub(super) struct Styles(HashMap<String, Element>);

impl Styles {
    pub fn new(part: Element) -> Self {
        let by_id = |style: Element| Some((style.attribute("styleId")?.to_owned(), style));
        Self(part.children.into_iter().filter_map(by_id).collect())
    }

    /// The style with this id, and those that it is based on.
    fn chain(&self, id: Option<&str>) -> impl Iterator<Item = &Element> + use<'_> {
        let first = id.and_then(|id| self.0.get(id));
        std::iter::successors(first, |style| self.0.get(style.value_of("basedOn")?)).take(MAX_DEPTH)
    }

    /// The properties that hold for a paragraph (`pPr`) or a run (`rPr`), the strongest first.
    pub fn properties<'a>(&'a self, element: &'a Element, name: &str) -> Vec<&'a Element> {
        let own = element.child(name);
        let id = own.and_then(|own| own.value_of("pStyle").or(own.value_of("rStyle")));
        own.into_iter().chain(self.chain(id).filter_map(|style| style.child(name))).collect()
    }

    /// A heading's level, from 1.
    pub fn heading_level(&self, paragraph: &Element) -> Option<usize> {
        let id = paragraph.child("pPr").and_then(|own| own.value_of("pStyle"));
        let by_name = |name: &str| match name.to_ascii_lowercase().as_str() {
            "title" => Some(1),
            name => name.strip_prefix("heading")?.trim().parse().ok(),
        };
        let properties = self.properties(paragraph, "pPr");
        let level = match properties.iter().find_map(|stated| stated.value_of("outlineLvl")) {
            Some(level) => level.parse::<usize>().ok()?.saturating_add(1),
            None => {
                let names = self.chain(id).filter_map(|style| style.value_of("name"));
                names.chain(id).find_map(by_name)?
            }
        };
        (1..=9).contains(&level).then_some(level.min(6))
    }
}
