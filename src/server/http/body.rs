//! Request bodies, which must keep coming and stay within their limit.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use axum::http::StatusCode;
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;

use super::App;
use super::failure::{Answer, Failure};
use crate::model::limits::{self, Limit};

const SLOWEST_BYTES_A_SECOND: f64 = 1024.0;

pub(super) struct Paced {
    pieces: BodyDataStream,
    limit: Limit,
    received: u64,
    patience: Duration,
    /// How long the client may still keep the server waiting. Each byte earns some back.
    credit: Duration,
}

impl Paced {
    pub fn new(body: Body, limit: Limit, patience: Duration) -> Answer<Self> {
        limit.check(body.size_hint().lower())?;
        Ok(Self { pieces: body.into_data_stream(), limit, received: 0, patience, credit: patience })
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
        let earned = Duration::from_secs_f64(piece.len() as f64 / SLOWEST_BYTES_A_SECOND);
        self.credit = self.patience.min(self.credit.saturating_sub(start.elapsed()) + earned);
        Ok(Some(piece))
    }
}

/// A whole body, and the leave to hold it.
pub(super) async fn whole(app: &App, body: Body) -> Answer<(Bytes, OwnedSemaphorePermit)> {
    let mut pieces = Paced::new(body, limits::REQUEST, app.settings.client_timeout)?;
    let (mut bytes, mut held) = (Vec::new(), app.admission.hold(0)?);
    while let Some(piece) = pieces.next().await? {
        held.merge(app.admission.hold(piece.len())?);
        bytes.extend_from_slice(&piece);
    }
    Ok((bytes.into(), held))
}
