//! One JSON-RPC message a line.
//!
//! rmcp's own transport differs in three ways: it leaves a request that it cannot parse
//! unanswered, refuses a long one without naming the limit, and abandons calls that are still
//! running a few seconds after the input ends.

use std::collections::HashSet;
use std::{future, io, mem};

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::envelope::Envelope;
use crate::model::limits;

const READ_BYTES: usize = 256 << 10;

pub(super) struct Lines<R> {
    reader: LineReader<R>,
    outbox: mpsc::UnboundedSender<ServerJsonRpcMessage>,
    unanswered: HashSet<RequestId>,
    /// Cancelled when the input ends, to release whatever waits for the client, or to end it.
    ended: DropGuard,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(input: R, ended: CancellationToken) -> (Self, Outbox) {
        let (outbox, receiver) = mpsc::unbounded_channel();
        let input = BufReader::with_capacity(READ_BYTES, input);
        let reader = LineReader { input, line: Line::default(), ended: false };
        (
            Self { reader, outbox, unanswered: HashSet::new(), ended: ended.drop_guard() },
            Outbox(receiver),
        )
    }

    /// The message on `line`. If there is none, a client that waits for an answer is told why.
    fn accept(&self, line: Line) -> Option<ClientJsonRpcMessage> {
        let (envelope, error) = match line {
            Line::Within(bytes) => {
                let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
                if text.trim_ascii_start().starts_with(b"[") {
                    let error = ErrorData::invalid_request(
                        "send each request by itself, not in a batch",
                        None,
                    );
                    let _ = self.outbox.send(JsonRpcMessage::error(error, None));
                    return None;
                }
                let cause = match serde_json::from_slice(text) {
                    Ok(message) => return Some(message),
                    Err(cause) => cause,
                };
                let message = format!("the request cannot be read: {cause}");
                (Envelope::of(text), ErrorData::invalid_request(message, None))
            }
            Line::TooLong(envelope) => {
                let message = format!("{}; send less in one call", limits::REQUEST.exceeded());
                (envelope, ErrorData::invalid_request(message, None))
            }
        };
        // A failure means that the output has closed, which `receive` notices.
        let _ = self.outbox.send(JsonRpcMessage::error(error, Some(envelope.request_id()?)));
        None
    }

    fn track(&mut self, message: &ClientJsonRpcMessage) {
        match message {
            JsonRpcMessage::Request(request) => {
                self.unanswered.insert(request.id.clone());
            }
            JsonRpcMessage::Notification(notice) => {
                // A cancelled request gets no answer.
                if let ClientNotification::CancelledNotification(cancelled) = &notice.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.unanswered.remove(id);
                }
            }
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => {}
        }
    }
}

impl<R: AsyncRead + Send + Unpin> Transport<RoleServer> for Lines<R> {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            JsonRpcMessage::Request(_) | JsonRpcMessage::Notification(_) => None,
        };
        if let Some(id) = answered {
            self.unanswered.remove(id);
        }
        future::ready(self.outbox.send(message).map_err(|_| io::ErrorKind::BrokenPipe.into()))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while !self.reader.ended && !self.ended.token().is_cancelled() {
            let line = tokio::select! {
                line = self.reader.next() => line,
                () = self.outbox.closed() => return None,
                () = self.ended.token().cancelled() => break,
            };
            if let Some(message) = self.accept(line) {
                self.track(&message);
                return Some(message);
            }
        }
        self.ended.token().cancel();
        if !self.unanswered.is_empty() {
            // To send an answer the service must drop this future; it then asks again.
            self.outbox.closed().await;
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The messages on their way to the client.
pub(super) struct Outbox(mpsc::UnboundedReceiver<ServerJsonRpcMessage>);

impl Outbox {
    /// Writes every message, until the transport is dropped.
    pub async fn write_to(mut self, mut output: impl AsyncWrite + Unpin) -> io::Result<()> {
        while let Some(message) = self.0.recv().await {
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');
            output.write_all(&line).await?;
            output.flush().await?;
        }
        Ok(())
    }
}

enum Line {
    Within(Vec<u8>),
    TooLong(Envelope),
}

impl Default for Line {
    fn default() -> Self {
        Self::Within(Vec::new())
    }
}

impl Line {
    fn extend(&mut self, piece: &[u8]) {
        if let Self::Within(bytes) = self
            && limits::REQUEST.check(bytes.len() + piece.len()).is_err()
        {
            *self = Self::TooLong(Envelope::of(bytes));
        }
        match self {
            Self::Within(bytes) => bytes.extend_from_slice(piece),
            Self::TooLong(envelope) => envelope.feed(piece),
        }
    }
}

struct LineReader<R> {
    input: BufReader<R>,
    /// Kept here so that a dropped `next` loses nothing.
    line: Line,
    ended: bool,
}

impl<R: AsyncRead + Unpin> LineReader<R> {
    /// The next line. The last one needs no newline.
    async fn next(&mut self) -> Line {
        loop {
            let available = self.input.fill_buf().await.unwrap_or_else(|error| {
                tracing::warn!(%error, "cannot read from the MCP client");
                &[]
            });
            self.ended = available.is_empty();
            let newline = memchr::memchr(b'\n', available);
            let length = newline.unwrap_or(available.len());
            self.line.extend(&available[..length]);
            self.input.consume(length + usize::from(newline.is_some()));
            if self.ended || newline.is_some() {
                return mem::take(&mut self.line);
            }
        }
    }
}
