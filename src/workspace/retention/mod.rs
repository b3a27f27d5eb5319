pub(super) mod prune;
pub(super) mod purge;
pub(super) mod rules;
pub(super) mod worker;
