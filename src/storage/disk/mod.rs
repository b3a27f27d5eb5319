//! Packs, indexed by sled.
