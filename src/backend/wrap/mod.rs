pub(super) mod intercepted;
pub(super) mod layer;
pub(super) mod logging;
pub(super) mod rehearsal;
pub(super) mod wrapper;
