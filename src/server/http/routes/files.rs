//! A file's raw bytes, streamed in both directions.

use std::io;

use axum::body::{Body, HttpBody};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::io::StreamReader;

use super::changes::Attributes;
use super::conditions::{self, Conditions, etag};
use crate::content::WHOLE_BLOB_MAX;
use crate::model::{FileInfo, FilePath, limits};
use crate::server::http::admission::RequestClass;
use crate::server::http::body::PacedBody;
use crate::server::http::call::Call;
use crate::server::http::failure::{Answer, Failure, json};
use crate::server::http::route::{Content, IDEMPOTENCY_KEY, Route};

const PATH: &str = "files/{path}";
const BYTES: &str = "application/octet-stream";
const CONDITIONAL: &[&str] = &[IDEMPOTENCY_KEY, "If-Match", "If-None-Match"];

pub(super) fn routes() -> Vec<Route> {
    let upload = |method, about| {
        let route = Route::raw(method, PATH, about, upload).step().headers(CONDITIONAL);
        Route { body: Content::Other(BYTES), ..route.query::<Upload>().class(RequestClass::Slow) }
    };
    let read = Route::raw(Method::GET, PATH, ("read", "Read a file"), |call, _| download(call))
        .query::<Download>()
        .common(&["at"])
        .class(RequestClass::Slow)
        .headers(&["Range", "If-Range", "If-Match", "If-None-Match"]);
    let about = ("delete", "Delete a file or a directory");
    let delete = Route::raw(Method::DELETE, PATH, about, |call, _| delete(call));
    vec![
        Route { reply: Content::Other("*/*"), ..read },
        upload(Method::PUT, ("write", "Create a file, or replace its content")),
        upload(Method::POST, ("append", "Add to the end of a file")),
        delete.step().headers(CONDITIONAL).query::<Delete>(),
    ]
}

fn path_of(call: &Call) -> String {
    format!("/{}", call.item)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Download {
    /// Read the content that the file had when it was last finalised.
    #[serde(default, rename = "final")]
    finalised: bool,
}

async fn download(call: Call) -> Answer {
    let (query, files): (Download, _) = (call.query()?, call.files().await?);
    let path = path_of(&call);
    let reader =
        if query.finalised { files.open_final(&path).await } else { files.open(&path).await }?;
    let (file, conditions) = (reader.info().clone(), Conditions::of(&call)?);
    if !conditions.matches(Some(&file)) {
        let message = "the file does not match If-Match";
        return Err(Failure::new(StatusCode::PRECONDITION_FAILED, "conflict", message));
    }
    let tag = (header::ETAG, etag(&file));
    if !conditions.differs(Some(&file)) {
        return Ok(with(StatusCode::NOT_MODIFIED.into_response(), [tag]));
    }
    let is_current = call.header("If-Range")?.is_none_or(|held| held == tag.1);
    let asked = call.header("Range")?.filter(|_| is_current);
    let part = asked.and_then(|asked| conditions::range(asked, file.size));
    if part.as_ref().is_some_and(|part| part.is_empty()) {
        let message = format!("the range lies outside the file's {} bytes", file.size);
        let failure = Failure::new(StatusCode::RANGE_NOT_SATISFIABLE, "invalid_input", message);
        let extent = (header::CONTENT_RANGE, format!("bytes */{}", file.size));
        return Ok(with(failure.into_response(), [extent]));
    }
    let range = part.clone().unwrap_or(0..file.size);
    let mut reader = reader.range(range.clone());
    // Damage in the first piece can still be an error. Later damage cuts the connection.
    let first = reader.chunk().await?.unwrap_or_default();
    let body = match first.len() as u64 == range.end - range.start {
        true => Body::from(first),
        false => Body::from_stream(stream::iter([Ok(first)]).chain(reader.into_stream())),
    };
    let status = if part.is_some() { StatusCode::PARTIAL_CONTENT } else { StatusCode::OK };
    let extent = part.map(|part| format!("bytes {}-{}/{}", part.start, part.end - 1, file.size));
    let headers = [
        tag,
        (header::CONTENT_TYPE, file.content_type().unwrap_or(BYTES).to_owned()),
        (header::CONTENT_LENGTH, (range.end - range.start).to_string()),
        (header::CONTENT_DISPOSITION, "attachment".to_owned()),
        (header::ACCEPT_RANGES, "bytes".to_owned()),
    ];
    let headers = headers.into_iter().chain(extent.map(|extent| (header::CONTENT_RANGE, extent)));
    Ok(with((status, body).into_response(), headers))
}

fn with(
    mut response: Response,
    headers: impl IntoIterator<Item = (HeaderName, String)>,
) -> Response {
    let valid = |(name, value): (_, String)| Some((name, HeaderValue::try_from(value).ok()?));
    response.headers_mut().extend(headers.into_iter().filter_map(valid));
    response
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Upload {
    /// Go ahead only if the file has this version; 0 means that it must not exist.
    if_version: Option<u64>,
    mime_type: Option<String>,
    executable: Option<bool>,
    /// A JSON object to keep with the file.
    metadata: Option<String>,
    /// Marks the file as an artifact of this kind.
    artifact_kind: Option<String>,
}

async fn upload(mut call: Call, body: Body) -> Answer {
    let Upload { if_version, mime_type, executable, metadata, artifact_kind } = call.query()?;
    let metadata = metadata.as_deref().map(serde_json::from_str).transpose();
    let metadata = metadata.map_err(|_| Failure::invalid("metadata is a JSON object"))?;
    let options = Attributes { if_version, mime_type, executable, metadata, artifact_kind }
        .options()
        .append(call.request.method == Method::POST);
    let is_conditional = add_conditions(&mut call)?;
    let declared = body.size_hint().exact();
    let is_long = declared.is_none_or(|size| size > WHOLE_BLOB_MAX as u64);
    let mut pieces = PacedBody::new(body, limits::FILE, call.app.settings.client_timeout)?;
    let (writer, mut broken) = (call.writer()?, None);
    let written = async {
        if let Some(size) = declared {
            writer.check_room(&path_of(&call), size).await?;
        }
        if is_long {
            writer.check_preconditions(&call.preconditions).await?;
        }
        let source = stream::unfold((&mut pieces, &mut broken), |(pieces, broken)| async {
            let piece = next(&call, pieces).await.transpose()?.map_err(|failure| {
                *broken = Some(failure);
                io::Error::other("the body failed")
            });
            Some((piece, (pieces, broken)))
        });
        let source = StreamReader::new(Box::pin(source.fuse()));
        Ok(Some(writer.write_stream(&path_of(&call), source, options).await?))
    };
    let outcome: Answer<_> = written.await;
    if let Some(failure) = broken {
        return Err(failure);
    }
    // Only all of a request tells whether it is a repeat.
    if outcome.is_err() && writer.knows_key(&call.preconditions).await? {
        while next(&call, &mut pieces).await?.is_some() {}
    }
    answer(&call, outcome, is_conditional).await
}

async fn next(call: &Call, pieces: &mut PacedBody) -> Answer<Option<Bytes>> {
    Ok(pieces.next().await?.inspect(|piece| call.preconditions.describe(piece)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Delete {
    /// Delete a directory with all that it holds.
    #[serde(default)]
    recursive: bool,
}

async fn delete(mut call: Call) -> Answer {
    let (query, is_conditional): (Delete, _) = (call.query()?, add_conditions(&mut call)?);
    let _running = call.permit.wait_to_run().await;
    let outcome = super::changes::delete(&call.writer()?, &path_of(&call), query.recursive).await;
    answer(&call, outcome, is_conditional).await
}

/// Returns whether the request has any.
fn add_conditions(call: &mut Call) -> Answer<bool> {
    let (conditions, path) = (Conditions::of(call)?, FilePath::parse(&path_of(call))?);
    let are_given = conditions.are_given();
    if are_given {
        let hold =
            move |file: Option<&FileInfo>| conditions.matches(file) && conditions.differs(file);
        call.set_preconditions(|preconditions| preconditions.if_file(path, hold))?;
    }
    Ok(are_given)
}

async fn answer(call: &Call, outcome: Answer<Option<FileInfo>>, is_conditional: bool) -> Answer {
    let step = call.step(outcome).await.map_err(|mut failure| {
        if is_conditional && failure.kind == "conflict" {
            failure.status = StatusCode::PRECONDITION_FAILED;
        }
        failure
    })?;
    Ok(with(json(&step), step.file.as_ref().map(|file| (header::ETAG, etag(file)))))
}
