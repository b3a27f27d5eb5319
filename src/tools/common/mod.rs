//! What the tools of every profile share: parsing `arguments`, shaping `output`, and paged
//! `reading` and `searching`. Nothing here knows of a profile or a policy.

pub(super) mod arguments;
pub(super) mod choice;
pub(super) mod lines;
pub(super) mod offload;
pub(super) mod output;
pub(super) mod reading;
pub(super) mod searching;
pub(super) mod source;
pub(crate) mod uri;
