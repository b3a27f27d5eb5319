//! What the tools of every profile share: parsing `arguments`, shaping `output`, adding
//! `notes` to it, and paged `reading`. Nothing here knows of a profile or a policy.

pub(super) mod arguments;
pub(super) mod choice;
pub(super) mod lines;
pub(super) mod notes;
pub(super) mod offload;
pub(super) mod output;
pub(super) mod reading;
pub(super) mod source;
pub(crate) mod uri;
