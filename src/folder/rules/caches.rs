//! What tools can make again. These count only for paths that git ignores.

use std::path::Path;

/// A directory that holds one of these is a cache, whatever its name.
pub(super) const MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// Names such as `build`, `dist` and `out` are not here, since people keep their own files under
/// them too. The budget decides for those.
const DIRECTORIES: &[&str] = &[
    ".angular",
    ".dart_tool",
    ".gradle",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nuxt",
    ".parcel-cache",
    ".pnpm-store",
    ".pytest_cache",
    ".ruff_cache",
    ".stack-work",
    ".svelte-kit",
    ".tox",
    ".turbo",
    ".zig-cache",
    "CMakeFiles",
    "DerivedData",
    "Pods",
    "__pycache__",
    "bower_components",
    "node_modules",
    "target",
];

/// The output of compilers, which many builds put beside the source.
const ENDINGS: &[&str] =
    &[".a", ".class", ".ko", ".o", ".o.cmd", ".o.d", ".pyc", ".pyo", ".rlib", ".tsbuildinfo"];

pub(crate) fn is_cache_directory(name: &str, real: &Path) -> bool {
    DIRECTORIES.contains(&name) || MARKERS.iter().any(|marker| real.join(marker).exists())
}

pub(super) fn is_compiled_file(name: &str) -> bool {
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}
