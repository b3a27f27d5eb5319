//! Who may reach which namespaces. A token is a file named by its hash.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::own_files::{read_json, to_json};
use crate::model::{Error, ErrorKind, Hash, Result, Scope, Timestamp, limits};
use crate::{Store, Workspace, WriteOptions};

const ID_CHARS: usize = 12;

/// What a token allows.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
// A field that this version does not know might be a restriction.
#[serde(deny_unknown_fields)]
pub(crate) struct Grant {
    /// Names the token in lists and logs. It is the start of its hash.
    pub id: String,
    /// The default actor.
    pub name: Option<String>,
    pub scope: Scope,
    pub read_only: bool,
    /// It reaches only the tools.
    pub agent: bool,
    pub created: Timestamp,
    pub expires: Option<Timestamp>,
}

impl Grant {
    pub fn new(scope: Scope) -> Self {
        let (id, created) = (String::new(), Timestamp::now());
        Self { id, name: None, scope, read_only: false, agent: false, created, expires: None }
    }

    /// Makes a token, and gives this grant its id.
    pub fn mint(&mut self) -> Result<String> {
        let mut secret = [0; 32];
        crate::model::fill_random(&mut secret)?;
        let token = format!("cairn_{}", Hash::from_bytes(secret));
        self.id = digest(&token).to_string().chars().take(ID_CHARS).collect();
        Ok(token)
    }

    fn time_left(&self) -> Duration {
        self.expires.map_or(Duration::MAX, Timestamp::time_left)
    }
}

/// The stored form of a token. Tokens are 256 random bits, so a fast hash is enough to hide them.
pub(crate) fn digest(token: &str) -> Hash {
    Hash::of(token.as_bytes())
}

#[derive(Clone)]
pub(crate) struct Tokens(Workspace);

impl Tokens {
    pub fn of(store: &Store) -> Self {
        Self(store.reserved("tokens"))
    }

    pub async fn create(&self, grant: &mut Grant) -> Result<String> {
        limits::LABEL.check(grant.name.as_ref().map_or(0, String::len))?;
        let token = grant.mint()?;
        let (path, content) = (format!("/{}", digest(&token)), to_json(grant)?);
        self.0.write_with(&path, content, WriteOptions::new().if_version(0)).await?;
        Ok(token)
    }

    /// `None` for a token that is unknown, revoked or expired.
    pub async fn find(&self, digest: Hash) -> Result<Option<Grant>> {
        let grant: Option<Grant> = read_json(&self.0, &format!("/{digest}")).await?;
        Ok(grant.filter(|grant| !grant.time_left().is_zero()))
    }

    /// Oldest first, expired ones included.
    pub async fn list(&self) -> Result<Vec<Grant>> {
        let mut grants: Vec<Grant> = Vec::new();
        for file in self.0.list("/").await? {
            grants.extend(read_json(&self.0, &file.path).await?);
        }
        grants.sort_by_key(|grant| grant.created);
        Ok(grants)
    }

    /// Takes a token's id, or the token itself.
    pub async fn revoke(&self, id: &str) -> Result<()> {
        let id = if id.starts_with("cairn_") { digest(id).to_string() } else { id.to_owned() };
        let is_id = id.len() >= ID_CHARS && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let found = if is_id { self.0.glob(&format!("/{id}*")).await? } else { Vec::new() };
        match &found[..] {
            [file] => self.0.delete(&file.path).await.map(drop),
            _ => Err(Error::new(
                ErrorKind::NotFound,
                "no token has that id; `cairn token list` shows them",
            )),
        }
    }

    /// Waits until the token is revoked or has expired. Fails if the store can no longer be read.
    pub async fn wait_until_invalid(&self, digest: Hash) -> Result<()> {
        loop {
            let change = self.0.subscribe().await?;
            let Some(grant) = self.find(digest).await? else { return Ok(()) };
            let _ = tokio::time::timeout(grant.time_left(), change.notice()).await;
        }
    }

    /// Fails if the store cannot be reached. A missing store is created, with this process as its
    /// owner.
    pub async fn check(&self) -> Result<()> {
        self.0.subscribe().await?;
        self.0.head().await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn tokens_are_no_users_namespace_and_outlive_its_rules() {
        let store = Store::memory().with_quota(crate::Quota::new().files(0));
        let (tokens, mut grant) = (Tokens::of(&store), Grant::new(Scope::everything()));
        let token = tokens.create(&mut grant).await.unwrap();
        assert_eq!(store.namespaces().await.unwrap(), [""; 0]);
        assert_eq!(store.names_under("", None, 9).await.unwrap(), [""; 0]);
        assert_eq!(tokens.find(digest(&token)).await.unwrap().unwrap().id, grant.id);
        tokens.revoke(&grant.id).await.unwrap();
        assert!(tokens.find(digest(&token)).await.unwrap().is_none());
    }
}
