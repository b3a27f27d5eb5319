//! The server's own JSON files, which are tokens and approvals. They live in reserved namespaces.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Workspace;
use crate::model::{Error, ErrorKind, Result};
use crate::workspace::parse_own_json;

pub(super) fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(|e| Error::invalid(format!("cannot encode a value: {e}")))
}

/// `None` if there is no such file.
pub(super) async fn read_json<T: DeserializeOwned>(
    files: &Workspace,
    path: &str,
) -> Result<Option<T>> {
    match files.read(path).await {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => parse_own_json(&read?).map(Some),
    }
}
