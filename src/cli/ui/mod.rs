//! What several commands share in facing the user. Start at `output`, which all results go through,
//! and `exit`, which turns an error into a message and an exit code.

pub(super) mod archive;
pub(super) mod diffs;
pub(super) mod exit;
pub(super) mod logging;
pub(super) mod output;
pub(super) mod parse_time;
pub(super) mod rebuild;
pub(super) mod records;
pub(super) mod stdio;
pub(super) mod sweep;
pub(super) mod transfer;
