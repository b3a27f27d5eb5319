//! What only the review page needs: its own files, and routes that prepare things for a reader.
//!
//! Everything that these routes give is data. None gives HTML, so stored text cannot become markup.

pub(super) mod assets;
mod changes;
mod highlight;
mod lookup;
mod markdown;
mod table;

use super::route::Route;

pub(super) fn routes() -> Vec<Route> {
    let groups = [
        lookup::routes(),
        changes::routes(),
        highlight::routes(),
        markdown::routes(),
        table::routes(),
    ];
    groups.into_iter().flatten().collect()
}
