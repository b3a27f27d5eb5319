//! Which open files a command gets beside its three streams: none of this process's own.

use std::io::{self, Read, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;

use rustix::io::{FdFlags, dup2, fcntl_dupfd_cloexec, fcntl_setfd, ioctl_fionbio};

/// Where a command finds the pipe of a [`StartSignal`]. A shell can name only one digit.
pub(crate) const START_SIGNAL_FD: RawFd = 3;

#[derive(Default)]
pub(crate) struct Descriptors {
    texts: Vec<OwnedFd>,
    start_signal: Option<OwnedFd>,
}

/// A pipe to which a command writes once it has started. The write fails if this process has died.
pub(crate) struct StartSignal {
    pipe: io::PipeReader,
    was_sent: bool,
}

impl StartSignal {
    pub fn was_sent(&mut self) -> bool {
        self.was_sent = self.was_sent || self.pipe.read_exact(&mut [0]).is_ok();
        self.was_sent
    }
}

impl Descriptors {
    /// The number at which the command can read `text`, which must fit in a pipe.
    pub fn pass_text(&mut self, text: impl AsRef<[u8]>) -> io::Result<RawFd> {
        let (reader, mut writer) = io::pipe()?;
        writer.write_all(text.as_ref())?;
        let reader = fcntl_dupfd_cloexec(reader, START_SIGNAL_FD + 1)?;
        let number = reader.as_raw_fd();
        self.texts.push(reader);
        Ok(number)
    }

    pub fn expect_start_signal(&mut self) -> io::Result<StartSignal> {
        let (reader, writer) = io::pipe()?;
        ioctl_fionbio(&reader, true)?;
        self.start_signal = Some(fcntl_dupfd_cloexec(writer, START_SIGNAL_FD + 1)?);
        Ok(StartSignal { pipe: reader, was_sent: false })
    }

    /// Makes `process` inherit these descriptors, and no others but its three streams.
    #[allow(unsafe_code)]
    pub fn hand_to(self, process: &mut std::process::Command) {
        // What Rust opens is closed by an exec. What this process inherited may not be.
        let open = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
        let open = open.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let others: Vec<RawFd> = open.filter(|number| *number > 2).collect();
        let arrange = move || {
            for number in &others {
                // SAFETY: it only sets a flag in the child, and fails if the number is not open.
                let _ = fcntl_setfd(unsafe { BorrowedFd::borrow_raw(*number) }, FdFlags::CLOEXEC);
            }
            self.texts.iter().try_for_each(|text| fcntl_setfd(text, FdFlags::empty()))?;
            if let Some(start_signal) = &self.start_signal {
                // SAFETY: it only names the number to replace in the child, and is never closed.
                dup2(
                    start_signal,
                    &mut ManuallyDrop::new(unsafe { OwnedFd::from_raw_fd(START_SIGNAL_FD) }),
                )?;
            }
            Ok(())
        };
        // SAFETY: between fork and exec this makes system calls, and neither allocates nor locks.
        unsafe { process.pre_exec(arrange) };
    }
}
