//! Reading history: selections, `show`, `blame`, the log's turns and patches, and `du`.

mod selection;
