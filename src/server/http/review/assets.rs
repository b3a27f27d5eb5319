//! The review page's files, built into the binary.

use axum::http::header;
use axum::response::{IntoResponse, Response};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "core/api.js",
    "core/dom.js",
    "core/format.js",
    "core/part.js",
    "core/patch.js",
    "core/route.js",
    "core/scroll.js",
    "core/session.js",
    "index.html",
    "keys.js",
    "main.js",
    "parts/actions.js",
    "parts/card.js",
    "parts/changes.js",
    "parts/code.js",
    "parts/conflicts.js",
    "parts/content.js",
    "parts/hunks.js",
    "parts/image.js",
    "parts/markdown.js",
    "parts/panes.js",
    "parts/preview.js",
    "parts/steps.js",
    "shell.js",
    "styles/base.css",
    "styles/content.css",
    "styles/frame.css",
    "styles/lists.css",
    "views/approvals.js",
    "views/file.js",
    "views/files.js",
    "views/forks.js",
    "views/namespaces.js",
    "views/search.js",
    "views/step.js",
    "views/timeline.js",
    "views/turn.js",
    "watch.js",
];

pub(in crate::server::http) fn file(name: &str) -> Option<Response> {
    let (_, content) = FILES.iter().find(|(known, _)| *known == name)?;
    let kind = format!("{}; charset=utf-8", mime_guess::from_path(name).first_or_text_plain());
    let headers = [(header::CONTENT_TYPE, &*kind), (header::CONTENT_SECURITY_POLICY, POLICY)];
    Some((headers, *content).into_response())
}
