//! Who may reach which namespaces. A token is a file named by its hash, which holds its [`Grant`].
//!
//! A token that expires also has an empty file in [`EXPIRIES`], whose name starts with that time. So
//! the expired ones are found without reading the others.

mod grant;

use std::sync::Arc;
use std::time::Instant;

pub(crate) use self::grant::{Grant, Right};
use crate::content::Files;
use crate::model::{Error, ErrorKind, FileKind, FilePath, Hash, Operation, Result, Timestamp};
use crate::workspace::{Draft, TOKENS, blocking, read_own_json};
use crate::{Store, Workspace};

const ID_CHARS: usize = 12;
const EXPIRIES: &str = "/expiries/";
/// The most expired tokens that one step removes.
const REMOVED_AT_ONCE: usize = 1000;

/// The stored form of a token. Tokens are 256 random bits, so a fast hash is enough to hide them.
pub(crate) fn digest(token: &str) -> Hash {
    Hash::of(token.as_bytes())
}

/// Makes a token, and gives `grant` its id.
pub(crate) fn mint(grant: &mut Grant) -> Result<String> {
    let mut secret = [0; 32];
    crate::model::fill_random(&mut secret)?;
    let token = format!("cairn_{}", Hash::from_bytes(secret));
    grant.id = digest(&token).to_string().chars().take(ID_CHARS).collect();
    Ok(token)
}

#[derive(Clone)]
pub(crate) struct Tokens {
    files: Workspace,
    /// The tokens as they were at some moment after this instant.
    last_read: Arc<tokio::sync::Mutex<Option<(Instant, Files)>>>,
}

impl Tokens {
    pub fn of(store: &Store) -> Self {
        Self { files: store.reserved(TOKENS), last_read: Arc::default() }
    }

    fn now(&self) -> Timestamp {
        self.files.store().now()
    }

    /// A token that has a maker also removes some of the expired ones.
    pub async fn create(&self, grant: &mut Grant) -> Result<String> {
        grant.check()?;
        self.files.store().check_not_erased(&grant.scope).await?;
        let (token, now) = (mint(grant)?, self.now());
        let (stored, digest) = (grant.clone(), digest(&token));
        let add = move |draft: &mut Draft| {
            if let Some(maker) = &stored.maker {
                with_id(draft.files(), maker)?.ok_or_else(|| {
                    Error::new(ErrorKind::PermissionDenied, "this token has just been revoked")
                })?;
                remove_expired(draft, now, 8)?;
            }
            if let Some(end) = stored.expires {
                draft.write_json(&format!("{EXPIRIES}{:020}-{digest}", end.as_millis()), &())?;
            }
            draft.write_json(&format!("/{digest}"), &stored)
        };
        self.files.mutate(Operation::Write, add).await?;
        // An erasure that began meanwhile may have missed it.
        if let Err(error) = self.files.store().check_not_erased(&grant.scope).await {
            let _ = self.revoke(&token).await;
            return Err(error);
        }
        self.files.trim_history().await;
        Ok(token)
    }

    /// `None` for a token that is unknown, revoked or expired.
    pub async fn find(&self, digest: Hash) -> Result<Option<Grant>> {
        let grant = self.files.view(move |now| read(&now.files, &format!("/{digest}"))).await?;
        Ok(grant.filter(|grant| self.is_current(grant)))
    }

    /// The digest and grant of the stored token with this id, expired or not.
    pub async fn with_id(&self, id: &str) -> Result<Option<(Hash, Grant)>> {
        let id = id.to_owned();
        self.files.view(move |now| with_id(&now.files, &id)).await
    }

    pub fn is_current(&self, grant: &Grant) -> bool {
        !grant.time_left(self.now()).is_zero()
    }

    /// Oldest first, with the expired ones that are not yet removed.
    pub async fn list(&self) -> Result<Vec<Grant>> {
        let all = self.files.view(|now| all(&now.files)).await?;
        let mut grants: Vec<_> = all.into_iter().map(|(_, grant)| grant).collect();
        grants.sort_by(|a, b| (a.created, &a.id).cmp(&(b.created, &b.id)));
        Ok(grants)
    }

    /// Takes a token's id, or the token itself. The tokens that it made end with it.
    pub async fn revoke(&self, id: &str) -> Result<()> {
        let id = if id.starts_with("cairn_") { digest(id).to_string() } else { id.to_owned() };
        let remove = move |draft: &mut Draft| {
            let (digest, grant) = with_id(draft.files(), &id)?.ok_or_else(no_such_token)?;
            let mut others = if grant.admin { all(draft.files())? } else { Vec::new() };
            let mut ending = vec![(FilePath::from_key(&format!("/{digest}")), grant)];
            while let Some((path, Grant { id, admin, .. })) = ending.pop() {
                draft.remove(&path)?;
                if admin {
                    ending.extend(
                        others.extract_if(.., |(_, made)| made.maker.as_ref() == Some(&id)),
                    );
                }
            }
            Ok(())
        };
        self.files.mutate(Operation::Delete, remove).await.map(drop)
    }

    pub async fn remove_expired(&self) -> Result<()> {
        let now = self.now();
        let remove = move |draft: &mut Draft| remove_expired(draft, now, REMOVED_AT_ONCE);
        while self.files.mutate(Operation::Delete, remove).await?.1.is_some() {
            self.files.trim_history().await;
        }
        Ok(())
    }

    /// Waits until the token is revoked or has expired. Fails if the store can no longer be read.
    pub async fn wait_until_invalid(&self, digest: Hash) -> Result<()> {
        let mut change = self.files.subscribe().await?;
        let Some(grant) = self.find(digest).await? else { return Ok(()) };
        while self.is_current(&grant) {
            let _ = tokio::time::timeout(grant.time_left(self.now()), change.notice()).await;
            change = self.files.subscribe().await?;
            if !self.is_still_stored(digest).await? {
                break;
            }
        }
        Ok(())
    }

    /// Every new token wakes all open streams at once, so they share their reads of the store.
    async fn is_still_stored(&self, digest: Hash) -> Result<bool> {
        let (asked_at, mut last_read) = (Instant::now(), self.last_read.lock().await);
        let files = match last_read.as_ref().filter(|(read_at, _)| *read_at > asked_at) {
            Some((_, files)) => files.clone(),
            None => {
                let read = (Instant::now(), self.files.view(|now| Ok(now.files.clone())).await?);
                last_read.insert(read).1.clone()
            }
        };
        drop(last_read);
        match blocking(move || files.leaf(&format!("/{digest}"))).await {
            Ok(file) => Ok(file.is_some()),
            // That state has no lease, so it may have been collected.
            Err(_) => Ok(self.find(digest).await?.is_some()),
        }
    }

    /// Fails if the store cannot be reached. A missing store is created, with this process as its
    /// owner.
    pub async fn check(&self) -> Result<()> {
        self.files.subscribe().await?;
        self.files.head().await.map(drop)
    }
}

pub(crate) fn no_such_token() -> Error {
    Error::new(ErrorKind::NotFound, "no token has that id; `cairn token list` shows them")
}

fn read(files: &Files, path: &str) -> Result<Option<Grant>> {
    let mut grant: Option<Grant> = read_own_json(files, path)?;
    // Cairn 0.1 stored only the flag.
    if let Some(grant) = grant.as_mut().filter(|grant| grant.read_only) {
        grant.rights.retain(|right| *right == Right::Read);
    }
    Ok(grant)
}

fn all(files: &Files) -> Result<Vec<(FilePath, Grant)>> {
    let mut grants = Vec::new();
    for found in files.walk(&FilePath::root(), None) {
        let (path, entry) = found?;
        if entry.kind == FileKind::File && !path.as_str().starts_with(EXPIRIES) {
            grants.extend(read(files, path.as_str())?.map(|grant| (path, grant)));
        }
    }
    Ok(grants)
}

fn with_id(files: &Files, id: &str) -> Result<Option<(Hash, Grant)>> {
    if id.len() < ID_CHARS || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(None);
    }
    let Some((path, _)) = files.scan(&format!("/{id}"), "").next().transpose()? else {
        return Ok(None);
    };
    let digest = blake3::Hash::from_hex(&path[1..]).ok().map(|hash| Hash::from_bytes(hash.into()));
    Ok(digest.zip(read(files, &path)?))
}

fn remove_expired(draft: &mut Draft, now: Timestamp, most: usize) -> Result<()> {
    let (files, end) = (draft.files().clone(), format!("{EXPIRIES}{:020}", now.as_millis()));
    for found in files.scan(EXPIRIES, "").take(most) {
        let (path, _) = found?;
        let Some((_, digest)) = path.split_once('-').filter(|(time, _)| **time <= *end) else {
            break;
        };
        draft.remove(&FilePath::from_key(&format!("/{digest}")))?;
        draft.remove(&FilePath::from_key(&path))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Scope;

    #[tokio::test]
    async fn tokens_are_no_users_namespace_and_outlive_its_rules() {
        let store = Store::memory().with_quota(crate::Quota::new().files(0));
        let (tokens, mut grant) =
            (Tokens::of(&store), Grant::new(Scope::everything(), store.now()));
        let token = tokens.create(&mut grant).await.unwrap();
        assert_eq!(store.namespaces().await.unwrap(), [""; 0]);
        assert_eq!(store.names_under("", None, 9).await.unwrap(), [""; 0]);
        assert_eq!(tokens.find(digest(&token)).await.unwrap().unwrap().id, grant.id);
        tokens.revoke(&grant.id).await.unwrap();
        assert!(tokens.find(digest(&token)).await.unwrap().is_none());
    }

    #[tokio::test]
    async fn a_token_ends_by_the_stores_clock_and_is_then_removed() {
        let (store, hour) = (Store::memory(), std::time::Duration::from_secs(3600));
        let (tokens, start) = (Tokens::of(&store), store.now());
        let mut made = Vec::new();
        for hours in [1, 3] {
            let expires = Some(start.plus(hours * hour));
            let mut grant = Grant { expires, ..Grant::new(Scope::everything(), start) };
            made.push((digest(&tokens.create(&mut grant).await.unwrap()), grant.id));
        }
        store.set_clock(start.plus(2 * hour));
        assert!(tokens.find(made[0].0).await.unwrap().is_none());
        tokens.remove_expired().await.unwrap();
        let left = tokens.list().await.unwrap();
        assert_eq!(left.iter().map(|grant| &grant.id).collect::<Vec<_>>(), [&made[1].1]);
    }

    #[tokio::test]
    async fn a_token_of_the_first_release_keeps_what_it_could_do() {
        let tokens = Tokens::of(&Store::memory());
        for (read_only, rights) in [(false, Right::all()), (true, [Right::Read].into())] {
            let stored = serde_json::json!({
                "id": "0", "name": null, "scope": "*", "read_only": read_only, "agent": false,
                "created": "2026-01-01T00:00:00Z", "expires": null,
            });
            tokens.files.write(&format!("/{}", digest("old")), stored.to_string()).await.unwrap();
            let grant = tokens.find(digest("old")).await.unwrap().unwrap();
            assert_eq!((grant.rights, grant.admin), (rights, false));
        }
    }
}
