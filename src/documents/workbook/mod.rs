//! The sheets of an XLSX, XLSB, XLS or ODS workbook, which calamine parses.
//!
//! Start at `read` in this file. `cells` gathers cells into rows, `values` turns each into JSON,
//! and `ods` adds what calamine leaves out of that format.

mod cells;
mod ods;
mod values;

use std::collections::BTreeMap;

use calamine::{Data, DataRef, Range, Reader, SheetType, SheetVisible};
use calamine::{Ods, OdsError, Xls, XlsError, XlsOptions, Xlsb, Xlsx, XlsxError};

use self::cells::{Cells, Position};
use self::values::{shown, telling_format, uncalculated, value};
use super::extracted::Extracted;
use super::file::File;
use super::kind::Kind;
use super::office::Package;
use super::tables::{Sheet, Totals};
use super::{damaged, needs_password};
use crate::model::{Error, ErrorKind, Result, limits, quoted};

const NO_FORMATS: &str = "Comments, charts and number formats are not read from this kind of \
                          workbook, so 15% comes as 0.15 and 00501 as 501. XLSX keeps formats.";

pub(crate) struct Workbook(Vec<Sheet>);

impl Workbook {
    pub(super) fn read(kind: Kind, file: File<'_>) -> Result<Self> {
        if kind == Kind::Xls {
            return xls(file).map(Self);
        }
        let mut package = Package::open(file.clone(), "workbook")?;
        package.check_unpacked_size()?;
        let mut sheets = match kind {
            Kind::Xlsb => xlsb(file)?,
            Kind::Ods => ods(file, &mut package)?,
            _ => xlsx(file)?,
        };
        let parts = [
            (["comments", "threadedcomment"], "cell comments"),
            (["charts/", "objectreplacements/"], "charts"),
            (["media/", "pictures/"], "images"),
        ];
        let is_there = |names: &[&str; 2]| names.iter().any(|name| package.has_part_like(name));
        let unread = parts.into_iter().filter(|(names, _)| is_there(names));
        let unread: Vec<_> = unread.map(|(_, what)| what).collect();
        if !unread.is_empty() {
            let note = format!("Not read from this workbook: {}.", unread.join(", "));
            sheets.iter_mut().for_each(|sheet| sheet.notes.push(note.clone()));
        }
        Ok(Self(sheets))
    }

    pub(super) fn sheets(&self) -> &[Sheet] {
        &self.0
    }

    /// The sheet with this name, or else the first that is visible.
    pub(super) fn sheet(&self, name: Option<&str>) -> Result<&Sheet> {
        let found = match name {
            Some(name) => self.0.iter().find(|sheet| sheet.name == name),
            None => self.0.iter().min_by_key(|sheet| sheet.is_hidden),
        };
        found.ok_or_else(|| {
            let known: Vec<_> = self.0.iter().take(100).map(|sheet| quoted(&sheet.name)).collect();
            let (name, known) = (quoted(name.unwrap_or_default()), known.join(", "));
            let message = format!("there is no sheet {name}; the sheets are: {known}");
            Error::new(ErrorKind::NotFound, message)
        })
    }

    pub(super) fn text(&self) -> Result<Extracted> {
        let mut text = Extracted::default();
        self.0.iter().try_for_each(|sheet| sheet.write(&mut text))?;
        Ok(text.finish())
    }
}

fn broken(cause: impl std::fmt::Display) -> Error {
    damaged("workbook", cause)
}

/// Reads each worksheet of `workbook` by its name.
fn each_sheet<'a, R: Reader<File<'a>>>(
    mut workbook: R,
    mut read: impl FnMut(&mut R, &str, &mut Totals) -> Result<Sheet>,
) -> Result<Vec<Sheet>> {
    let mut listed = workbook.sheets_metadata().to_vec();
    listed.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    limits::ARCHIVE_ENTRIES.check(listed.len())?;
    let mut totals = Totals::default();
    let sheets = listed.into_iter().map(|listed| {
        let mut sheet = read(&mut workbook, &listed.name, &mut totals)?;
        (sheet.name, sheet.is_hidden) = (listed.name, listed.visible != SheetVisible::Visible);
        Ok(sheet)
    });
    sheets.collect()
}

fn xlsx(file: File<'_>) -> Result<Vec<Sheet>> {
    let source = file.source;
    let workbook = Xlsx::new(file).map_err(|error| match error {
        XlsxError::Password => needs_password("workbook"),
        _ => broken(error),
    })?;
    let mut formats = None;
    each_sheet(workbook, |workbook, name, totals| {
        let merged = workbook.merge_cells_by_sheet_name(name).map_err(broken)?;
        let mut reader = workbook.worksheet_cells_reader(name).map_err(broken)?;
        let formats: &Vec<_> = formats.get_or_insert_with(|| {
            let formats = reader.styles().iter().map(|style| style.number_format.as_ref());
            formats.map(|format| telling_format(&format?.format_code)).collect()
        });
        // calamine gives a cell with its style or with its formula, so styles take a pass of
        // their own.
        let (mut styled, has_formats) = (Vec::new(), formats.iter().any(Option::is_some));
        while has_formats
            && let Some((row, column, style)) = reader.next_style_id().map_err(broken)?
        {
            styled.extend(formats.get(style).and_then(Option::as_ref).map(|f| ((row, column), f)));
            limits::DOCUMENT_PART.check(size_of_val(&styled[..]))?;
        }
        drop(reader);
        let mut reader = workbook.worksheet_cells_reader(name).map_err(broken)?;
        let mut cells = Cells::new(source, totals, merged);
        while let Some(cell) = reader.next_cell_with_formula().map_err(broken)? {
            let value = match (cell.value, cell.formula) {
                (DataRef::Empty, Some(formula)) => uncalculated(&formula),
                (stored, _) => value(&stored.into()),
            };
            let style = styled.binary_search_by_key(&cell.pos, |(at, _)| *at).ok();
            let shown = style.and_then(|style| shown(value.as_f64()?, styled[style].1));
            cells.push(cell.pos, value, shown)?;
        }
        cells.finish()
    })
}

fn xlsb(file: File<'_>) -> Result<Vec<Sheet>> {
    let source = file.source;
    each_sheet(Xlsb::new(file).map_err(broken)?, |workbook, name, totals| {
        let merged = workbook.merge_cells_by_sheet_name(name).map_err(broken)?;
        let mut cells = Cells::new(source, totals, merged);
        let mut reader = workbook.worksheet_cells_reader(name).map_err(broken)?;
        while let Some(cell) = reader.next_cell().map_err(broken)? {
            cells.push(cell.get_position(), value(&cell.get_value().clone().into()), None)?;
        }
        cells.finish().map(without_formats)
    })
}

fn xls(file: File<'_>) -> Result<Vec<Sheet>> {
    let (source, mut options) = (file.source, XlsOptions::default());
    limits::DOCUMENT_PART.check(source.size())?;
    options.max_cells = limits::CELLS.most as usize;
    let workbook = Xls::new_with_options(file, options).map_err(|error| match error {
        XlsError::Password => needs_password("workbook"),
        _ => broken(error),
    })?;
    each_sheet(workbook, |workbook, name, totals| {
        let merged = workbook.merge_cells_by_sheet_name(name).map_err(broken)?;
        let cells = Cells::new(source, totals, merged);
        let values = workbook.worksheet_range(name).map_err(broken)?;
        let formulas = workbook.worksheet_formula(name).map_err(broken)?;
        from_ranges(cells, &values, &formulas, BTreeMap::new()).map(without_formats)
    })
}

fn ods(file: File<'_>, package: &mut Package<'_>) -> Result<Vec<Sheet>> {
    let (source, mut surveys) = (file.source, ods::survey(package)?);
    let workbook = Ods::new(file).map_err(|error| match error {
        OdsError::Password => needs_password("workbook"),
        _ => broken(error),
    })?;
    each_sheet(workbook, |workbook, name, totals| {
        let survey = surveys.remove(name).unwrap_or_default();
        let values = workbook.worksheet_range(name).map_err(broken)?;
        let formulas = workbook.worksheet_formula(name).map_err(broken)?;
        let cells = Cells::new(source, totals, survey.merged);
        let mut sheet = from_ranges(cells, &values, &formulas, survey.shown)?;
        sheet.notes.extend(survey.has_comments.then(|| "Cell comments are not read.".to_owned()));
        Ok(sheet)
    })
}

fn without_formats(mut sheet: Sheet) -> Sheet {
    sheet.notes.push(NO_FORMATS.to_owned());
    sheet
}

fn from_ranges(
    mut cells: Cells<'_>,
    values: &Range<Data>,
    formulas: &Range<String>,
    mut shown: BTreeMap<Position, String>,
) -> Result<Sheet> {
    fn placed<T: calamine::CellType>(range: &Range<T>) -> impl Iterator<Item = (Position, &T)> {
        let (top, left) = range.start().unwrap_or_default();
        let cells = range.used_cells();
        cells.map(move |(row, column, cell)| ((top + row as u32, left + column as u32), cell))
    }
    let has_no_value = |at: &Position| values.get_value(*at).is_none_or(|v| *v == Data::Empty);
    let mut formulas = placed(formulas).filter(|(at, _)| has_no_value(at)).peekable();
    for (at, stored) in placed(values) {
        while let Some((earlier, formula)) = formulas.next_if(|(other, _)| *other < at) {
            cells.push(earlier, uncalculated(formula), None)?;
        }
        cells.push(at, value(stored), shown.remove(&at))?;
    }
    formulas.try_for_each(|(at, formula)| cells.push(at, uncalculated(formula), None))?;
    cells.finish()
}
