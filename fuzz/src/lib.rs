//! What the fuzz targets share.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::runtime::{Builder, Runtime};

/// The largest allocation that a few kilobytes of input may cause.
pub const MODEST: usize = 16 << 20;

static LARGEST: AtomicUsize = AtomicUsize::new(0);

struct Measuring;

#[global_allocator]
static ALLOCATOR: Measuring = Measuring;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Measuring {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.fetch_max(layout.size(), Ordering::Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Runs `job`, and panics if any one allocation in it is over `most` bytes.
pub fn allocating_at_most(most: usize, job: impl FnOnce()) {
    LARGEST.store(0, Ordering::Relaxed);
    job();
    let largest = LARGEST.load(Ordering::Relaxed);
    assert!(largest <= most, "one allocation of {largest} bytes");
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
    RUNTIME.block_on(future)
}

/// The input's first `N` fields. `|` separates them, so that seeds can be typed.
pub fn fields<const N: usize>(input: &[u8]) -> [&[u8]; N] {
    let mut fields = input.splitn(N, |byte| *byte == b'|');
    std::array::from_fn(|_| fields.next().unwrap_or_default())
}

/// Where to damage some bytes, how, and with what.
pub type Harm<'a> = (u16, u8, &'a [u8]);

pub fn damage(bytes: &mut Vec<u8>, harms: &[Harm]) {
    for &(at, how, with) in harms.iter().take(4) {
        let at = usize::from(at) % (bytes.len() + 1);
        match how % 8 {
            0..=3 => bytes[at..].iter_mut().zip(with).for_each(|(byte, new)| *byte = *new),
            4 | 5 => drop(bytes.splice(at..bytes.len().min(at + 1), with.iter().copied())),
            6 => bytes[at..].iter_mut().take(how.into()).for_each(|byte| *byte = 0),
            _ => bytes.truncate(at),
        }
    }
}
