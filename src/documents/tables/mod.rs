//! Tables, by the page: delimited texts, and the sheets that `workbook` has read.
//!
//! `header` decides where a table starts, for both. For a text, `dialect` finds the separator,
//! `records` parses the rows and `delimited` pages through them.

mod delimited;
mod dialect;
mod header;
mod page;
mod records;
#[cfg(feature = "documents")]
mod sheet;

pub(super) use delimited::Delimited;
pub(super) use dialect::Dialect;
#[cfg(feature = "documents")]
pub(super) use header::{Row, column_name, is_blank};
pub(crate) use page::{Heading, RowPage, RowRequest, TableOptions};
#[cfg(feature = "documents")]
pub(super) use sheet::{Sheet, SheetBuilder, Totals};
