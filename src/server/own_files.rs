//! The server's own JSON files, which are tokens and approvals. They live in reserved namespaces.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Workspace;
use crate::model::{Error, ErrorKind, Result};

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
        read => serde_json::from_slice(&read?).map(Some).map_err(|_| {
            let message = "a token or an approval comes from a newer Cairn; upgrade this one";
            Error::new(ErrorKind::Unavailable, message)
        }),
    }
}
