//! The three tools that read.

use serde_json::{Value, json};

use super::file::with_document;
use crate::documents::{Heading, RowRequest, TableOptions};
use crate::model::{Error, Result};
use crate::tools::common::output::Output;
use crate::tools::common::output::fitting;
use crate::tools::spec::Call;

const PAGE_CHARS: u64 = 20_000;
const PAGE_ROWS: usize = 100;
const MAX_ROWS: usize = 500;
const MAX_SHEET_NAMES: usize = 200;

pub(super) async fn inspect(call: Call) -> Result<Output> {
    let page_bytes = call.large_page_bytes();
    let (info, mut result) = with_document(&call, move |document| {
        let mut result = json!({"kind": document.kind()});
        if let Some(chars) = document.total_chars() {
            result["totalChars"] = chars.into();
            result["pages"] = chars.div_ceil(PAGE_CHARS).into();
        }
        if let Some(found) = document.prose() {
            if let Some(pages) = found.pages {
                result["pages"] = pages.into();
            }
            if found.is_scan {
                result["scanned"] = true.into();
            }
            let scanned: Vec<_> = found.scanned_pages.iter().copied().take(1000).collect();
            set_unless_empty(&mut result, "scannedPages", scanned);
        }
        if let Some(refusal) = document.refusal().filter(|_| document.is_unreadable()) {
            result["unreadable"] = refusal.to_string().into();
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
    Ok(answer(&call, result))
}

fn summary(mut heading: Heading) -> Value {
    let mut table = json!({"rows": heading.rows});
    if let Some(name) = heading.name.take() {
        table["name"] = name.into();
    }
    set_unless_empty(&mut table, "notes", std::mem::take(&mut heading.notes));
    with_heading(table, heading)
}

/// Adds a table's columns, and how they were found.
fn with_heading(mut table: Value, heading: Heading) -> Value {
    table["columns"] = heading.columns.into();
    table["headerRow"] = heading.header_row.into();
    if let Some(separator) = heading.separator {
        table["separator"] = char::from(separator).to_string().into();
    }
    if heading.is_hidden {
        table["hidden"] = true.into();
    }
    if !heading.columns_shown.is_null() {
        table["columnsShown"] = heading.columns_shown;
    }
    set_unless_empty(&mut table, "preamble", heading.preamble);
    table
}

fn set_unless_empty(result: &mut Value, field: &str, items: Vec<impl Into<Value>>) {
    if !items.is_empty() {
        result[field] = items.into();
    }
}

pub(super) async fn text(call: Call) -> Result<Output> {
    let offset = call.arguments.integer("offset").unwrap_or(0);
    let (info, result) = with_document(&call, move |document| {
        let page = document.text_page(offset, PAGE_CHARS)?;
        Ok(json!({
            "text": page.text,
            "offset": page.offset,
            "nextOffset": page.next_offset,
            "totalChars": page.total,
        }))
    })
    .await?;
    call.saw(&info).await?;
    Ok(answer(&call, result))
}

pub(super) async fn table(call: Call) -> Result<Output> {
    let offset = call.arguments.integer("offset").unwrap_or(0);
    let most_rows = call.arguments.count("limit").unwrap_or(PAGE_ROWS);
    if most_rows > MAX_ROWS {
        let message = format!("the argument 'limit' must be from 1 to {MAX_ROWS}, not {most_rows}");
        return Err(Error::invalid(message));
    }
    let request = RowRequest { offset, most_rows, most_bytes: call.large_page_bytes() };
    let options = TableOptions {
        sheet: call.arguments.optional_text("sheet").map(str::to_owned),
        separator: call.arguments.optional_text("separator").map(separator).transpose()?,
        header_row: call.arguments.integer("headerRow"),
    };
    let (info, (mut page, mut result)) = with_document(&call, move |document| {
        let (page, mut result) = (document.rows(&options, request)?, json!({}));
        let mut others = document.sheets();
        others.retain(|(name, _)| Some(*name) != page.heading.name.as_deref());
        for (field, is_hidden) in [("otherSheets", false), ("hiddenSheets", true)] {
            let names = others.iter().filter(|sheet| sheet.1 == is_hidden).map(|sheet| sheet.0);
            set_unless_empty(&mut result, field, names.take(MAX_SHEET_NAMES).collect());
        }
        Ok((page, result))
    })
    .await?;
    call.saw(&info).await?;
    result["rows"] = page.rows.into();
    result["offset"] = offset.into();
    result["nextOffset"] = page.next_offset.into();
    if let Some(name) = page.heading.name.take() {
        result["sheet"] = name.into();
    }
    if !page.shown.iter().all(Value::is_null) {
        result["shown"] = page.shown.into();
    }
    page.heading.notes.drain(..).for_each(|note| call.notes.add(note));
    Ok(answer(&call, with_heading(result, page.heading)))
}

fn separator(name: &str) -> Result<u8> {
    match name.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        [one] if !b"\"\r\n\0".contains(one) => Ok(*one),
        _ => Err(Error::invalid("the separator must be one ASCII character, or the word tab")),
    }
}

/// Astro shows a model the whole result, as JSON.
fn answer(call: &Call, mut result: Value) -> Output {
    call.notes.move_into(&mut result);
    Output::new(result.to_string(), result)
}
