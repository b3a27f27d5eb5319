//! Checks `Host` and `Origin`, to stop cross-site requests and DNS rebinding.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};

use super::failure::{Answer, Failure};
use crate::model::quoted;

pub(super) fn check(headers: &HeaderMap, allowed: &[String]) -> Answer<()> {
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
    match origin.split_once("://") {
        Some(("http" | "https", from)) if from.eq_ignore_ascii_case(&host) || is_listed(from) => {
            Ok(())
        }
        _ => Err(Failure::forbidden(format!("a page of {} may not call here", quoted(&origin)))),
    }
}
