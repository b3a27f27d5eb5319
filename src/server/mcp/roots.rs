//! The directories that a client says it works in. They can only narrow what the tools reach.

// Roots end with protocol 2026-07-28, but clients of earlier revisions still send them.
#![allow(deprecated)]

use std::path::Path;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use tokio::sync::Mutex;

use crate::model::{Error, ErrorKind, FilePath, Result};
use crate::workspace::blocking;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

/// The last list that the client gave; `None` until it has named a root.
#[derive(Default)]
pub(super) struct Roots(Mutex<Option<Vec<FilePath>>>);

impl Roots {
    /// Asks the client for each call, since word of a change could arrive after a later call.
    pub async fn current(
        &self,
        request: &RequestContext<RoleServer>,
    ) -> Result<Option<Vec<FilePath>>> {
        if request.client_capabilities().is_none_or(|client| client.roots.is_none()) {
            return Ok(None);
        }
        let mut known = self.0.lock().await;
        let roots = match tokio::time::timeout(ANSWER_TIMEOUT, request.peer.list_roots()).await {
            Ok(Ok(answer)) => answer.roots,
            // A client may declare roots and have none to give.
            Ok(Err(_)) => return Ok(known.clone()),
            Err(_) => {
                let message = "the client did not say which its roots are; nothing changed";
                return Err(Error::new(ErrorKind::Cancelled, message));
            }
        };
        if known.is_some() || !roots.is_empty() {
            let real = move || Ok(roots.iter().filter_map(|root| real_path(&root.uri)).collect());
            *known = Some(blocking(real).await?);
        }
        Ok(known.clone())
    }
}

fn real_path(uri: &str) -> Option<FilePath> {
    let path = match uri.strip_prefix("file://") {
        Some(encoded) => percent_decode_str(encoded).decode_utf8().ok()?,
        None => uri.into(),
    };
    FilePath::parse(Path::new(&*path).canonicalize().ok()?.to_str()?).ok()
}
