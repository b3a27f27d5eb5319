//! Standard input and output for a protocol, with no thread between it and a pipe or a socket.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use rustix::fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl, fstat};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::unix::pipe;

/// Puts the streams' flags back when it is dropped, since other processes may share them.
#[derive(Default)]
pub(in crate::cli) struct Stdio(Vec<(OwnedFd, OFlags)>);

impl Stdio {
    pub fn input(&mut self) -> Box<dyn AsyncRead + Send + Unpin> {
        match self.unblocked(io::stdin(), pipe::Receiver::from_owned_fd_unchecked) {
            Ok(pipe) => Box::new(pipe),
            Err(_) => Box::new(tokio::io::stdin()),
        }
    }

    pub fn output(&mut self) -> Box<dyn AsyncWrite + Unpin> {
        match self.unblocked(io::stdout(), pipe::Sender::from_owned_fd_unchecked) {
            Ok(pipe) => Box::new(pipe),
            Err(_) => Box::new(tokio::io::stdout()),
        }
    }

    fn unblocked<T>(
        &mut self,
        stream: impl AsFd,
        register: fn(OwnedFd) -> io::Result<T>,
    ) -> io::Result<T> {
        let kind = FileType::from_raw_mode(fstat(&stream)?.st_mode);
        if !matches!(kind, FileType::Fifo | FileType::Socket) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let (own, flags) = (stream.as_fd().try_clone_to_owned()?, fcntl_getfl(&stream)?);
        let registered = register(own.try_clone()?)?;
        fcntl_setfl(&own, flags | OFlags::NONBLOCK)?;
        self.0.push((own, flags));
        Ok(registered)
    }
}

impl Drop for Stdio {
    fn drop(&mut self) {
        // In reverse order, since stdin and stdout may be one socket, whose first flags must win.
        for (stream, flags) in self.0.iter().rev() {
            let _ = fcntl_setfl(stream, *flags);
        }
    }
}
