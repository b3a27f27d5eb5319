//! One JSON-RPC message a line.
//!
//! rmcp's own transport differs in four ways: it leaves a request that it cannot parse
//! unanswered, refuses a long one without naming the limit, abandons calls that are still
//! running a few seconds after the input ends, and runs any number of requests at once.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::{future, io, mem};

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::envelope::Envelope;
use crate::model::limits;

const READ_BYTES: usize = 256 << 10;
/// A request holds one slot from its start until its answer is written. This bounds the memory
/// that answers take, however many requests the client sends and however slowly it reads.
const SLOTS: usize = 32;
/// While requests wait for a slot, the input is still read, since it may hold a cancellation or an
/// approval that frees one. Reading pauses once the waiting requests take this much memory.
const MAX_QUEUED_BYTES: usize = 16 << 20;
/// About what a parsed request takes, beyond the length of its text.
const REQUEST_OVERHEAD_BYTES: usize = 1024;

type Slot = OwnedSemaphorePermit;
type Outgoing = (ServerJsonRpcMessage, Option<Slot>);

pub(super) struct Lines<R> {
    reader: LineReader<R>,
    outbox: mpsc::UnboundedSender<Outgoing>,
    slots: Arc<Semaphore>,
    queue: RequestQueue,
    unanswered: HashMap<RequestId, Option<Slot>>,
    stopping: CancellationToken,
    /// Cancelled when the input ends, to release whatever waits for the client.
    ended: DropGuard,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    /// Cancelling `stopping` ends the input, and drops the requests that have not started.
    pub fn new(input: R, stopping: CancellationToken) -> (Self, Outbox) {
        let (outbox, receiver) = mpsc::unbounded_channel();
        let input = BufReader::with_capacity(READ_BYTES, input);
        let lines = Self {
            reader: LineReader { input, line: Line::default(), ended: false },
            outbox,
            slots: Arc::new(Semaphore::new(SLOTS)),
            queue: RequestQueue::default(),
            unanswered: HashMap::new(),
            ended: stopping.child_token().drop_guard(),
            stopping,
        };
        (lines, Outbox(receiver))
    }

    pub fn input_ended(&self) -> CancellationToken {
        self.ended.token().clone()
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
                    let _ = self.outbox.send((JsonRpcMessage::error(error, None), None));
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
        let _ =
            self.outbox.send((JsonRpcMessage::error(error, Some(envelope.request_id()?)), None));
        None
    }

    /// Notes what `message`, which the service is about to get, means for the answers that are owed.
    fn track(&mut self, message: &ClientJsonRpcMessage, slot: Option<Slot>) {
        match message {
            JsonRpcMessage::Request(request) => {
                self.unanswered.insert(request.id.clone(), slot);
            }
            JsonRpcMessage::Notification(notice) => {
                // A cancelled request gets no answer.
                if let ClientNotification::CancelledNotification(cancelled) = &notice.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.unanswered.remove(id);
                    self.queue.remove(id);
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
        let slot = answered.and_then(|id| self.unanswered.remove(id)).flatten();
        let sent = self.outbox.send((message, slot));
        future::ready(sent.map_err(|_| io::ErrorKind::BrokenPipe.into()))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if self.reader.ended {
                self.ended.token().cancel();
                if self.queue.requests.is_empty() {
                    break;
                }
            }
            let may_read = !self.reader.ended && self.queue.bytes < MAX_QUEUED_BYTES;
            let (message, slot) = tokio::select! {
                biased;
                () = self.outbox.closed() => return None,
                () = self.stopping.cancelled() => break,
                slot = self.slots.clone().acquire_owned(), if !self.queue.requests.is_empty() => {
                    (self.queue.pop(), slot.ok())
                }
                line = self.reader.next(), if may_read => {
                    let bytes = line.len() + REQUEST_OVERHEAD_BYTES;
                    match self.accept(line) {
                        Some(request) if needs_slot(&request) => {
                            self.queue.push(request, bytes);
                            continue;
                        }
                        other => (other, None),
                    }
                }
            };
            if let Some(message) = message {
                self.track(&message, slot);
                return Some(message);
            }
        }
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

/// A ping must be answered promptly, and a subscription would keep its slot for good.
fn needs_slot(message: &ClientJsonRpcMessage) -> bool {
    use ClientRequest::{PingRequest, SubscriptionsListenRequest};
    let JsonRpcMessage::Request(request) = message else { return false };
    !matches!(request.request, PingRequest(_) | SubscriptionsListenRequest(_))
}

/// The requests that wait for a slot, oldest first, each with its size.
#[derive(Default)]
struct RequestQueue {
    requests: VecDeque<(ClientJsonRpcMessage, usize)>,
    bytes: usize,
}

impl RequestQueue {
    fn push(&mut self, request: ClientJsonRpcMessage, bytes: usize) {
        self.bytes += bytes;
        self.requests.push_back((request, bytes));
    }

    fn pop(&mut self) -> Option<ClientJsonRpcMessage> {
        let (request, bytes) = self.requests.pop_front()?;
        self.bytes -= bytes;
        Some(request)
    }

    fn remove(&mut self, id: &RequestId) {
        self.requests.retain(
            |(message, _)| !matches!(message, JsonRpcMessage::Request(request) if request.id == *id),
        );
        self.bytes = self.requests.iter().map(|(_, bytes)| bytes).sum();
    }
}

/// The messages on their way to the client.
pub(super) struct Outbox(mpsc::UnboundedReceiver<Outgoing>);

impl Outbox {
    /// Writes every message, until the transport is dropped.
    pub async fn write_to(mut self, mut output: impl AsyncWrite + Unpin) -> io::Result<()> {
        while let Some((message, _slot)) = self.0.recv().await {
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
    fn len(&self) -> usize {
        match self {
            Self::Within(bytes) => bytes.len(),
            Self::TooLong(_) => 0,
        }
    }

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
