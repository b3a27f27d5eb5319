//! Keeps what a call gives within a page.

use super::Call;
use crate::model::{FileInfo, Result, random_id};
use crate::text::count_newlines;
use crate::tools::common::lines::Rows;
use crate::tools::common::offload;
use crate::tools::common::output::{Image, PAGE_BYTES, SMALL_PAGE_BYTES};
use crate::tools::common::reading::{Page, Reading};

/// A larger file is not read past the page only to count its lines.
const COUNTED_BYTES: u64 = 16 << 20;

pub(in crate::tools) enum Lines {
    /// The page, and the file's number of lines if it was read to its end.
    Text(Rows, Option<u64>),
    Binary(Option<Image>),
}

impl Call {
    /// The size of a page for a tool whose default is the small one.
    pub fn page_bytes(&self) -> usize {
        self.settings.page_bytes.unwrap_or(SMALL_PAGE_BYTES)
    }

    /// The size of a page for a tool whose default is the large one.
    pub fn large_page_bytes(&self) -> usize {
        self.settings.page_bytes.unwrap_or(PAGE_BYTES)
    }

    /// Fills `rows` from `file`, holding one piece of it at a time.
    pub async fn read_lines(&self, file: &FileInfo, mut rows: Rows) -> Result<Lines> {
        let mut offset = 0;
        loop {
            let Page { text, range, total, .. } = match self.read(file, offset, usize::MAX).await? {
                Reading::Text(page) => page,
                Reading::Binary(image) => return Ok(Lines::Binary(image)),
            };
            // Without snapshots, the file may have shrunk since its size was read.
            let is_last = range.end >= total || range.end <= offset;
            rows.push(text, is_last);
            if is_last || (rows.next.is_some() && total > COUNTED_BYTES) {
                let total = is_last.then(|| rows.lines());
                return Ok(Lines::Text(rows, total));
            }
            offset = range.end;
        }
    }

    /// `text` if it fits in `room` bytes. Otherwise its start and its end, around a line that says
    /// where all of it can be read. `label` goes into that file's name.
    pub async fn head_and_tail(&self, label: &str, text: &str, room: usize) -> String {
        if text.len() <= room {
            return text.to_owned();
        }
        let place = match self.keep(label, text).await {
            Ok(path) => format!("Read or grep {} for all of it", self.shown(&path)),
            Err(error) => {
                tracing::warn!(%error, "a long tool output could not be kept");
                "They could not be kept: send the output to a file to read it all".to_owned()
            }
        };
        // A failure is usually explained at the end, so that gets the larger share.
        let room = room.saturating_sub(place.len() + 80);
        let head = &text[..text.floor_char_boundary(room / 3)];
        let head = head.rsplit_once('\n').map_or(head, |(lines, _)| lines);
        let tail = &text[text.ceil_char_boundary(text.len() - (room - room / 3))..];
        let whole_lines = tail.split_once('\n').filter(|(_, lines)| !lines.is_empty());
        let tail = whole_lines.map_or(tail, |(_, lines)| lines);
        let left_out = text[head.len()..text.len() - tail.len()].trim_matches('\n');
        let first =
            count_newlines(head.as_bytes()) + 1 + usize::from(text[head.len()..].starts_with('\n'));
        let last = first + count_newlines(left_out.as_bytes());
        format!("{head}\n[Lines {first} to {last} are cut. {place}.]\n{tail}")
    }

    /// Stores `text` under the root or, if mounts close that, in the first one that is writable.
    async fn keep(&self, label: &str, text: &str) -> Result<String> {
        let name = format!("{}/{label}-{:08x}.txt", offload::DIRECTORY, random_id()? as u32);
        let store =
            self.settings.output_store(self.files.as_ref(), &self.context, self.workspace.as_ref());
        let saved = store.save(&name, text.to_owned().into()).await;
        let mut mounts = self.settings.mounts.iter();
        match (saved, mounts.find(|mount| mount.writable && mount.source.is_none())) {
            (Err(_), Some(mount)) => {
                store.save(mount.path.join(&name)?.as_str(), text.to_owned().into()).await
            }
            (saved, _) => self.context.resolve(&saved?),
        }
    }
}
