//! Every route, grouped by subject. Each file has a `routes()` that declares its routes, followed
//! by their handlers, which only translate a request into a library call. Start with `changes`.

mod archives;
mod batch;
mod changes;
mod conditions;
mod events;
mod exec;
mod files;
mod find;
mod folders;
mod history;
mod links;
mod namespaces;
mod peek;
mod processes;
mod scopes;
mod time_travel;
mod tokens;
mod tools;

use super::route::{Route, page_size};

/// `text` as one part of a URL's path, or as a file's name in a header.
fn escaped(text: &str) -> String {
    use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, ESCAPED).to_string()
}

pub(super) fn all() -> Vec<Route> {
    let groups = [
        namespaces::routes(),
        tokens::routes(),
        scopes::routes(),
        files::routes(),
        archives::routes(),
        folders::routes(),
        links::routes(),
        find::routes(),
        changes::routes(),
        batch::routes(),
        history::routes(),
        time_travel::routes(),
        events::routes(),
        exec::routes(),
        processes::routes(),
        tools::routes(),
        super::review::routes(),
    ];
    groups.into_iter().flatten().collect()
}

/// Cuts `items` to `limit`, and gives the last of them if any were cut.
fn cut_page<T>(items: &mut Vec<T>, limit: usize) -> Option<&T> {
    let has_more = items.len() > limit;
    items.truncate(limit);
    items.last().filter(|_| has_more)
}
