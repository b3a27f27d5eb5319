//! A [`Toolkit`] as a Model Context Protocol server.

mod envelope;
mod handler;
mod lines;

use std::io;

use rmcp::ServiceExt as _;
use rmcp::service::ServerInitializeError;
use tokio::io::{AsyncRead, AsyncWrite};

use self::handler::Handler;
use self::lines::Lines;
use crate::model::{Error, ErrorKind, Result};
use crate::tools::{Context, Toolkit};

/// Serves one client over a pair of streams, such as stdin and stdout, one message a line.
///
/// Every call runs with `context`, with three differences: the client's name is the actor if
/// there is none, `_meta["cairn/turn"]` replaces the turn, and the client does the cancelling.
/// Returns when `input` has ended and every call has been answered, or when `output` is closed.
pub async fn serve(
    toolkit: Toolkit,
    context: Context,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Unpin,
) -> Result<()> {
    let (transport, outbox) = Lines::new(input);
    let session = async {
        match Handler::new(toolkit, context).serve(transport).await {
            Ok(running) => running.waiting().await.map(drop).map_err(failed),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(failed(error)),
        }
    };
    match tokio::join!(session, outbox.write_to(output)) {
        (served, Ok(())) => served,
        (_, Err(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        (_, Err(error)) => Err(Error::io("answer the MCP client", &error)),
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Io, format!("the MCP session failed: {cause}"))
}
