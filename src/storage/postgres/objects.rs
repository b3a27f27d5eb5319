//! Large blobs in an object store. Each is at most a few MiB, so one request carries it.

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

/// For a request with the library's own retries, which back off.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(45);
const NAME_CHARS: usize = 32;

pub(super) struct Objects {
    store: Arc<dyn ObjectStore>,
    prefix: Path,
}

impl Objects {
    /// Sends no request.
    pub fn open(url: &str) -> Result<Self> {
        let wrong = |why: &str| Error::invalid(format!("`objects` is wrong: {why}"));
        let example = "give one like s3://bucket/prefix, with its credentials in the environment";
        let url =
            Url::parse(url).ok().filter(|url| url.password().is_none() && url.query().is_none());
        let url = url.ok_or_else(|| wrong(example))?;
        let (store, prefix): (Box<dyn ObjectStore>, _) = match ObjectStoreScheme::parse(&url) {
            Err(_) | Ok((ObjectStoreScheme::Memory, _)) => return Err(wrong(example)),
            Ok((ObjectStoreScheme::Local, path)) => {
                (Box::new(LocalFileSystem::new().with_fsync(true)), path)
            }
            Ok(_) => {
                // An application may have chosen another already.
                let _ = super::tls::provider().install_default();
                let opened = object_store::parse_url_opts(&url, settings());
                opened.map_err(|error| wrong(&without_secrets(causes(&error))))?
            }
        };
        Ok(Self { store: store.into(), prefix })
    }

    /// The part that is one store's own.
    pub fn of_store(self, id: u64) -> Self {
        Self { prefix: self.prefix.join(format!("{id:016x}")), ..self }
    }

    /// No two uploads share a name, so deleting a dead object never hits a live one.
    pub fn new_name() -> Result<String> {
        Ok(format!("{:016x}{:016x}", random_id()?, random_id()?))
    }

    /// Fails unless an object can be written and deleted.
    pub async fn check(&self) -> Result<()> {
        let name = Self::new_name()?;
        self.put(&name, Bytes::new()).await?;
        self.delete(&[name]).await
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

    /// The library follows the pages.
    pub fn names(&self) -> BoxStream<'static, Result<String>> {
        let is_ours =
            |name: &&str| name.len() == NAME_CHARS && name.bytes().all(|b| b.is_ascii_hexdigit());
        let name = move |object: object_store::ObjectMeta| async move {
            Ok(object.location.filename().filter(is_ours).map(str::to_owned))
        };
        self.store.list(Some(&self.prefix)).map_err(failed).try_filter_map(name).boxed()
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

/// Only these: the library would also take a bare `TOKEN` or `ENDPOINT` for its own.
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
