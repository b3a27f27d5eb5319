//! The rows of a table, a page at a time.

use std::ops::Range;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::documents::{Document, RowRequest, Source, TableOptions};
use crate::model::limits::Limit;
use crate::model::{Hash, Result};
use crate::server::http::call::Call;
use crate::server::http::failure::Answer;
use crate::server::http::route::{Route, page_size};
use crate::workspace::blocking;

const TABLE: Limit = Limit::bytes("a table to show", 64 << 20);
const PAGE_BYTES: usize = 2 << 20;

/// Bounds the memory of the files that are being read.
static READERS: Semaphore = Semaphore::const_new(4);

pub(super) fn routes() -> Vec<Route> {
    let about = ("table", "Read the rows of a CSV file or a workbook");
    vec![Route::read("table", about, table).common(&["at"])]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TableQuery {
    path: String,
    /// Default: a workbook's first visible one.
    sheet: Option<String>,
    /// How many rows to pass over.
    #[serde(default)]
    offset: u64,
    /// How many rows. Default: 100.
    limit: Option<usize>,
}

/// A page of a CSV file or a workbook.
#[derive(Serialize, JsonSchema)]
struct Table {
    /// The names of a workbook's sheets, the hidden ones last.
    sheets: Vec<String>,
    /// The rows above the header.
    preamble: Vec<String>,
    /// The cells of the header.
    columns: Vec<Value>,
    /// Each is a list of cells.
    rows: Vec<Value>,
    /// Set if there are more rows.
    next_offset: Option<u64>,
    /// How many rows the table has.
    total: u64,
}

async fn table(call: Call, query: TableQuery) -> Answer<Table> {
    let TableQuery { path, sheet, offset, limit } = query;
    let request = RowRequest { offset, most_rows: page_size(limit, 100)?, most_bytes: PAGE_BYTES };
    with_document(&call, &path, move |document| {
        let page = document.rows(&TableOptions { sheet, ..TableOptions::default() }, request)?;
        let mut sheets = document.sheets();
        sheets.sort_by_key(|(_, is_hidden)| *is_hidden);
        Ok(Table {
            sheets: sheets.into_iter().map(|(name, _)| name.to_owned()).collect(),
            preamble: page.heading.preamble,
            columns: page.heading.columns,
            rows: page.rows,
            next_offset: page.next_offset,
            total: page.heading.rows,
        })
    })
    .await
}

async fn with_document<T: Send + 'static>(
    call: &Call,
    path: &str,
    read: impl FnOnce(&Document) -> Result<T> + Send + 'static,
) -> Answer<T> {
    let files = call.files().await?.snapshot().await?;
    let file = files.stat(path).await?;
    TABLE.check(file.size)?;
    let permit = READERS.acquire().await;
    let content = Content { bytes: files.read(path).await?, hash: file.hash };
    let reading = blocking(move || {
        let _permit = permit;
        read(&Document::open(&content, None)?)
    });
    Ok(reading.await?)
}

/// With its hash, so that what a reader finds in it is cached for the next page.
struct Content {
    bytes: Bytes,
    hash: Option<Hash>,
}

impl Source for Content {
    fn size(&self) -> u64 {
        self.bytes.size()
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        self.bytes.read(range)
    }

    fn hash(&self) -> Result<Option<Hash>> {
        Ok(self.hash)
    }
}
