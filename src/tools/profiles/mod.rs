pub(super) mod astro;
pub(super) mod crux;
pub(super) mod dawn;
pub(super) mod voltagent;
pub(super) mod voltagent_search;
