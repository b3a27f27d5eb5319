//! Reading history: selections, `show`, `blame`, the log's turns and patches, and `du`.

mod blame;
mod git;
mod marks;
mod mbox;
mod selection;
mod show;
