//! Every route, grouped by subject. Each file has a `routes()` that declares its routes, followed
//! by their handlers, which only translate a request into a library call. Start with `changes`.

mod batch;
mod changes;
mod conditions;
mod events;
mod exec;
mod files;
mod find;
mod history;
mod namespaces;
mod processes;
mod time_travel;
mod tools;

use super::route::{Route, page_size};

pub(super) fn all() -> Vec<Route> {
    let groups = [
        namespaces::routes(),
        files::routes(),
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
