//! Refuses the request headers that a route would otherwise ignore to the client's harm.
//!
//! For example, `curl -C 6 -T file` sends the file's tail with `Content-Range`. A server that
//! ignored the header would replace the whole file with that tail.

use axum::http::{HeaderMap, Method, StatusCode, header};

use super::failure::{Answer, Failure};
use super::route::Route;

const USE_A_VERSION: &str = "make a change conditional with if_head or if_version";
const SEND_IT_WHOLE: &str = "send the whole content with PUT, or add to a file with POST";
const COMPARE_THE_HASH: &str = "compare the file's BLAKE3 hash in the answer instead";

/// Headers that no request may carry unless its route declares them, each with what to do instead.
const REFUSED: &[(&str, &str)] = &[
    ("If-Match", USE_A_VERSION),
    ("If-Unmodified-Since", USE_A_VERSION),
    ("Content-Range", SEND_IT_WHOLE),
    ("Content-MD5", COMPARE_THE_HASH),
    ("Content-Digest", COMPARE_THE_HASH),
    ("Repr-Digest", COMPARE_THE_HASH),
    ("Digest", COMPARE_THE_HASH),
    ("X-HTTP-Method-Override", "send the request with that method"),
];
/// Likewise, but only for changes: a read may ignore these, and give its full answer.
const REFUSED_ON_CHANGES: &[(&str, &str)] = &[
    ("If-None-Match", USE_A_VERSION),
    ("If-Modified-Since", USE_A_VERSION),
    ("If-Range", SEND_IT_WHOLE),
    ("Range", SEND_IT_WHOLE),
];

pub(super) fn check_headers(route: &Route, headers: &HeaderMap) -> Answer<()> {
    let on_changes = if route.method == Method::GET { &[] } else { REFUSED_ON_CHANGES };
    for (name, instead) in REFUSED.iter().chain(on_changes) {
        if headers.contains_key(*name) && !route.headers.contains(name) {
            let message = format!("this route does not take {name}, so nothing changed; {instead}");
            return Err(Failure::invalid(message));
        }
    }
    // hyper undoes `chunked`, and passes on the body with any other coding still applied.
    let harmless = [(header::CONTENT_ENCODING, "identity"), (header::TRANSFER_ENCODING, "chunked")];
    for (name, coding) in harmless {
        let mut given = headers.get_all(&name).iter();
        if given.any(|given| !given.as_bytes().eq_ignore_ascii_case(coding.as_bytes())) {
            let message = format!(
                "the only {name} that the server takes is {coding}, so nothing changed; \
                 send the body uncompressed"
            );
            return Err(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "unsupported", message));
        }
    }
    Ok(())
}
