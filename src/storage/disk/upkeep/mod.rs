//! Jobs over whole packs: checking and mending (`check.rs`), giving space back (`compact.rs`), and
//! opening a store that has lost a file (`salvage.rs`).

pub(super) mod check;
pub(super) mod compact;
pub(super) mod salvage;
pub(super) mod survey;
