use crate::folder::PathFilter;
use crate::model::FilePath;

/// Which files a shell's commands see. Each view has a working directory of its own.
#[derive(Clone, Default)]
pub(super) struct View {
    pub filter: PathFilter,
    /// The paths that a policy hides. The filter leaves them out too.
    pub hidden: Vec<FilePath>,
    /// Whether commands must use a working directory even if the namespace has a tracked folder.
    pub needs_copy: bool,
}
