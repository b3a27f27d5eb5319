//! Gathers a sheet's cells, which come in order, into rows, and marks the merged ones.

use calamine::Dimensions;
use serde_json::Value;

use crate::documents::Source;
use crate::documents::tables::{Row, Sheet, SheetBuilder, Totals, column_name, is_blank};
use crate::model::{Result, limits};

/// A cell's row and column, from 0.
pub(super) type Position = (u32, u32);

pub(super) struct Cells<'a> {
    source: &'a dyn Source,
    sheet: SheetBuilder<'a>,
    row: Row,
    row_bytes: usize,
    /// The merged ranges that start below the last row, the next one last.
    merged_below: Vec<Dimensions>,
    /// Those that may reach further down, with their text.
    merged_here: Vec<(Dimensions, String)>,
}

impl<'a> Cells<'a> {
    pub fn new(
        source: &'a dyn Source,
        totals: &'a mut Totals,
        mut merged: Vec<Dimensions>,
    ) -> Self {
        merged.sort_unstable_by_key(|range| std::cmp::Reverse(range.start));
        // Each range holds a copy of its first cell's text, so repeats could fill the memory.
        merged.dedup_by_key(|range| range.start);
        let (sheet, row, merged_here) = (SheetBuilder::new(totals), Row::default(), Vec::new());
        Self { source, sheet, row, row_bytes: 0, merged_below: merged, merged_here }
    }

    pub fn push(&mut self, at: Position, value: Value, shown: Option<String>) -> Result<()> {
        if is_blank(&value) {
            return Ok(());
        }
        let (number, column) = (u64::from(at.0) + 1, at.1 as usize);
        if number != self.row.number {
            let follows_gap = number.saturating_sub(self.row.number) > 1;
            self.end_row()?;
            (self.row, self.row_bytes) = (Row { number, follows_gap, ..Row::default() }, 0);
        }
        limits::COLUMNS.check(column.saturating_add(1))?;
        self.row_bytes += value.as_str().map_or(1, str::len);
        limits::ROW.check(self.row_bytes)?;
        self.row.cells.resize(self.row.cells.len().max(column + 1), Value::Null);
        self.row.cells[column] = value;
        self.row.shown.extend(shown.map(|shown| (column, shown)));
        Ok(())
    }

    fn end_row(&mut self) -> Result<()> {
        self.source.check_cancelled()?;
        if self.row.cells.is_empty() {
            return Ok(());
        }
        let index = (self.row.number - 1) as u32;
        let row = &mut self.row;
        self.merged_here.retain(|(range, _)| range.end.0 >= index);
        while let Some(range) = self.merged_below.pop_if(|range| range.start.0 <= index) {
            let column = range.start.1 as usize;
            let value = row.cells.get(column).filter(|v| range.start.0 == index && !v.is_null());
            let Some(value) = value else { continue };
            let shown = row.shown.iter().find(|(at, _)| *at == column).map(|(_, text)| &**text);
            let text = shown.or(value.as_str()).map_or_else(|| value.to_string(), str::to_owned);
            let [from, to] = [range.start, range.end].map(reference);
            self.merged_here.push((range, format!("{text} (merged {from}:{to})")));
            limits::COLUMNS.check(self.merged_here.len())?;
        }
        let merged = self.merged_here.iter();
        row.shown.extend(merged.map(|(range, text)| (range.start.1 as usize, text.clone())));
        self.sheet.push(row)
    }

    pub fn finish(mut self) -> Result<Sheet> {
        self.end_row()?;
        self.sheet.finish()
    }
}

/// As in `B3`.
fn reference((row, column): Position) -> String {
    format!("{}{}", column_name(column as usize), u64::from(row) + 1)
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_range_that_is_merged_many_times_counts_once() {
        let (source, mut totals) = (Bytes::new(), Totals::default());
        let merged = vec![Dimensions { start: (0, 0), end: (0, 1) }; 20_000];
        let mut cells = Cells::new(&source, &mut totals, merged);
        cells.push((0, 0), "title".into(), None).unwrap();
        let heading = cells.finish().unwrap().heading().unwrap();
        assert_eq!(heading.columns_shown, json!(["title (merged A1:B1)"]));
    }
}
