//! Stacking wrappers on a backend.

use std::sync::Arc;

/// Turns a backend into one that wraps it. `B` is `dyn FilesystemBackend` or `dyn ExecBackend`.
pub type Layer<B> = Box<dyn FnOnce(Arc<B>) -> Arc<B> + Send>;

/// Wraps `base` in `layers`. The first is outermost, and so sees a call first. With no layers,
/// the result is `base` itself.
pub fn compose<B: ?Sized>(layers: Vec<Layer<B>>, base: Arc<B>) -> Arc<B> {
    layers.into_iter().rev().fold(base, |inner, layer| layer(inner))
}
