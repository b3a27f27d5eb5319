pub(super) mod diffs;
pub(super) mod exit;
pub(super) mod output;
pub(super) mod parse_time;
pub(super) mod rebuild;
pub(super) mod stdio;
pub(super) mod sweep;
pub(super) mod transfer;
