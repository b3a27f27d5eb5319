//! The review page's files, built into the binary.

use axum::http::header;
use axum::response::{IntoResponse, Response};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "actions.js",
    "api.js",
    "approvals.js",
    "diff.js",
    "dom.js",
    "files.js",
    "format.js",
    "frame.css",
    "hunks.js",
    "image.js",
    "index.html",
    "keys.js",
    "live.js",
    "main.js",
    "namespaces.js",
    "route.js",
    "search.js",
    "session.js",
    "shell.js",
    "step.js",
    "style.css",
    "timeline.js",
    "viewer.js",
    "views.css"
];

pub(in crate::server::http) fn file(name: &str) -> Option<Response> {
    let (_, content) = FILES.iter().find(|(known, _)| *known == name)?;
    let kind = format!("{}; charset=utf-8", mime_guess::from_path(name).first_or_text_plain());
    let headers = [(header::CONTENT_TYPE, &*kind), (header::CONTENT_SECURITY_POLICY, POLICY)];
    Some((headers, *content).into_response())
}
