//! The one place that knows bincode. `docs/reference/format.md` describes the bytes.

use bincode::de::read::{Reader, SliceReader};
use bincode::de::{BorrowDecode, Decoder, DecoderImpl};
use bincode::error::DecodeError;
use bincode::serde::BorrowCompat;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Error, ErrorKind, Result};

/// The first byte of a structure is the format that last changed its layout. For all but records
/// and manifests, that is format 1.
pub(crate) const FORMAT_VERSION: u8 = 1;

/// The most that decoding one structure may allocate.
const DECODE_LIMIT: usize = 1 << 30;

pub(crate) fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>> {
    encode_after(Vec::with_capacity(256), value)
}

/// Adds the encoding of `value` to `bytes`.
pub(crate) fn encode_after<T: Serialize + ?Sized>(
    mut bytes: Vec<u8>,
    value: &T,
) -> Result<Vec<u8>> {
    bytes.push(FORMAT_VERSION);
    encode_body(bytes, value)
}

/// Adds the encoding of `value`, without a version, to `bytes`.
pub(crate) fn encode_body<T: Serialize + ?Sized>(mut bytes: Vec<u8>, value: &T) -> Result<Vec<u8>> {
    bincode::serde::encode_into_std_write(value, &mut bytes, bincode::config::standard())
        .map_err(|e| Error::invalid(format!("cannot encode a value: {e}")))?;
    Ok(bytes)
}

/// Decodes all of `bytes`. `what` names the structure in errors.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T> {
    decode_body(strip_version(bytes, what)?)
        .map_err(|_| Error::damaged(format_args!("{what} cannot be decoded")))
}

/// Decodes all of `body`, which has no version.
pub(crate) fn decode_body<T: DeserializeOwned>(body: &[u8]) -> Result<T, DecodeError> {
    match decode_start(body)? {
        (value, false) => Ok(value),
        (_, true) => Err(DecodeError::Other("bytes are left over")),
    }
}

/// Decodes the value that `body` starts with, and says whether bytes are left over.
pub(crate) fn decode_start<T: DeserializeOwned>(body: &[u8]) -> Result<(T, bool), DecodeError> {
    let config = bincode::config::standard().with_limit::<DECODE_LIMIT>();
    let mut decoder = DecoderImpl::new(SliceReader::new(body), config, ());
    // bincode allocates whatever length a text claims, up to a limit that must be a constant.
    // Claiming most of it in advance leaves only what this input could really decode to, which is
    // at most one u64 for each byte.
    let fillable = body.len().saturating_mul(size_of::<u64>());
    decoder.claim_bytes_read(DECODE_LIMIT.saturating_sub(fillable))?;
    let BorrowCompat(value) = BorrowCompat::borrow_decode(&mut decoder)?;
    Ok((value, decoder.reader().peek_read(1).is_some()))
}

/// What follows the format version in `bytes`.
pub(crate) fn strip_version<'a>(bytes: &'a [u8], what: &str) -> Result<&'a [u8]> {
    match bytes.split_first() {
        Some((&FORMAT_VERSION, body)) => Ok(body),
        Some((&version, _)) if version > FORMAT_VERSION => Err(Error::new(
            ErrorKind::Unavailable,
            format!("{what} has format {version}, which this Cairn cannot read; upgrade Cairn"),
        )),
        _ => Err(Error::damaged(format_args!("{what} has no format version"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claimed_length_is_refused_before_it_is_allocated() {
        let claims_600_mb = [0xFC, 0x04, 0x2C, 0x6E, 0x27, b'a'];
        assert!(matches!(decode_body::<String>(&claims_600_mb), Err(DecodeError::LimitExceeded)));
        let as_bytes = decode_body::<bytes::Bytes>(&claims_600_mb);
        assert!(matches!(as_bytes, Err(DecodeError::LimitExceeded)));
    }

    #[test]
    fn the_densest_input_decodes_but_only_whole() {
        let mut bytes = encode(&vec![0_u64; 200]).unwrap();
        assert_eq!(decode::<Vec<u64>>(&bytes, "a list").unwrap(), [0; 200]);
        bytes.push(0);
        assert_eq!(decode::<Vec<u64>>(&bytes, "a list").unwrap_err().kind(), ErrorKind::Damaged);
    }
}
