//! The `[embeddings]` table: an OpenAI-compatible endpoint as the store's embedder.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use reqwest::{Client, StatusCode, Url};
use serde::Deserialize;
use serde_json::json;

use crate::backend::async_trait;
use crate::model::quoted;
use crate::{Embedder, Error, ErrorKind, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: usize = 32 << 20;
/// The waits before a busy endpoint is asked again.
const RETRY_DELAYS: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct EmbeddingsTable {
    url: String,
    model: String,
    /// The environment variable that holds the key.
    api_key_env: Option<String>,
    timeout_seconds: Option<u32>,
    #[serde(default)]
    query_prefix: String,
    #[serde(default)]
    passage_prefix: String,
}

impl EmbeddingsTable {
    pub fn build(&self) -> Result<Arc<dyn Embedder>> {
        let url =
            Url::parse(&self.url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let mut url = url.ok_or_else(|| {
            Error::invalid("`url` in [embeddings] is not an HTTP address")
                .with_hint("write it as in http://localhost:11434/v1")
        })?;
        let path = url.path().trim_end_matches('/').trim_end_matches("/embeddings").to_owned();
        url.set_path(&format!("{path}/embeddings"));
        if self.model.is_empty() || self.timeout_seconds == Some(0) {
            return Err(Error::invalid("[embeddings] needs a model, and a timeout above 0"));
        }
        let key = self.api_key_env.as_deref().map(authorization).transpose()?;
        let name = format!("{}\n{}", self.model, self.passage_prefix);
        Ok(Arc::new(Endpoint { table: self.clone(), url, key, name, client: OnceLock::new() }))
    }
}

fn authorization(variable: &str) -> Result<HeaderValue> {
    let key = std::env::var(variable).ok().filter(|key| !key.trim().is_empty());
    let header = key.and_then(|key| HeaderValue::try_from(format!("Bearer {}", key.trim())).ok());
    let mut header = header.ok_or_else(|| {
        Error::invalid(format!("the environment variable {} holds no key", quoted(variable)))
            .with_hint("set it, or leave out `api_key_env` in [embeddings]")
    })?;
    header.set_sensitive(true);
    Ok(header)
}

struct Endpoint {
    table: EmbeddingsTable,
    url: Url,
    key: Option<HeaderValue>,
    /// The model's name, and all else that changes a passage's vector.
    name: String,
    /// Made at the first search, since loading the system's certificates takes time.
    client: OnceLock<reqwest::Result<Client>>,
}

#[derive(Deserialize)]
struct Answer {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Endpoint {
    /// It names only the host, since the rest of an address may hold a secret.
    fn failure(&self, what: impl std::fmt::Display) -> Error {
        let host = self.url.origin().ascii_serialization();
        Error::new(ErrorKind::Unavailable, format!("the embeddings endpoint at {host} {what}"))
            .with_hint("search with the mode 'bm25', or check [embeddings] in the configuration")
    }

    fn unreachable(&self, error: &reqwest::Error) -> Error {
        if error.is_timeout() {
            return self.failure("did not answer in time");
        }
        let causes = std::iter::successors(std::error::Error::source(error), |e| e.source());
        let cause = causes.last().map(|cause| format!(": {cause}"));
        self.failure(format_args!("cannot be reached{}", cause.unwrap_or_default()))
    }

    fn client(&self) -> Result<&Client> {
        let client = self.client.get_or_init(|| {
            // This fails if a provider is installed already, which then serves.
            #[expect(deprecated, reason = "ring builds in a fraction of the time of aws-lc")]
            let _ = rustls::crypto::ring::default_provider().install_default();
            let timeout = Duration::from_secs(self.table.timeout_seconds.unwrap_or(60).into());
            let mut builder = Client::builder().connect_timeout(CONNECT_TIMEOUT).timeout(timeout);
            if self.url.scheme() == "http" {
                // A machine without certificates can still reach a local model.
                builder = builder.tls_certs_only([]);
            }
            builder.redirect(reqwest::redirect::Policy::none()).build()
        });
        client.as_ref().map_err(|error| self.unreachable(error))
    }

    async fn post(&self, body: String) -> Result<(StatusCode, Vec<u8>)> {
        let mut request = self.client()?.post(self.url.clone());
        if let Some(key) = &self.key {
            request = request.header(AUTHORIZATION, key);
        }
        let sent = request.header(CONTENT_TYPE, "application/json").body(body).send().await;
        let (mut response, mut answer) = (sent.map_err(|e| self.unreachable(&e))?, Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(|e| self.unreachable(&e))? {
            answer.extend_from_slice(&chunk);
            if answer.len() > MAX_ANSWER_BYTES {
                return Err(self.failure("gave an answer of over 32 MiB"));
            }
        }
        Ok((response.status(), answer))
    }

    async fn request(&self, input: Vec<String>) -> Result<Vec<Vec<f32>>> {
        let body = json!({"model": self.table.model, "input": input}).to_string();
        let (mut status, mut answer) = self.post(body.clone()).await?;
        for delay in RETRY_DELAYS {
            if matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
                tokio::time::sleep(delay).await;
                (status, answer) = self.post(body.clone()).await?;
            }
        }
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            // Such an answer may quote the key.
            return Err(self.failure(format_args!("refused the key ({status})")));
        }
        if !status.is_success() {
            let text: String = String::from_utf8_lossy(&answer).chars().take(300).collect();
            return Err(self.failure(format_args!("answered {status}: {}", quoted(&text))));
        }
        let Answer { mut data } = serde_json::from_slice(&answer)
            .map_err(|_| self.failure("did not answer with embeddings in OpenAI's form"))?;
        data.sort_by_key(|item| item.index);
        Ok(data.into_iter().map(|item| item.embedding).collect())
    }
}

#[async_trait]
impl Embedder for Endpoint {
    fn model(&self) -> &str {
        &self.name
    }

    async fn embed(&self, passages: &[String]) -> Result<Vec<Vec<f32>>> {
        let prefix = &self.table.passage_prefix;
        self.request(passages.iter().map(|passage| format!("{prefix}{passage}")).collect()).await
    }

    async fn embed_query(&self, query: &str) -> Result<Vec<f32>> {
        let input = vec![format!("{}{query}", self.table.query_prefix)];
        Ok(self.request(input).await?.pop().unwrap_or_default())
    }
}
