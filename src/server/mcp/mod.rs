//! A [`Toolkit`] as a Model Context Protocol server. Start at [`serve`].

// `handler` turns requests into tool calls. Its two transports are `lines`, for stdio, and `http`.

mod approval;
mod changes;
mod envelope;
mod handler;
#[cfg(feature = "cli")]
mod http;
mod lines;
mod progress;
mod question;
mod resources;
mod results;
mod roots;
#[cfg(feature = "cli")]
mod running;
mod session;

use std::io;
use std::time::Duration;

use rmcp::ServiceExt as _;
use rmcp::service::ServerInitializeError;
use tokio::io::{AsyncRead, AsyncWrite};

use self::handler::Handler;
#[cfg(feature = "cli")]
pub(super) use self::http::{Purpose, answer_one};
use self::lines::Lines;
#[cfg(feature = "cli")]
pub(super) use self::running::RunningCalls;
use self::session::Session;
use crate::backend::CancellationToken;
use crate::model::{Error, ErrorKind, Result};
use crate::tools::{Context, Toolkit};

/// How long a cancelled server waits for a client that does not read.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

/// Serves one client over a pair of streams, such as stdin and stdout, one message a line.
///
/// Every call runs with `context`, with three differences: the client's name is the actor if
/// there is none, `_meta["cairn/turn"]` replaces the turn, and the client can cancel it too.
/// The client's user is asked for approvals, unless the toolkit has an approver of its own.
/// Up to 32 requests run at once, and later ones wait in order.
/// Returns when `input` has ended and every call has been answered, or when `output` is closed.
/// Cancelling `context` ends the input and the calls, which still record their changes and answer.
///
/// ```no_run
/// use cairnfs::tools::{Context, Toolkit, Toolset};
/// use tokio::io::{stdin, stdout};
///
/// # #[tokio::main] async fn main() -> cairnfs::Result<()> {
/// # let files = cairnfs::Store::memory().workspace("thread:1")?;
/// let toolkit = Toolkit::new(Toolset::new(files))?;
/// cairnfs::server::mcp::serve(toolkit, Context::new(), stdin(), stdout()).await?;
/// # Ok(()) }
/// ```
pub async fn serve(
    toolkit: Toolkit,
    context: Context,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Unpin,
) -> Result<()> {
    let (stopping, session_ended) = (context.cancellation().clone(), CancellationToken::new());
    let (transport, outbox) = Lines::new(input, stopping.clone());
    let input_ended = transport.input_ended();
    let session = async {
        let _on_end = session_ended.drop_guard_ref();
        let handler = Handler::new(toolkit, context, input_ended);
        let questions = handler.questions.clone();
        let served = match Session(handler).serve(transport).await {
            Ok(running) => running.waiting().await.map(drop).map_err(failed),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(failed(error)),
        };
        questions.refuse_held().await;
        served
    };
    let given_up = async {
        tokio::join!(stopping.cancelled(), session_ended.cancelled());
        tokio::time::sleep(FLUSH_TIMEOUT).await;
    };
    let answers = async {
        tokio::select! {
            written = outbox.write_to(output) => written,
            () = given_up => Ok(()),
        }
    };
    match tokio::join!(session, answers) {
        (served, Ok(())) => served,
        (_, Err(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        (_, Err(error)) => Err(Error::io("answer the MCP client", &error)),
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Io, format!("the MCP session failed: {cause}"))
}
