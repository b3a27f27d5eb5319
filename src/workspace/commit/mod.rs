pub(super) mod draft;
pub(super) mod options;
pub(super) mod preconditions;
pub(super) mod proposal;
pub(super) mod quota;
pub(super) mod rewrite;
pub(super) mod step;
pub(super) mod write_queue;
