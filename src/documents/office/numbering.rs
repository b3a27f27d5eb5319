//! Counts the items of lists, whose numbers a file does not store.

use std::collections::{HashMap, HashSet};

use super::xml::Element;

pub(super) const LEVELS: usize = 9;

/// A Word file's lists. A list refers to a definition, and lists with one definition count on from
/// each other.
#[derive(Default)]
pub(super) struct Numbering {
    lists: HashMap<String, Element>,
    definitions: HashMap<String, Element>,
    /// The definitions that others refer to by a style's name.
    by_style: HashMap<String, String>,
    counters: HashMap<String, [Option<u32>; LEVELS]>,
    /// The lists and levels that have had an item.
    begun: HashSet<(String, usize)>,
}

impl Numbering {
    pub fn new(part: Element) -> Self {
        let mut numbering = Self::default();
        for element in part.children {
            if let Some(id) = element.attribute("numId").map(str::to_owned) {
                numbering.lists.insert(id, element);
            } else if let Some(id) = element.attribute("abstractNumId").map(str::to_owned) {
                let style = element.value_of("styleLink");
                numbering.by_style.extend(style.map(|style| (style.to_owned(), id.clone())));
                numbering.definitions.insert(id, element);
            }
        }
        numbering
    }

    /// Counts a paragraph with these `properties`. Gives its level and label, if it is an item.
    pub fn next(&mut self, properties: &[&Element]) -> Option<(usize, String)> {
        let stated = |name| properties.iter().find_map(|p| p.child("numPr")?.value_of(name));
        let list_id = stated("numId")?;
        let list = self.lists.get(list_id)?;
        let mut id = list.value_of("abstractNumId")?;
        if let Some(style) = self.definitions.get(id)?.value_of("numStyleLink") {
            id = self.by_style.get(style)?;
        }
        let definition = self.definitions.get(id)?;
        let style = properties.first().and_then(|own| own.value_of("pStyle"));
        let of_style =
            definition.all("lvl").find(|l| style.is_some() && l.value_of("pStyle") == style);
        let level = stated("ilvl").or(of_style.and_then(|level| level.attribute("ilvl")));
        let level = level.and_then(|level| level.parse().ok()).unwrap_or(0).min(LEVELS - 1);

        let is_at = |element: &&Element, level| element.number("ilvl") == Some(level as u32);
        let changes = |level: usize| list.all("lvlOverride").find(|e| is_at(e, level));
        let format = |level: usize| {
            let changed = changes(level).and_then(|changes| changes.child("lvl"));
            changed.or_else(|| definition.all("lvl").find(|e| is_at(e, level)))
        };
        let restart = |level| changes(level)?.value_of("startOverride")?.parse::<u32>().ok();
        let usual_start = |level| format(level)?.value_of("start")?.parse::<u32>().ok();
        let start = |level| restart(level).or_else(|| usual_start(level)).unwrap_or(1);

        let counters = self.counters.entry(id.to_owned()).or_default();
        if self.begun.insert((list_id.to_owned(), level)) && restart(level).is_some() {
            counters[level] = None;
        }
        counters[level] = Some(counters[level].map_or(start(level), |n| n.saturating_add(1)));
        for (other, counter) in counters.iter_mut().enumerate() {
            if other < level {
                counter.get_or_insert(start(other));
            } else if other > level
                && format(other).and_then(|f| f.value_of("lvlRestart")) != Some("0")
            {
                *counter = None;
            }
        }

        let own = format(level)?;
        let kind = |level| format(level).and_then(|format| format.find("numFmt")?.attribute("val"));
        if kind(level) == Some("bullet") {
            return Some((level, "-".to_owned()));
        }
        let mut label: String = own.value_of("lvlText")?.chars().take(100).collect();
        for (at, counter) in counters.iter().enumerate() {
            let kind = kind(at).filter(|_| own.flag("isLgl") != Some(true));
            let number = spelled(counter.unwrap_or(0), kind.unwrap_or_default());
            label = label.replace(&format!("%{}", at + 1), &number);
        }
        Some((level, label)).filter(|(_, label)| !label.trim().is_empty())
    }
}

/// `number` in one of Word's formats. Those that spell it in words or other scripts get digits.
pub(super) fn spelled(number: u32, format: &str) -> String {
    match (format, number) {
        ("none", _) => String::new(),
        ("decimalZero", _) => format!("{number:02}"),
        ("lowerLetter", 1..=780) => {
            let letter = char::from(b'a' + ((number - 1) % 26) as u8);
            letter.to_string().repeat((number as usize - 1) / 26 + 1)
        }
        ("lowerRoman", 1..4000) => roman(number),
        ("upperLetter", _) => spelled(number, "lowerLetter").to_uppercase(),
        ("upperRoman", _) => spelled(number, "lowerRoman").to_uppercase(),
        _ => number.to_string(),
    }
}

fn roman(mut number: u32) -> String {
    let values = [1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1];
    let mut text = String::new();
    for (value, letters) in values.into_iter().zip("m cm d cd c xc l xl x ix v iv i".split(' ')) {
        text += &letters.repeat((number / value) as usize);
        number %= value;
    }
    text
}
