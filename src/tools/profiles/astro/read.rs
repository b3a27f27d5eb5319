//! The three tools that read.

use serde_json::{Value, json};

use super::file::with_document;
use crate::documents::{Heading, RowRequest};
use crate::model::{Error, Result};
use crate::tools::common::output::Output;
use crate::tools::common::output::fitting;
use crate::tools::spec::Call;

const PAGE_CHARS: u64 = 20_000;
const PAGE_ROWS: usize = 100;
const MAX_ROWS: usize = 500;

pub(super) async fn inspect(call: Call) -> Result<Output> {
    let page_bytes = call.large_page_bytes();
    let (info, mut result) = with_document(&call, move |document| {
        let mut result = json!({"kind": document.kind()});
        if let Some(chars) = document.total_chars() {
            result["totalChars"] = chars.into();
            result["pages"] = chars.div_ceil(PAGE_CHARS).into();
        }
        if document.is_scanned() {
            result["scanned"] = true.into();
        }
        let tables: Vec<_> = document.tables()?.into_iter().map(summary).collect();
        let shown = fitting(&tables, page_bytes);
        if shown < tables.len() {
            result["tablesNotShown"] = (tables.len() - shown).into();
        }
        if shown > 0 {
            result["tables"] = tables[..shown].into();
        }
        Ok(result)
    })
    .await?;
    result["bytes"] = info.size.into();
    Ok(answer(result))
}

fn summary(Heading { name, preamble, columns, rows }: Heading) -> Value {
    let mut table = with_preamble(json!({"columns": columns, "rows": rows}), preamble);
    if let Some(name) = name {
        table["name"] = name.into();
    }
    table
}

fn with_preamble(mut table: Value, preamble: Vec<String>) -> Value {
    if !preamble.is_empty() {
        table["preamble"] = preamble.into();
    }
    table
}

pub(super) async fn text(call: Call) -> Result<Output> {
    let offset = call.arguments.integer("offset").unwrap_or(0);
    let (info, result) = with_document(&call, move |document| {
        let page = document.text_page(offset, PAGE_CHARS)?;
        Ok(json!({
            "text": page.text,
            "offset": page.offset,
            "nextOffset": page.next_offset,
            "totalChars": document.total_chars(),
        }))
    })
    .await?;
    call.saw(&info).await?;
    Ok(answer(result))
}

pub(super) async fn table(call: Call) -> Result<Output> {
    let offset = call.arguments.integer("offset").unwrap_or(0);
    let most_rows = call.arguments.count("limit").unwrap_or(PAGE_ROWS);
    if most_rows > MAX_ROWS {
        let message = format!("the argument 'limit' must be from 1 to {MAX_ROWS}, not {most_rows}");
        return Err(Error::invalid(message));
    }
    let request = RowRequest { offset, most_rows, most_bytes: call.large_page_bytes() };
    let sheet = call.arguments.optional_text("sheet").map(str::to_owned);
    let (info, page) =
        with_document(&call, move |document| document.rows(sheet.as_deref(), request)).await?;
    call.saw(&info).await?;
    let result = json!({
        "columns": page.heading.columns,
        "rows": page.rows,
        "offset": offset,
        "nextOffset": page.next_offset,
    });
    Ok(answer(with_preamble(result, page.heading.preamble)))
}

/// Astro shows a model the whole result, as JSON.
fn answer(result: Value) -> Output {
    Output::new(result.to_string(), result)
}
