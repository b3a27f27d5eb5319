//! The default locale and the list of processes, which differ between Linux and macOS.

/// A UTF-8 locale that is always installed.
pub(super) const LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };

pub(super) struct LiveProcess {
    pub id: i32,
    pub parent: i32,
    pub session: i32,
}

/// The machine's processes, without those that have ended. Without `/proc` there are none.
#[cfg(not(target_os = "macos"))]
pub(super) fn live_processes() -> Vec<LiveProcess> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| alive(entry.file_name().to_str()?.parse().ok()?)).collect()
}

#[cfg(not(target_os = "macos"))]
fn alive(id: i32) -> Option<LiveProcess> {
    let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
    // The program's name comes first, in parentheses, and may hold any bytes.
    let stat = String::from_utf8_lossy(&stat);
    let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    let [state, parent, _group, session, ..] = fields[..] else { return None };
    // A process whose first thread has exited shows as a zombie while the others run.
    let threads = *fields.get(17)?;
    if matches!(state, "Z" | "X") && matches!(threads, "0" | "1") {
        return None;
    }
    Some(LiveProcess { id, parent: parent.parse().ok()?, session: session.parse().ok()? })
}

#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
pub(super) fn live_processes() -> Vec<LiveProcess> {
    /// The ids of macOS end at 99,999, so one call lists them all.
    const MAX_PROCESSES: usize = 100_000;
    let mut ids = vec![0_i32; MAX_PROCESSES];
    let size = size_of_val(ids.as_slice()) as i32;
    // SAFETY: the buffer has room for `size` bytes.
    let count = unsafe { libc::proc_listallpids(ids.as_mut_ptr().cast(), size) };
    ids.into_iter().take(count.try_into().unwrap_or(0)).filter_map(alive).collect()
}

#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
fn alive(id: i32) -> Option<LiveProcess> {
    // The kernel is process 0, and `getsid` would take that id for this process's own.
    if id <= 0 {
        return None;
    }
    // SAFETY: it holds only integers, for which all zeros are valid.
    let mut info: libc::proc_bsdshortinfo = unsafe { std::mem::zeroed() };
    let (size, buffer) = (size_of_val(&info) as i32, (&raw mut info).cast());
    // SAFETY: the buffer has room for `size` bytes.
    let filled = unsafe { libc::proc_pidinfo(id, libc::PROC_PIDT_SHORTBSDINFO, 0, buffer, size) };
    if filled != size || info.pbsi_status == libc::SZOMB {
        return None;
    }
    // SAFETY: it takes no pointers. A failure gives -1, which is no session's id.
    let session = unsafe { libc::getsid(id) };
    Some(LiveProcess { id, parent: info.pbsi_ppid.cast_signed(), session })
}
