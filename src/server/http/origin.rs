//! Checks `Host` and `Origin`, to stop cross-site requests and DNS rebinding, and tells browsers
//! which other origins may call.

use std::net::IpAddr;
use std::time::Duration;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, header};
use tower_http::cors::{AllowHeaders, AllowMethods, Any, CorsLayer};

use super::failure::{Answer, Failure};
use crate::model::quoted;

/// An origin as a browser sends it, from one as a person types it.
pub(crate) fn parse_origin(text: &str) -> Result<HeaderValue, &'static str> {
    const WANTED: &str = "give a scheme and a host, such as https://app.example.com, and no `*`";
    let text = text.trim().trim_end_matches('/').to_ascii_lowercase();
    let (scheme, host) = text.split_once("://").ok_or(WANTED)?;
    let host = match scheme {
        "http" => host.strip_suffix(":80").unwrap_or(host),
        "https" => host.strip_suffix(":443").unwrap_or(host),
        _ => host,
    };
    if scheme.is_empty() || host.contains(['*', '@']) || host.parse::<Authority>().is_err() {
        return Err(WANTED);
    }
    format!("{scheme}://{host}").try_into().map_err(|_| WANTED)
}

/// Tokens travel in a header and never in a cookie, so no credentials are allowed.
pub(super) fn cors(origins: &[HeaderValue]) -> CorsLayer {
    CorsLayer::new()
        .allow_origin(origins.to_vec())
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(Any)
        .max_age(Duration::from_secs(7200))
}

pub(super) fn check(
    headers: &HeaderMap,
    allowed: &[String],
    origins: &[HeaderValue],
) -> Answer<()> {
    let text = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
    let host = text(header::HOST).unwrap_or_default();
    let is_listed = |name: &str| allowed.iter().any(|listed| listed.eq_ignore_ascii_case(name));
    let is_known = |authority: Authority| {
        let name = authority.host();
        name.eq_ignore_ascii_case("localhost")
            || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || is_listed(name)
            || is_listed(authority.as_str())
    };
    if host.contains('@') || !host.parse().is_ok_and(is_known) {
        return Err(Failure::forbidden(format!(
            "this server does not answer to {}; start it with --allow-host",
            quoted(&host)
        )));
    }
    let Some(origin) = text(header::ORIGIN) else { return Ok(()) };
    if origins.iter().any(|allowed| allowed.as_bytes() == origin.as_bytes()) {
        return Ok(());
    }
    match origin.split_once("://") {
        Some(("http" | "https", from)) if from.eq_ignore_ascii_case(&host) || is_listed(from) => {
            Ok(())
        }
        _ => Err(Failure::forbidden(format!(
            "a page of {} may not call here; start the server with --allow-origin",
            quoted(&origin)
        ))),
    }
}
