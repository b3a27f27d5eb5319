//! Finds the id of a request that is too long or too odd to parse, so that it can be refused.

use rmcp::model::RequestId;
use serde::Deserialize;

/// The top level of a JSON object, fed in pieces, with every nested value left out.
#[derive(Default)]
pub(super) struct Envelope {
    kept: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Envelope {
    const MAX_BYTES: usize = 4096;

    pub fn of(start: &[u8]) -> Self {
        let mut envelope = Self::default();
        envelope.feed(start);
        envelope
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let depth_before = self.depth;
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                b'{' | b'[' if !self.in_string => self.depth += 1,
                b'}' | b']' if !self.in_string => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if depth_before.min(self.depth) <= 1 && self.kept.len() < Self::MAX_BYTES {
                self.kept.push(byte);
            }
        }
    }

    /// The id, if this is a request. Anything else has no one waiting for an answer.
    pub fn request_id(&self) -> Option<RequestId> {
        #[derive(Deserialize)]
        struct Request {
            id: RequestId,
            #[serde(rename = "method")]
            _method: String,
        }
        serde_json::from_slice(&self.kept).ok().map(|request: Request| request.id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_outer_id_wherever_the_pieces_break() {
        let line = br#"{"method":"m","params":{"id":1,"a":["}\"]\\",{}]},"id":7}"#;
        for split in 0..line.len() {
            let mut envelope = Envelope::of(&line[..split]);
            envelope.feed(&line[split..]);
            assert_eq!(envelope.request_id(), Some(RequestId::Number(7)));
        }
        for other in [r#"{"id":7,"result":{}}"#, r#"{"method":"m"}"#, "}}] not json"] {
            assert_eq!(Envelope::of(other.as_bytes()).request_id(), None);
        }
    }
}
