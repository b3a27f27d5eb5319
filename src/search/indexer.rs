//! Builds filters from content on its way into the store, so that the first grep need not read it.

use std::io::{self, Read};

use bytes::Bytes;

use super::filter::{Filter, FilterBuilder, GRAM, LARGEST_READ_WHOLE};
use super::index::{Lookup, Lookups};
use crate::content::Stored;
use crate::{documents, text};

/// Guessing an encoding is slow, so a larger text that is not UTF-8 is left to the first grep.
const LARGEST_GUESSED: usize = 16 << 10;

/// Builds the filters of one import, from any number of threads. Call `finish` while the content is
/// still protected from `gc`, or a filter could be saved after its content has gone.
pub(crate) struct Indexer(Option<Lookups>);

impl Indexer {
    /// Without `index`, it does nothing.
    pub fn new(index: Option<Lookups>) -> Self {
        Self(index)
    }

    /// Wraps `reader`, to build a filter from all that is read. `size` is the expected size.
    pub fn tap<R: Read>(&self, reader: R, size: u64) -> Tap<'_, R> {
        let room = if self.0.is_some() { size.min(LARGEST_READ_WHOLE) } else { 0 };
        let held = Vec::with_capacity(room as usize);
        Tap { reader, index: self.0.as_ref(), size, seen: 0, held, large: None }
    }

    /// Saves the filters that are still waiting.
    pub fn finish(self) {
        self.tables().for_each(Lookup::flush);
    }

    fn tables(&self) -> impl Iterator<Item = &Lookup> {
        self.0.iter().flat_map(|index| [&index.filters, &index.binary])
    }
}

impl Drop for Indexer {
    fn drop(&mut self) {
        self.tables().for_each(Lookup::forget_unsaved);
    }
}

/// See [`Indexer::tap`].
pub(crate) struct Tap<'a, R> {
    reader: R,
    /// `None` if no filter will be built: there is no index, or `spill` has given up.
    index: Option<&'a Lookups>,
    size: u64,
    seen: u64,
    held: Vec<u8>,
    /// For content that is too large to hold: the filter of all that came before `held`.
    large: Option<FilterBuilder>,
}

impl<R> Tap<'_, R> {
    /// Adds the filter to the index. `stored` is the content that the bytes read were stored as.
    pub fn finish(self, stored: Stored) {
        let Some(index) = self.index.filter(|_| self.seen == stored.size) else { return };
        if index.filters.is_saved(&stored.hash) {
            return;
        }
        let filter = match self.large {
            None => {
                let content = Bytes::from(self.held);
                let filter = filter_of(&content);
                if filter.as_ref().is_some_and(|filter| filter.is_binary()) {
                    index.binary.add_to_disk(stored.hash, Filter::of_raw_bytes(&content).0);
                }
                filter
            }
            Some(mut builder) if text::is_plain_ascii(&self.held) => {
                builder.push(&self.held, true);
                builder.finish()
            }
            Some(_) => None,
        };
        if let Some(filter) = filter {
            index.filters.add_to_disk(stored.hash, filter.0);
        }
    }

    /// Moves `held` into the filter, to bound memory. It gives up on anything but plain ASCII,
    /// since how other bytes decode can depend on bytes that have not been read yet.
    fn spill(&mut self) {
        let is_text = text::is_plain_ascii(&self.held)
            && (self.large.is_some()
                || documents::document_kind(&Bytes::copy_from_slice(&self.held)) == Ok(None));
        if !is_text {
            (self.index, self.held) = (None, Vec::new());
            return;
        }
        self.large.get_or_insert_with(|| FilterBuilder::new(self.size)).push(&self.held, false);
        // The next piece completes the runs that start in these last bytes.
        self.held.drain(..self.held.len().saturating_sub(GRAM - 1));
    }
}

impl<R: Read> Read for Tap<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.reader.read(buffer)?;
        if self.index.is_some() && (self.held.len() + read) as u64 > LARGEST_READ_WHOLE {
            self.spill();
        }
        if self.index.is_some() {
            self.held.extend_from_slice(&buffer[..read]);
            self.seen += read as u64;
        }
        Ok(read)
    }
}

fn filter_of(content: &Bytes) -> Option<Filter> {
    if documents::document_kind(content).ok()?.is_some() {
        return Some(Filter::of_document());
    }
    if content.len() > LARGEST_GUESSED
        && memchr::memchr(0, content).is_none()
        && str::from_utf8(content).is_err()
    {
        return None;
    }
    let mut builder = FilterBuilder::new(content.len() as u64);
    match text::decode(content) {
        Some(text) => builder.push(text.as_bytes(), true),
        None => builder.mark_binary(),
    }
    builder.finish()
}
