//! The one road by which every profile reads and greps text, so that all of them see documents
//! alike and say how a file was decoded.

use super::Call;
use crate::documents;
use crate::model::{Error, FileInfo, Result};
use crate::text::{self, Encoding};
use crate::tools::common::reading::{self, MAX_PAGE_BYTES, Page, Reading};
use crate::tools::common::source::with_source;
use crate::{GrepOptions, GrepResult};

impl Call {
    /// The call's [`ENCODING`](reading::ENCODING) argument.
    pub fn encoding(&self) -> Result<Option<Encoding>> {
        self.arguments.optional_text("encoding").map(str::parse).transpose()
    }

    /// One page of `file`. For a document, offsets count the bytes of its text.
    pub async fn read(&self, file: &FileInfo, offset: u64, max_bytes: usize) -> Result<Reading> {
        let encoding = self.encoding()?;
        if self.settings.reads_documents && !file.is_dir() {
            let page = self.read_document(file, offset, max_bytes.min(MAX_PAGE_BYTES)).await;
            if let Some(page) = page.map_err(|error| error.in_file(&file.path))? {
                return Ok(Reading::Text(page));
            }
        }
        let reading = reading::read(&self.files, file, offset, max_bytes, encoding, &self.context);
        let reading = reading.await?;
        if let Reading::Text(Page { form: Some(form), .. }) = reading {
            self.notes.form(&file.path, form, encoding.is_some());
        }
        Ok(reading)
    }

    async fn read_document(
        &self,
        file: &FileInfo,
        offset: u64,
        max_bytes: usize,
    ) -> Result<Option<Page>> {
        let encoding = self.encoding()?;
        let found = with_source(&self.files, &file.path, file.size, &self.context, move |source| {
            documents::text_if_document(source, encoding)
        });
        let Some((kind, found)) = found.await? else { return Ok(None) };
        let total = found.text.len() as u64;
        if offset > total {
            let message =
                format!("the offset {offset} is past the end of its text, at {total} bytes");
            return Err(Error::invalid(message));
        }
        self.notes.document(&file.path, kind, &found);
        let page = text::window(&found.text, offset as usize, max_bytes);
        let range = page.start as u64..page.end as u64;
        Ok(Some(Page { text: found.text[page].to_owned(), range, total, form: None }))
    }

    pub async fn grep(&self, pattern: &str, options: GrepOptions) -> Result<GrepResult> {
        let options = options.documents(self.settings.reads_documents);
        let found = self.files.grep(pattern, options, &self.context).await?;
        self.notes.unsearched(found.documents_skipped, &found.unreadable);
        Ok(found)
    }
}
