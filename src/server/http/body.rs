//! Request bodies, which must keep coming and stay within their limit.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use axum::http::StatusCode;
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::time::Instant;

use super::admission::MemoryPermit;
use super::call::Call;
use super::failure::{Answer, Failure};
use crate::model::limits::{self, Limit};

const MIN_BYTES_PER_SECOND: f64 = 1024.0;
const VALUES: Limit = Limit::count("a JSON request", 200_000, "values");
/// A parsed value takes hundreds of times its text.
const BYTES_PER_VALUE: usize = 512;
/// So much needs no leave, which keeps small requests going while large ones fill the memory.
const FREE_BYTES: usize = 64 << 10;

pub(super) struct PacedBody {
    pieces: BodyDataStream,
    limit: Limit,
    received: u64,
    timeout: Duration,
    /// How long the client may still keep the server waiting. Each byte earns some back.
    credit: Duration,
}

impl PacedBody {
    pub fn new(body: Body, limit: Limit, timeout: Duration) -> Answer<Self> {
        limit.check(body.size_hint().lower())?;
        Ok(Self { pieces: body.into_data_stream(), limit, received: 0, timeout, credit: timeout })
    }

    pub async fn next(&mut self) -> Answer<Option<Bytes>> {
        let start = Instant::now();
        let piece = tokio::time::timeout(self.credit, self.pieces.next()).await.map_err(|_| {
            let message = "the request's body came too slowly; nothing changed";
            Failure::new(StatusCode::REQUEST_TIMEOUT, "timeout", message)
        })?;
        let cut_short = |_| Failure::invalid("the request's body was cut short; nothing changed");
        let Some(piece) = piece.transpose().map_err(cut_short)? else { return Ok(None) };
        self.received += piece.len() as u64;
        self.limit.check(self.received)?;
        let earned = Duration::from_secs_f64(piece.len() as f64 / MIN_BYTES_PER_SECOND);
        self.credit = self.timeout.min(self.credit.saturating_sub(start.elapsed()) + earned);
        Ok(Some(piece))
    }
}

/// A whole JSON body, and the leave to hold it once it is parsed.
pub(super) async fn whole(call: &Call, body: Body) -> Answer<(Bytes, Vec<MemoryPermit>)> {
    let mut pieces = PacedBody::new(body, limits::REQUEST, call.app.settings.client_timeout)?;
    let (mut bytes, mut values, mut held) = (Vec::new(), Values::default(), Vec::new());
    let mut covered = FREE_BYTES;
    while let Some(piece) = pieces.next().await? {
        values.count_in(&piece);
        VALUES.check(values.count)?;
        let weight = bytes.len() + piece.len() + values.count * BYTES_PER_VALUE;
        if weight > covered {
            held.push(call.permit.reserve_memory(weight + FREE_BYTES - covered)?);
            covered = weight + FREE_BYTES;
        }
        bytes.extend_from_slice(&piece);
    }
    Ok((bytes.into(), held))
}

/// About how many values some JSON has, known before any is built.
#[derive(Default)]
struct Values {
    count: usize,
    in_text: bool,
    is_escaped: bool,
}

impl Values {
    fn count_in(&mut self, piece: &[u8]) {
        for byte in piece {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' => self.is_escaped = true,
                b'"' => self.in_text = !self.in_text,
                b',' | b'[' | b'{' if !self.in_text => self.count += 1,
                _ => {}
            }
        }
    }
}
