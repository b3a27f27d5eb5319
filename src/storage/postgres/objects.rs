//! Large blobs in an object store. Each is at most a few MiB, so one request carries it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, ObjectStoreScheme};
use url::Url;

use super::failure::causes;
use crate::model::{Error, ErrorKind, Result, random_id};

/// For one request, with all the library's retries of it.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(45);
pub(super) const MAX_PARALLEL_REQUESTS: usize = 16;
const SUFFIX_CHARS: usize = 32;
/// The object whose presence shows that a URL leads to the store's objects.
const MARKER: &str = "cairn-store";

/// An object's name is its owner's tag, a hyphen and this. No two uploads share a name, so deleting
/// an unused object never hits one in use.
pub(super) fn new_suffix() -> Result<String> {
    Ok(format!("{:016x}{:016x}", random_id()?, random_id()?))
}

/// Empty for an object of format 1, whose name is only a suffix.
pub(super) fn tag_of(name: &str) -> &str {
    name.split_once('-').map_or("", |(tag, _)| tag)
}

fn is_object_name(name: &str) -> bool {
    let (tag, suffix) = name.split_once('-').unwrap_or(("", name));
    let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hex(tag) && is_hex(suffix) && suffix.len() == SUFFIX_CHARS
}

/// One store's part of an object store.
pub(super) struct Objects {
    pub url: String,
    /// The store's id.
    pub id: i64,
    store: Arc<dyn ObjectStore>,
    prefix: Path,
    /// Where the objects are, for a `file://` URL.
    directory: Option<PathBuf>,
}

impl Objects {
    /// Sends no request.
    pub fn open(given: String, id: i64) -> Result<Self> {
        let wrong = |why: &str| Error::invalid(format!("`objects` is wrong: {why}"));
        let example = "give one like s3://bucket/prefix, with its credentials in the environment";
        let url =
            Url::parse(&given).ok().filter(|url| url.password().is_none() && url.query().is_none());
        let url = url.ok_or_else(|| wrong(example))?;
        let (store, prefix): (Box<dyn ObjectStore>, _) = match ObjectStoreScheme::parse(&url) {
            Err(_) | Ok((ObjectStoreScheme::Memory, _)) => return Err(wrong(example)),
            Ok((ObjectStoreScheme::Local, path)) => {
                (Box::new(LocalFileSystem::new().with_fsync(true)), path)
            }
            Ok(_) => {
                // This fails if the application has installed a provider, which then serves.
                let _ = super::tls::provider().install_default();
                let opened = object_store::parse_url_opts(&url, settings());
                opened.map_err(|error| wrong(&without_secrets(causes(&error))))?
            }
        };
        let own = format!("{id:016x}");
        let path = url.to_file_path().ok().filter(|_| url.scheme() == "file");
        let directory = path.map(|path| path.join(&own));
        Ok(Self { url: given, id, store: store.into(), prefix: prefix.join(own), directory })
    }

    pub fn is_directory(&self) -> bool {
        self.directory.is_some()
    }

    pub fn is_missing_directory(&self) -> bool {
        self.directory.as_ref().is_some_and(|directory| !directory.is_dir())
    }

    /// What [`mark`](Self::mark) wrote, if it was called for this place.
    pub async fn marker(&self) -> Result<Option<String>> {
        Ok(self.get(MARKER).await?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// `creator` is the tag of the database that found the place empty and filled it, or is empty.
    pub async fn mark(&self, creator: &str) -> Result<()> {
        self.put(MARKER, Bytes::copy_from_slice(creator.as_bytes())).await
    }

    pub async fn has(&self, name: &str) -> Result<bool> {
        in_time(async {
            match self.store.head(&self.path(name)).await {
                Err(object_store::Error::NotFound { .. }) => Ok(false),
                found => found.map(|_| true),
            }
        })
        .await
    }

    pub async fn put(&self, name: &str, bytes: Bytes) -> Result<()> {
        in_time(self.store.put(&self.path(name), bytes.into())).await.map(drop)
    }

    pub async fn get(&self, name: &str) -> Result<Option<Bytes>> {
        in_time(async {
            match self.store.get(&self.path(name)).await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                found => found?.bytes().await.map(Some),
            }
        })
        .await
    }

    /// Each object's name and size.
    pub fn list(&self) -> BoxStream<'static, Result<(String, u64)>> {
        let describe = |object: object_store::ObjectMeta| async move {
            let name = object.location.filename().filter(|name| is_object_name(name));
            Ok(name.map(|name| (name.to_owned(), object.size)))
        };
        self.store.list(Some(&self.prefix)).map_err(failed).try_filter_map(describe).boxed()
    }

    pub async fn delete(&self, names: &[String]) -> Result<()> {
        let paths: Vec<_> = names.iter().map(|name| Ok(self.path(name))).collect();
        let deleted = self.store.delete_stream(stream::iter(paths).boxed()).map(|one| match one {
            Err(object_store::Error::NotFound { .. }) => Ok(()),
            other => other.map(drop),
        });
        in_time(deleted.try_collect()).await
    }

    fn path(&self, name: &str) -> Path {
        self.prefix.clone().join(name)
    }
}

/// The cloud providers' variables. Given all variables, the library would also use an unrelated
/// `TOKEN` or `ENDPOINT`.
fn settings() -> impl Iterator<Item = (String, String)> {
    let all = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    all.filter(|(name, _)| {
        ["AWS_", "GOOGLE_", "AZURE_"].iter().any(|start| name.starts_with(start))
    })
}

/// A server's refusal may quote the request that it refused.
fn without_secrets(text: String) -> String {
    let is_secret = |name: &str| ["KEY", "SECRET", "TOKEN"].iter().any(|word| name.contains(word));
    let secrets = settings().filter(|(name, value)| is_secret(name) && !value.is_empty());
    let text = secrets.fold(text, |text, (_, secret)| text.replace(&secret, "…"));
    // A shared access signature is in the query.
    let words =
        text.split_whitespace().map(|word| word.split_once('?').map_or(word, |(start, _)| start));
    words.collect::<Vec<_>>().join(" ")
}

async fn in_time<T>(request: impl Future<Output = object_store::Result<T>>) -> Result<T> {
    let answer = tokio::time::timeout(REQUEST_TIMEOUT, request).await;
    answer.map_err(|_| unavailable("no answer in time"))?.map_err(failed)
}

fn failed(error: object_store::Error) -> Error {
    unavailable(&without_secrets(causes(&error)))
}

fn unavailable(why: &str) -> Error {
    Error::new(ErrorKind::Unavailable, format!("cannot use the object store: {why}"))
}
