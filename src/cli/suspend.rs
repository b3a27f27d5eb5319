//! Ctrl-Z. A stopped process that owned the store would stop every other, so it gives it up first.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, mem, ptr, thread};

use libc::{SIGCONT, SIGTSTP};
use tokio::signal::unix::{SignalKind, signal};

use crate::storage::without_owning_stores;
use crate::{Error, Result};

/// Set by SIGTSTP. SIGCONT clears it, as it cancels a pending stop in the kernel.
static STOP_WANTED: AtomicBool = AtomicBool::new(false);

/// Handles SIGTSTP from now on, unless the parent process had it ignored.
pub(super) fn give_up_store_when_suspended() -> Result<()> {
    let failed = |e| Error::io("listen for signals", &e);
    if swap_stop_action(None).sa_sigaction == libc::SIG_IGN {
        return Ok(());
    }
    track_stop_requests().map_err(failed)?;
    let mut requests = signal(SignalKind::from_raw(SIGTSTP)).map_err(failed)?;
    tokio::spawn(async move {
        while requests.recv().await.is_some() {
            // Its own thread, since the blocking ones may all be waiting for the store.
            if thread::Builder::new().spawn(|| without_owning_stores(stop)).is_err() {
                stop();
            }
        }
    });
    Ok(())
}

#[allow(unsafe_code)]
fn track_stop_requests() -> io::Result<()> {
    for (number, wanted) in [(SIGTSTP, true), (SIGCONT, false)] {
        let note = move || STOP_WANTED.store(wanted, Ordering::SeqCst);
        // SAFETY: the handler only stores to an atomic, which is safe at any moment.
        unsafe { signal_hook_registry::register(number, note) }?;
    }
    Ok(())
}

/// Stops as SIGTSTP does by default, and returns once the process is continued. Unlike SIGSTOP,
/// that does nothing where no shell is left to continue it.
#[allow(unsafe_code)]
fn stop() {
    if STOP_WANTED.swap(false, Ordering::SeqCst) {
        let handler = swap_stop_action(Some(default_action()));
        // SAFETY: `raise` takes no pointers.
        unsafe { libc::raise(SIGTSTP) };
        swap_stop_action(Some(handler));
    }
}

#[allow(unsafe_code)]
fn default_action() -> libc::sigaction {
    // SAFETY: all zeros is a valid `sigaction`: SIG_DFL, with no flags.
    unsafe { mem::zeroed() }
}

/// Returns what SIGTSTP did until now. With `None`, that stays as it is.
#[allow(unsafe_code)]
fn swap_stop_action(new: Option<libc::sigaction>) -> libc::sigaction {
    let (new, mut old) = (new.as_ref().map_or(ptr::null(), ptr::from_ref), default_action());
    // SAFETY: both pointers are valid for the call, and `new` is the default or an earlier `old`.
    unsafe { libc::sigaction(SIGTSTP, new, &raw mut old) };
    old
}
