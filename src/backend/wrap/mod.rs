//! Backends that stand in front of another. Start at `wrapper`, which alone forwards the trait's
//! methods. `logging` and `rehearsal` are hooks on it.

pub(super) mod hook;
pub(super) mod intercepted;
pub(super) mod layer;
pub(super) mod logging;
pub(super) mod rehearsal;
pub(super) mod unsaved;
pub(super) mod wrapper;
