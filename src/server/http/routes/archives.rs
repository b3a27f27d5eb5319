//! A directory as one zip or tar.gz file, in both directions.

use std::fs::File;
use std::io::{self, Write};

use axum::body::{Body, HttpBody};
use axum::http::{Method, header};
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::escaped;
use crate::model::{Error, FilePath, limits};
use crate::server::http::admission::RequestClass;
use crate::server::http::body::PacedBody;
use crate::server::http::call::Call;
use crate::server::http::failure::{Answer, Failure, json};
use crate::server::http::route::{Content, Route};
use crate::server::http::wire::Step;
use crate::server::links;
use crate::workspace::blocking;
use crate::{ArchiveFormat, PackOptions, Skipped, UnpackOptions};

pub(super) const DOWNLOAD: &str = "downloadArchive";
/// What an archive's headers may weigh before its size says anything about its content's.
const HEADERS_ALLOWED: u64 = 16 << 20;

pub(super) fn routes() -> Vec<Route> {
    let about = (DOWNLOAD, "Read a directory as one archive");
    let download = Route::raw(Method::GET, "archive", about, |call, _| download(call))
        .query::<Download>()
        .common(&["at", links::PARAMETER])
        .class(RequestClass::Slow);
    let about = ("uploadArchive", "Unpack an archive into a directory, as one step");
    let upload = Route::raw(Method::PUT, "archive", about, upload)
        .step()
        .common(&["actor", "turn", "message", "dry_run", "if_head"])
        .query::<Upload>()
        .reply::<Unpacked>()
        .class(RequestClass::Slow);
    vec![
        Route { reply: Content::Other("*/*"), ..download },
        Route { body: Content::Other("application/octet-stream"), ..upload },
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Download {
    /// Default: the root.
    path: Option<String>,
    /// Default: `zip`.
    format: Option<ArchiveFormat>,
    /// Also include ignored files, such as `.env`.
    #[serde(default)]
    ignored: bool,
}

async fn download(call: Call) -> Answer {
    let Download { path, format, ignored } = call.query()?;
    let (path, format) =
        (FilePath::parse(path.as_deref().unwrap_or("/"))?, format.unwrap_or_default());
    call.trail.note(|entry| entry.add_path(path.as_str()));
    let options = PackOptions::new().format(format).ignored(ignored);
    let mut pieces = call.files().await?.export_archive(path.as_str(), options).await?;
    // Damage in the first piece can still be an error. Later damage cuts the connection.
    let first = pieces.next().await.transpose()?;
    let name = if path.is_root() { "files" } else { path.name() };
    let name = format!("attachment; filename*=UTF-8''{}.{}", escaped(name), format.extension());
    let headers =
        [(header::CONTENT_TYPE, format.media_type()), (header::CONTENT_DISPOSITION, name.as_str())];
    Ok((headers, Body::from_stream(stream::iter(first.map(Ok)).chain(pieces))).into_response())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Upload {
    /// The directory that the files go to. Default: the root.
    path: Option<String>,
    /// Refuse an archive of another format. By default, its first bytes tell.
    format: Option<ArchiveFormat>,
    /// Also delete what the directory has and the archive lacks.
    #[serde(default)]
    delete: bool,
}

/// The step that unpacked an archive, with its counts.
#[derive(Serialize, JsonSchema)]
struct Unpacked {
    #[serde(flatten)]
    step: Step,
    /// How many files were added or changed.
    written: u64,
    /// How many files were there already, with the same content.
    unchanged: u64,
    /// How many were deleted because the archive lacks them.
    deleted: u64,
    /// The entries that were left out.
    skipped: Vec<Skipped>,
}

async fn upload(call: Call, body: Body) -> Answer {
    let Upload { path, format, delete } = call.query()?;
    let path = FilePath::parse(path.as_deref().unwrap_or("/"))?;
    let mut options = UnpackOptions::new().delete(delete);
    if let Some(format) = format {
        options = options.format(format);
    }
    let file = receive(&call, body).await?;
    let unpacked = call.writer()?.import_archive(file, path.as_str(), options).await;
    let step = call.step(unpacked.as_ref().map(|_| None).map_err(|e| e.clone().into())).await?;
    let crate::ImportReport { written, unchanged, deleted, skipped, .. } =
        unpacked.unwrap_or_default();
    Ok(json(&Unpacked { step, written, unchanged, deleted, skipped }))
}

/// A zip file's index is at its end, so the body goes to a temporary file that has no name.
async fn receive(call: &Call, body: Body) -> Answer<File> {
    let failed = |e: io::Error| Error::storage("keep the archive in a temporary file", &e);
    let (files, declared) = (call.live()?, body.size_hint().lower());
    let mut pieces = PacedBody::new(body, limits::ARCHIVE, call.app.settings.client_timeout)?;
    let (room, held) =
        files.clone().view(move |now| Ok((files.room(now)?, now.files.totals().1))).await?;
    // No archive is much larger than what it unpacks to, which may replace all that is here.
    let check = |size: u64| room.check_more(0, held, size.saturating_sub(HEADERS_ALLOWED) / 2);
    check(declared)?;
    let (mut file, mut size) = (blocking(move || tempfile::tempfile().map_err(failed)).await?, 0);
    while let Some(piece) = pieces.next().await? {
        size += piece.len() as u64;
        check(size)?;
        call.preconditions.describe(&piece);
        file = blocking(move || file.write_all(&piece).map(|()| file).map_err(failed)).await?;
    }
    if size == 0 {
        return Err(Failure::invalid("the body is empty; send the archive's bytes"));
    }
    Ok(file)
}
