//! The shapes of Crux's results.

use serde_json::{Value, json};

use crate::backend::Mount;
use crate::model::{FileInfo, FilePath};
use crate::tools::common::output::Output;
use crate::tools::spec::Call;

pub(super) const PLAIN_TEXT: &str = "text/plain";
pub(super) const JSON: &str = "application/json";
/// Crux reports a file up to this size as stored inline.
const INLINE_BYTES: u64 = 64_000;

/// A `File` or a `Dir`.
pub(in crate::tools) fn entry(call: &Call, info: &FileInfo) -> Value {
    let mount = Mount::covering(&call.settings.mounts, &FilePath::from_key(&info.path));
    let mount = mount.map_or("/", |mount| mount.path.as_str());
    if info.is_dir() {
        return json!({"kind": "directory", "path": info.path, "mount": mount});
    }
    let mut file = json!({
        "kind": "file",
        "path": info.path,
        "mimeType": text_type(info),
        "size": info.size,
        "mount": mount,
        "storage": if info.size <= INLINE_BYTES { "inline" } else { "asset" },
        "createdAt": info.created.as_millis(),
        "updatedAt": info.modified.as_millis(),
        "version": info.version,
    });
    let artifact = info.artifact.as_ref();
    let optional = [
        ("metadata", json!(info.metadata)),
        ("status", json!(artifact.map(|artifact| artifact.status))),
        ("artifactKind", json!(artifact.map(|artifact| &artifact.kind))),
    ];
    for (name, value) in optional.into_iter().filter(|(_, value)| !value.is_null()) {
        file[name] = value;
    }
    file
}

/// The type of a file that is not known to be binary.
pub(crate) fn text_type(info: &FileInfo) -> &str {
    info.content_type().unwrap_or(PLAIN_TEXT)
}

/// The output of a tool that changed a file. The model is shown only the fields it can use.
pub(in crate::tools) fn changed(result: Value) -> Output {
    const HIDDEN: [&str; 5] = ["kind", "mount", "createdAt", "updatedAt", "preview"];
    let mut shown = result.clone();
    if let Some(fields) = shown.as_object_mut() {
        fields.retain(|name, _| !HIDDEN.contains(&name.as_str()));
    }
    Output::new(shown.to_string(), result)
}

pub(super) fn labelled(label: &str, result: Value) -> Output {
    Output::new(json!({"label": label, "result": result}).to_string(), result)
}

/// A page of results. Where more follow, it says so and how to get them.
pub(super) fn page(label: &str, mut result: Value, cursor: Option<String>) -> Output {
    if let Some(cursor) = cursor {
        result["truncated"] = true.into();
        result["cursor"] = cursor.into();
        result["note"] = "More results follow. Repeat the call with this cursor.".into();
    }
    labelled(label, result)
}
