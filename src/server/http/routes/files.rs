//! A file's raw bytes, streamed in both directions.

use std::io;

use axum::body::{Body, HttpBody};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::IntoResponse;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use headers::{AcceptRanges, ContentLength, ContentRange, HeaderMapExt};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::io::StreamReader;

use super::changes::{self, Attributes};
use super::conditions::{self, Conditions, with_etag};
use crate::Workspace;
use crate::content::WHOLE_BLOB_MAX;
use crate::model::{FilePath, limits};
use crate::server::http::admission::RequestClass;
use crate::server::http::body::PacedBody;
use crate::server::http::call::Call;
use crate::server::http::failure::{Answer, Failure};
use crate::server::http::route::{Content, Route};
use crate::server::http::rules::check_sees_all;
use crate::tools::Action;

const PATH: &str = "files/{path}";
const BYTES: &str = "application/octet-stream";

pub(super) fn routes() -> Vec<Route> {
    let upload = |method, about| {
        let route = Route::raw(method, PATH, about, upload)
            .step()
            .headers(conditions::HEADERS)
            .under_policy();
        Route { body: Content::Other(BYTES), ..route.query::<Upload>().class(RequestClass::Slow) }
    };
    let read = Route::raw(Method::GET, PATH, ("read", "Read a file"), |call, _| download(call))
        .query::<Download>()
        .common(&["at", crate::server::links::PARAMETER])
        .under_policy()
        .class(RequestClass::Slow)
        .headers(&["Range", "If-Range", "If-Match", "If-None-Match"]);
    let about = ("delete", "Delete a file or a directory");
    let delete = Route::raw(Method::DELETE, PATH, about, |call, _| delete(call));
    vec![
        Route { reply: Content::Other("*/*"), ..read },
        upload(Method::PUT, ("write", "Create a file, or replace its content")),
        upload(Method::POST, ("append", "Add to the end of a file")),
        delete.step().headers(conditions::HEADERS).query::<Delete>().under_policy(),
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
    let Download { finalised } = call.query()?;
    let access = call.access(&[Action::Read]).await?;
    if finalised {
        check_sees_all(&access, "final")?;
    }
    let open = |files: Workspace, path: String| async move {
        let reader =
            if finalised { files.open_final(&path).await } else { files.open(&path).await }?;
        let file = reader.info().clone();
        Ok((reader, file))
    };
    let (reader, file) = access.read(&path_of(&call), open).await?;
    access.saw(&file);
    let conditions = Conditions::of(&call)?;
    if !conditions.matches(Some(&file)) {
        let message = "the file does not match If-Match";
        return Err(Failure::new(StatusCode::PRECONDITION_FAILED, "conflict", message));
    }
    if !conditions.differs(Some(&file)) {
        return Ok(with_etag(StatusCode::NOT_MODIFIED.into_response(), Some(&file)));
    }
    let part = conditions::range(&call.request.headers, &file);
    if part.as_ref().is_some_and(|part| part.is_empty()) {
        let message = format!("the range lies outside the file's {} bytes", file.size);
        let failure = Failure::new(StatusCode::RANGE_NOT_SATISFIABLE, "invalid_input", message);
        let mut response = failure.into_response();
        response.headers_mut().typed_insert(ContentRange::unsatisfied_bytes(file.size));
        return Ok(response);
    }
    let range = part.clone().unwrap_or(0..file.size);
    let mut reader = reader.range(range.clone());
    // Damage in the first piece can still be an error. Later damage cuts the connection.
    let first = reader.chunk().await?.unwrap_or_default();
    let length = range.end - range.start;
    let body = if first.len() as u64 == length {
        Body::from(first)
    } else {
        Body::from_stream(stream::iter([Ok(first)]).chain(reader.into_stream()))
    };
    let status = if part.is_some() { StatusCode::PARTIAL_CONTENT } else { StatusCode::OK };
    let mut response = with_etag((status, body).into_response(), Some(&file));
    let headers = response.headers_mut();
    let content_type = file.content_type().and_then(|name| HeaderValue::try_from(name).ok());
    headers.insert(header::CONTENT_TYPE, content_type.unwrap_or(HeaderValue::from_static(BYTES)));
    headers.insert(header::CONTENT_DISPOSITION, HeaderValue::from_static("attachment"));
    headers.typed_insert(ContentLength(length));
    headers.typed_insert(AcceptRanges::bytes());
    if let Some(extent) = part.and_then(|part| ContentRange::bytes(part, file.size).ok()) {
        headers.typed_insert(extent);
    }
    Ok(response)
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

async fn upload(call: Call, body: Body) -> Answer {
    let Upload { if_version, mime_type, executable, metadata, artifact_kind } = call.query()?;
    let metadata = metadata.as_deref().map(serde_json::from_str).transpose();
    let metadata = metadata.map_err(|_| Failure::invalid("metadata is a JSON object"))?;
    let appends = call.request.method == Method::POST;
    let options = Attributes { if_version, mime_type, executable, metadata, artifact_kind }
        .options()
        .append(appends);
    let access = call.access(&[if appends { Action::Append } else { Action::Write }]).await?;
    let path = path_of(&call);
    let (storage, stored_path) = access.storage_of(&FilePath::parse(&path)?);
    conditions::bind(&call, &stored_path)?;
    let declared = body.size_hint().exact();
    let is_long = declared.is_none_or(|size| size > WHOLE_BLOB_MAX as u64);
    let mut pieces = PacedBody::new(body, limits::FILE, call.app.settings.client_timeout)?;
    let mut broken = None;
    let written = async {
        if let Some(size) = declared {
            storage.check_room(&stored_path, size).await?;
        }
        if is_long {
            storage.check_preconditions(&call.preconditions).await?;
        }
        let source = stream::unfold((&mut pieces, &mut broken), |(pieces, broken)| async {
            let piece = next(&call, pieces).await.transpose()?.map_err(|failure| {
                *broken = Some(failure);
                io::Error::other("the body failed")
            });
            Some((piece, (pieces, broken)))
        });
        let source = StreamReader::new(Box::pin(source.fuse()));
        Ok(Some(access.write_stream(&path, source, options).await?))
    };
    let outcome: Answer<_> = written.await;
    if let Some(failure) = broken {
        return Err(failure);
    }
    let outcome = access.settle(outcome, !appends).await;
    // A retry is recognised by a hash of the whole request, so the rest of the body must be read.
    if outcome.is_err() && storage.knows_key(&call.preconditions).await? {
        while next(&call, &mut pieces).await?.is_some() {}
    }
    conditions::answer(&call, outcome).await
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

async fn delete(call: Call) -> Answer {
    let (query, path): (Delete, _) = (call.query()?, path_of(&call));
    let _running = call.permit.wait_to_run().await;
    let given = path.clone();
    let delete = move |access| changes::delete(access, given, query.recursive);
    changes::on_one_file(call, Action::Delete, path, delete).await
}
