//! Reads request bodies, within limits on their size, their speed and the memory that they take.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use axum::http::StatusCode;
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::time::Instant;

use super::admission::{MemoryPermit, RequestPermit};
use super::failure::{Answer, Failure};
use crate::model::limits::{self, Limit};

const MIN_BYTES_PER_SECOND: f64 = 1024.0;
const VALUES: Limit = Limit::count("a JSON request", 200_000, "values");
/// The memory to allow for each parsed value, which can be hundreds of times the size of its text.
const BYTES_PER_VALUE: usize = 512;
/// Bodies up to this size do not count against the memory budget, so that small requests still
/// work while large ones have used it up.
const FREE_BYTES: usize = 64 << 10;

/// A body that fails if it arrives too slowly or grows past its limit.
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

/// A whole JSON body, with permits for the memory that it will take once it is parsed.
pub(super) async fn read_json(
    body: Body,
    timeout: Duration,
    permit: &RequestPermit,
) -> Answer<(Bytes, Vec<MemoryPermit>)> {
    let mut pieces = PacedBody::new(body, limits::REQUEST, timeout)?;
    let (mut bytes, mut values, mut held) = (Vec::new(), ValueCounter::default(), Vec::new());
    let mut covered = FREE_BYTES;
    while let Some(piece) = pieces.next().await? {
        values.feed(&piece);
        VALUES.check(values.count)?;
        let weight = bytes.len() + piece.len() + values.count * BYTES_PER_VALUE;
        if weight > covered {
            held.push(permit.reserve_memory(weight + FREE_BYTES - covered)?);
            covered = weight + FREE_BYTES;
        }
        bytes.extend_from_slice(&piece);
    }
    Ok((bytes.into(), held))
}

/// Estimates how many values some JSON holds, without parsing it.
#[derive(Default)]
struct ValueCounter {
    count: usize,
    in_string: bool,
    is_escaped: bool,
}

impl ValueCounter {
    fn feed(&mut self, piece: &[u8]) {
        for byte in piece {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' => self.is_escaped = true,
                b'"' => self.in_string = !self.in_string,
                b',' | b'[' | b'{' if !self.in_string => self.count += 1,
                _ => {}
            }
        }
    }
}
