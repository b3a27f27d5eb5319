//! What calamine leaves out of an ODS workbook: merged cells, numbers as they are shown, and a
//! limit on how far repeated cells may multiply.

use std::collections::{BTreeMap, HashMap};

use calamine::Dimensions;

use super::cells::Position;
use super::values::says_more;
use crate::documents::needs_password;
use crate::documents::office::{Element, Package};
use crate::model::{Result, limits};

#[derive(Default)]
pub(super) struct Survey {
    pub merged: Vec<Dimensions>,
    pub shown: BTreeMap<Position, String>,
    pub has_comments: bool,
    next_row: u32,
    /// The rows and columns up to the last cell that holds something.
    extent: (u64, u64),
}

/// By each sheet's name.
pub(super) fn survey(package: &mut Package<'_>) -> Result<HashMap<String, Survey>> {
    let manifest = package.part("META-INF/manifest.xml")?;
    if manifest.is_some_and(|manifest| manifest.find("encryption-data").is_some()) {
        return Err(needs_password("workbook"));
    }
    let (mut sheets, mut cells, mut bytes) = (HashMap::<_, Survey>::new(), 0, 0);
    let is_row = |parents: &[Element], name: &str| name == "table-row" && !parents.is_empty();
    package.each("content.xml", is_row, |parents, row| {
        let table = parents.iter().find(|parent| parent.name == "table");
        let name = table.and_then(|table| table.attribute("name")).unwrap_or_default();
        let sheet = sheets.entry(name.to_owned()).or_default();
        cells -= sheet.extent.0 * sheet.extent.1;
        sheet.add_row(&row, &mut bytes)?;
        cells += sheet.extent.0 * sheet.extent.1;
        limits::CELLS.check(cells)
    })?;
    Ok(sheets)
}

impl Survey {
    fn add_row(&mut self, row: &Element, bytes: &mut u64) -> Result<()> {
        let count = |element: &Element, name| element.number(name).unwrap_or(1).max(1);
        let rows = self.next_row..self.next_row.saturating_add(count(row, "number-rows-repeated"));
        self.next_row = rows.end;
        let mut next_column = 0_u32;
        for cell in row.elements() {
            let repeats = count(cell, "number-columns-repeated");
            let columns = next_column..next_column.saturating_add(repeats);
            next_column = columns.end;
            let has_value = ["value-type", "formula"].iter().any(|a| cell.attribute(a).is_some());
            if !has_value && cell.children.is_empty() {
                continue;
            }
            self.has_comments |= cell.child("annotation").is_some();
            limits::COLUMNS.check(columns.end)?;
            self.extent = (rows.end.into(), self.extent.1.max(columns.end.into()));
            limits::CELLS.check(self.extent.0 * self.extent.1)?;
            let text = cell.child("p").map(Element::text).unwrap_or_default();
            *bytes += (rows.len() * columns.len()) as u64 * cell.weight() as u64;
            limits::UNPACKED.check(*bytes)?;
            let start = (rows.start, columns.start);
            let spans = ["number-rows-spanned", "number-columns-spanned"].map(|a| count(cell, a));
            if spans != [1, 1] {
                let end =
                    (start.0.saturating_add(spans[0] - 1), start.1.saturating_add(spans[1] - 1));
                self.merged.push(Dimensions { start, end });
            }
            let number = cell.attribute("value").and_then(|value| value.parse().ok());
            if number.is_some_and(|number| says_more(&text, number)) {
                for row in rows.clone() {
                    self.shown.extend(columns.clone().map(|column| ((row, column), text.clone())));
                }
            }
        }
        Ok(())
    }
}
