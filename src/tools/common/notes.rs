//! Remarks that any tool's answer may need, such as how a file was decoded. The toolkit adds them
//! to the answer, so that no profile can leave them out.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Map, Value};

use super::output::{Output, counted};
use crate::backend::{Context, FilesystemBackend, Hook, Request, async_trait};
use crate::documents::Extracted;
use crate::model::{Result, quoted};
use crate::text::{Charset, TextForm};

/// How much of a file shows its form.
const SAMPLE_BYTES: usize = 64 << 10;

/// Those of one call. Clones share them.
#[derive(Clone, Default)]
pub(in crate::tools) struct Notes(Arc<Mutex<Noted>>);

#[derive(Default)]
struct Noted {
    sentences: Vec<String>,
    fields: Map<String, Value>,
}

impl Notes {
    pub fn add(&self, sentence: String) {
        let sentences = &mut self.0.lock().sentences;
        if !sentences.contains(&sentence) {
            sentences.push(sentence);
        }
    }

    fn set(&self, field: &str, value: impl Into<Value>) {
        self.0.lock().fields.insert(field.to_owned(), value.into());
    }

    /// Says how the text of `path` is stored, unless it is UTF-8 with LF.
    pub fn form(&self, path: &str, form: TextForm, was_chosen: bool) {
        let Some(remark) = form.remark(path, was_chosen) else { return };
        self.add(remark);
        self.set("encoding", form.encoding());
        self.set("bom", form.has_bom());
        self.set("crlf", form.has_crlf);
    }

    pub fn document(&self, path: &str, kind: &str, found: &Extracted) {
        let part = if kind == "pdf" { "page" } else { "slide" };
        let pages =
            found.pages.map(|pages| format!(", which has {}", counted(pages as usize, part)));
        let (path, name, pages) = (quoted(path), kind.to_uppercase(), pages.unwrap_or_default());
        self.add(format!(
            "This is the text of the {name} file {path}{pages}. It cannot be edited."
        ));
        self.set("document", kind);
        if let Some(pages) = found.pages {
            self.set("pages", pages);
        }
    }

    /// Says which documents a search did not see, or not all of.
    pub fn unsearched(&self, skipped: u64, unreadable: &[String]) {
        const NAMED: usize = 5;
        if skipped > 0 {
            let count = counted(skipped as usize, "PDF or Office file");
            self.add(format!("Not searched: {count}, since `documents` is not enabled."));
            self.set("documents_skipped", skipped);
        }
        if !unreadable.is_empty() {
            let named: Vec<_> = unreadable.iter().take(NAMED).map(|path| quoted(path)).collect();
            let (count, named) = (counted(unreadable.len(), "document"), named.join(", "));
            self.add(format!("Not searched in full: {count}; read to see why: {named}"));
            self.set("unreadable", unreadable);
        }
    }

    /// Moves the notes into `result`, for a tool whose text is that result.
    pub fn move_into(&self, result: &mut Value) -> Vec<String> {
        let Noted { sentences, mut fields } = std::mem::take(&mut *self.0.lock());
        if !sentences.is_empty() {
            fields.insert("notes".to_owned(), sentences.clone().into());
        }
        if let Some(result) = result.as_object_mut() {
            result.extend(fields);
        }
        sentences
    }

    pub fn append_to(&self, mut output: Output) -> Output {
        for sentence in self.move_into(&mut output.structured) {
            output.text += &format!("\n[{sentence}]");
        }
        output
    }
}

/// Notes a write that replaces a file with one in another encoding, or without its BOM or CRLF.
#[async_trait]
impl Hook for Notes {
    async fn before(
        &self,
        request: Request<'_>,
        files: &dyn FilesystemBackend,
        context: &Context,
    ) -> Result<Option<Context>> {
        if let Request::Write { path, content, options } = request
            && !options.append
            && options.if_version != Some(0)
            && !context.is_offloading()
            && let Ok(old) =
                files.read_range(path, 0..SAMPLE_BYTES as u64, &context.probing()).await
            && let (Some((old, _)), Some((new, text))) = (form_of(&old), form_of(content))
            && let Some(loss) = old.loss(path, new, &text)
        {
            self.add(loss);
        }
        Ok(None)
    }
}

/// The form and the text of a file's first lines.
fn form_of(content: &[u8]) -> Option<(TextForm, String)> {
    let start = match content.get(..SAMPLE_BYTES) {
        // A cut inside a character would pass for another encoding.
        Some(start) => &start[..start.iter().rposition(|byte| *byte < b'0')?],
        None => content,
    };
    let charset = Charset::of(start)?;
    let text = charset.decode(start).into_owned();
    Some((TextForm::of(charset, &text), text))
}
