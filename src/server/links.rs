//! Signatures that let one URL be read without a token, for a while.
//!
//! The key comes from the digest of the token that asked for the link, which only the store holds.
//! So every server can check a link, there is no other secret to keep, and a link ends with its token.

use std::fmt;
use std::str::FromStr;

use crate::model::{Hash, Timestamp};

pub(super) const PARAMETER: &str = "signature";

/// What a link reads. Every part is decoded, since a proxy may spell a URL differently.
pub(super) struct Target<'a> {
    /// The operation's id.
    pub route: &'a str,
    pub namespace: &'a str,
    /// The last parameter in the route's path, if it has one.
    pub item: &'a str,
    /// All of the query but the signature.
    pub query: &'a [(String, String)],
}

pub(super) struct Signature {
    pub token_id: String,
    pub expires: Timestamp,
    /// It is compared in constant time.
    mac: blake3::Hash,
}

impl Signature {
    pub fn new(token_id: &str, digest: Hash, expires: Timestamp, target: &Target<'_>) -> Self {
        let key = blake3::derive_key("cairn signed link", digest.as_bytes());
        let Target { route, namespace, item, query } = target;
        let signed = serde_json::json!([expires.as_millis(), route, namespace, item, query]);
        let mac = blake3::keyed_hash(&key, signed.to_string().as_bytes());
        Self { token_id: token_id.to_owned(), expires, mac }
    }

    pub fn is_for(&self, digest: Hash, target: &Target<'_>) -> bool {
        Self::new(&self.token_id, digest, self.expires, target).mac == self.mac
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.token_id, self.expires.as_millis(), self.mac)
    }
}

impl FromStr for Signature {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let [token_id, expires, mac] = text.splitn(3, '.').collect::<Vec<_>>()[..] else {
            return Err(());
        };
        Ok(Self {
            token_id: token_id.to_owned(),
            expires: Timestamp::from_millis(expires.parse().map_err(drop)?),
            mac: mac.parse().map_err(drop)?,
        })
    }
}
