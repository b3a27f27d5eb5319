//! Puts a long tool output in a file, and gives the model a stub in its place.

use std::cmp::Reverse;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::output::{Output, clipped};
use crate::WriteOptions;
use crate::backend::{Context, FilesystemBackend, Mount, create_new};
use crate::model::{
    Error, ErrorKind, FileInfo, FilePath, Hash, Result, Timestamp, parse_age, quoted, random_id,
};

/// Under the workspace root.
pub(in crate::tools) const DIRECTORY: &str = "tool-outputs";
const ID_CHARS: usize = 64;

/// When a tool's output goes to a file under `tool-outputs/`, and how long it stays.
///
/// The file is named after the tool and the context's value `call_id`, if it has one.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Offload {
    enabled: bool,
    threshold_chars: usize,
    preview_lines: usize,
    preview_chars: usize,
    max_bytes: u64,
    #[serde(deserialize_with = "age")]
    time_to_live: Duration,
    exempt: Vec<String>,
}

fn age<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    parse_age(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

impl Default for Offload {
    fn default() -> Self {
        Self {
            enabled: true,
            threshold_chars: 40_000,
            preview_lines: 10,
            preview_chars: 2000,
            max_bytes: 256 << 20,
            time_to_live: Duration::from_secs(3 * 60 * 60),
            exempt: Vec::new(),
        }
    }
}

impl Offload {
    /// Offloads above 40,000 characters, and keeps up to 256 MiB for three hours.
    pub fn new() -> Self {
        Self::default()
    }

    /// With `false`, every output goes to the model as it is.
    pub fn enabled(self, enabled: bool) -> Self {
        Self { enabled, ..self }
    }

    /// The longest output that is not offloaded, in UTF-16 units.
    pub fn threshold_chars(self, threshold_chars: usize) -> Self {
        Self { threshold_chars, ..self }
    }

    /// The most lines and characters of the output that the stub shows. Default: 10 and 2,000.
    pub fn preview(self, lines: usize, chars: usize) -> Self {
        Self { preview_lines: lines, preview_chars: chars, ..self }
    }

    /// The oldest outputs go while all of them together are larger. The newest always stays.
    pub fn max_bytes(self, max_bytes: u64) -> Self {
        Self { max_bytes, ..self }
    }

    /// Older outputs go when the next one is stored.
    pub fn time_to_live(self, time_to_live: Duration) -> Self {
        Self { time_to_live, ..self }
    }

    /// Never offloads the output of the tool `name`. Tools that read or list are exempt anyway.
    pub fn exempt(mut self, name: impl Into<String>) -> Self {
        self.exempt.push(name.into());
        self
    }

    pub(in crate::tools) fn exempted(&self) -> impl Iterator<Item = &str> {
        self.exempt.iter().map(String::as_str)
    }

    /// Whether the outputs of the tool that has these `names` may be offloaded.
    pub(in crate::tools) fn applies_to(&self, names: &[String]) -> bool {
        self.enabled && !names.iter().any(|name| self.exempt.contains(name))
    }

    fn stub(&self, text: &str, [chars, limit]: [usize; 2], path: &str, read_tool: &str) -> String {
        let pretty = text.parse::<Value>().map(|json| format!("{json:#}"));
        let lines = pretty.as_deref().unwrap_or(text).lines().take(self.preview_lines);
        let preview = clipped(&lines.collect::<Vec<_>>().join("\n"), self.preview_chars);
        format!(
            "[Tool output offloaded: {} chars exceeded the {}-char limit.\n\
             Full output saved to: {path}\nPreview (first {} lines):\n{preview}\n\
             Read the full output with the {read_tool} tool at the path above.]",
            grouped(chars),
            grouped(limit),
            preview.lines().count(),
        )
    }
}

/// Stores the long outputs of one call.
pub(in crate::tools) struct OutputStore<'a> {
    pub files: &'a dyn FilesystemBackend,
    pub context: Context,
    pub mounts: &'a [Mount],
    pub offload: &'a Offload,
    pub is_read_only: bool,
    /// The page size, if one is set. A longer output is offloaded whatever the threshold.
    pub page_bytes: Option<usize>,
    /// By the clock that stamps the files.
    pub now: Timestamp,
}

impl OutputStore<'_> {
    /// `output`, or a stub if it is too long and could be stored.
    pub async fn shorten(&self, mut output: Output, tool: &str, read_tool: &str) -> Output {
        let chars = output.text.encode_utf16().count();
        let limit = self.offload.threshold_chars.min(self.page_bytes.unwrap_or(usize::MAX));
        if chars <= limit {
            return output;
        }
        let id: String = match self.context.value("call_id") {
            Ok(id) => (id.chars().take(ID_CHARS))
                .map(|c| if c.is_ascii_alphanumeric() || "._-".contains(c) { c } else { '_' })
                .collect(),
            Err(_) => Hash::of(output.text.as_bytes()).to_string().chars().take(16).collect(),
        };
        let path = format!("{DIRECTORY}/{tool}-{id}.txt");
        match self.save(&path, output.text.clone().into()).await {
            Ok(path) => {
                output.text = self.offload.stub(&output.text, [chars, limit], &path, read_tool);
                if let Some(result) = output.structured.as_object_mut() {
                    result.insert("offloadedTo".to_owned(), path.into());
                }
            }
            Err(error) => tracing::warn!(%error, "a long tool output could not be offloaded"),
        }
        output
    }

    /// Stores `content` at `path`, or beside it if that is taken, and returns where. Guardrails and
    /// undo pass over it, and older outputs in its directory are collected.
    pub async fn save(&self, path: &str, content: Bytes) -> Result<String> {
        let target = self.destination(path).await?;
        let write = async |target: &FilePath| {
            let marked =
                Map::from_iter([FileInfo::tool_output_mark(target.name(), Hash::of(&content))]);
            let options = WriteOptions::new().metadata(marked);
            create_new(self.files, target.as_str(), content.clone(), options, &self.context).await
        };
        let (path, newest) = match write(&target).await {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                let (stem, ending) = path.strip_suffix(".txt").map_or((path, ""), |s| (s, ".txt"));
                let path = format!("{stem}-{:016x}{ending}", random_id()?);
                let written = write(&self.destination(&path).await?).await?;
                (path, written)
            }
            written => (path.to_owned(), written?),
        };
        if let Err(error) = self.collect(&newest).await {
            tracing::warn!(%error, "old tool outputs could not be collected");
        }
        Ok(path)
    }

    /// No guard checks the write, so it may not follow a symlink or leave the writable mounts.
    async fn destination(&self, path: &str) -> Result<FilePath> {
        let context = &self.context;
        let denied =
            |why: &str| Error::new(ErrorKind::PermissionDenied, format!("{} {why}", quoted(path)));
        if self.is_read_only {
            return Err(denied("is in a read-only workspace"));
        }
        let root = self.files.real_path(&context.resolve(".")?, context).await?;
        let target = FilePath::parse(&context.clone().with_workspace_root(root).resolve(path)?)?;
        if self.files.real_path(target.as_str(), context).await? != target.as_str() {
            return Err(denied("leads through a symlink"));
        }
        if let Some(mount) = Mount::covering(self.mounts, &target) {
            mount.check_writable(&target)?;
        }
        Ok(target)
    }

    async fn collect(&self, newest: &FileInfo) -> Result<()> {
        let context = &self.context;
        let Some(directory) = FilePath::parse(&newest.path)?.parent() else { return Ok(()) };
        let Offload { max_bytes, time_to_live, .. } = *self.offload;
        let mut files = self.files.list_dir(directory.as_str(), context).await?;
        // What a concurrent call has stored since is newer still.
        files.retain(|file| {
            file.is_tool_output() && file.path != newest.path && file.version <= newest.version
        });
        files.sort_by_key(|file| Reverse((file.modified, file.version)));
        let (oldest, mut bytes) = (self.now.minus(time_to_live), newest.size);
        for file in files {
            bytes = bytes.saturating_add(file.size);
            if bytes > max_bytes || file.modified <= oldest {
                self.files.delete(&file.path, false, context).await?;
            }
        }
        Ok(())
    }
}

fn grouped(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
