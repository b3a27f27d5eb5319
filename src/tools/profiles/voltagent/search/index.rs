//! The two tools that index.

use serde_json::json;

use crate::model::Result;
use crate::tools::common::output::Output;
use crate::tools::spec::Call;

pub(super) async fn files(call: Call) -> Result<Output> {
    let mut options = super::query::search_options(&call)?;
    // To VoltAgent, 0 means no limit.
    if let Some(most) = call.arguments.integer("max_file_bytes").filter(|most| *most > 0) {
        options.max_file_bytes = options.max_file_bytes.min(most);
    }
    call.review.approve_call(&call.context).await?;
    let found = call.files.search("", options, &call.context).await?;
    call.notes.unsearched(found.documents_skipped, &found.unreadable);
    let mut output = summary(found.searched, found.skipped);
    if let Some(embedded) = found.embedded {
        output.text += &format!("\nVector indexed {embedded} file(s).");
        output.structured["vectorIndexed"] = embedded.into();
    }
    Ok(output.noting_damage(&found.damaged))
}

pub(super) async fn content(call: Call) -> Result<Output> {
    let (path, text) = (call.path("path")?, call.arguments.text("content")?);
    let metadata = call.arguments.object("metadata").cloned().unwrap_or_default();
    // Indexed text hides a file at its path from search, and no guardrail would see that.
    if !call.review.guardrails.is_empty() && call.files.stat(&path, &call.context).await.is_ok() {
        let refusal = "a guarded file is there; index the text under another path";
        return Err(crate::Error::new(crate::ErrorKind::PermissionDenied, refusal).in_file(&path));
    }
    call.review.approve_call(&call.context).await?;
    call.files.index_text(&path, text, metadata, &call.context).await?;
    Ok(summary(1, 0))
}

fn summary(indexed: u64, skipped: u64) -> Output {
    let text = format!("Indexed {indexed} file(s).\nSkipped {skipped} file(s).");
    Output::new(text, json!({"indexed": indexed, "skipped": skipped}))
}
