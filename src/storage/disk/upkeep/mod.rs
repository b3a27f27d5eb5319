pub(super) mod check;
pub(super) mod compact;
pub(super) mod salvage;
pub(super) mod survey;
