//! Makes signed links, for where a browser cannot send a token: a download, or an image.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::escaped;
use super::tokens::Expiry;
use crate::ArchiveFormat;
use crate::model::{Error, FilePath, Timestamp};
use crate::server::http::call::Call;
use crate::server::http::failure::{Answer, Failure};
use crate::server::http::route::{NAMESPACE, Route};
use crate::server::links::{self, Signature, Target};
use crate::server::tokens::Right;

const USUAL_LIFE: Duration = Duration::from_secs(15 * 60);
const LONGEST_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);

pub(super) fn routes() -> Vec<Route> {
    let about = ("createLink", "Sign a URL that reads one file or archive without a token");
    vec![Route::post("links", about, create).needs(Right::Read)]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LinkRequest {
    /// A file or, with `format`, a directory.
    path: String,
    /// Link to an archive of `path`.
    format: Option<ArchiveFormat>,
    /// A record number or a checkpoint. Without it, the link gives whatever is there when it is used.
    at: Option<super::time_travel::Point>,
    /// Default: 15 minutes. It is at most 7 days, and never later than the token's own end.
    expires: Option<Expiry>,
}

/// A signed URL, which needs no token.
#[derive(Serialize, JsonSchema)]
struct Link {
    /// A path and a query, to put after the server's address.
    url: String,
    /// When it stops working.
    expires: Timestamp,
}

async fn create(call: Call, request: LinkRequest) -> Answer<Link> {
    let now = call.app.store.now();
    let expires = request.expires.map_or(Ok(now.plus(USUAL_LIFE)), |expiry| expiry.after(now))?;
    if expires > now.plus(LONGEST_LIFE) {
        return Err(Failure::invalid("a link lasts at most 7 days"));
    }
    let expires = call.grant.expires.map_or(expires, |end| end.min(expires));
    let (path, at) = (FilePath::parse(&request.path)?, request.at.map(|at| at.into_text()));
    let files = match &at {
        Some(revision) => call.live()?.at(revision.as_str()).await?,
        None => call.live()?,
    };
    if files.stat(path.as_str()).await?.is_dir() && request.format.is_none() {
        return Err(Error::is_a_directory(&path)
            .with_hint("give a format, to link to an archive")
            .into());
    }
    let mut query = Vec::from_iter(at.map(|at| ("at".to_owned(), at)));
    let (route, item, end) = match request.format {
        Some(format) => {
            query.push(("path".to_owned(), path.as_str().to_owned()));
            query.push(("format".to_owned(), format.extension().to_owned()));
            (super::archives::DOWNLOAD, "", "archive".to_owned())
        }
        None => {
            let names: Vec<_> = path.names().map(escaped).collect();
            ("read", &path.as_str()[1..], format!("files/{}", names.join("/")))
        }
    };
    let target = Target { route, namespace: call.namespace(), item, query: &query };
    let signature = Signature::new(&call.grant.id, call.digest, expires, &target).to_string();
    let mut pairs = form_urlencoded::Serializer::new(String::new());
    let query = pairs.extend_pairs(&query).append_pair(links::PARAMETER, &signature).finish();
    let root = NAMESPACE.replace("{namespace}", &escaped(call.namespace()));
    Ok(Link { url: format!("{root}/{end}?{query}"), expires })
}
