pub(super) mod backup;
pub(super) mod gc;
pub(super) mod mark;
mod objects;
pub(super) mod reconstruct;
pub(super) mod repair;
pub(super) mod sweep;
pub(super) mod verify;
pub(super) mod walk;
