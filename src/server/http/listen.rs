//! Connections: accepting them, timing out silent ones, and letting them finish.

use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, UnixListener, UnixStream};
use tokio::sync::Semaphore;
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;

use super::shutdown::ShutdownGuard;
use crate::model::{Error, Result, quoted};

const MAX_CONNECTIONS: usize = 8192;
const MAX_HEAD_BYTES: usize = 128 << 10;
const TOO_MANY: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\n\
    connection: close\r\ncontent-type: application/json\r\n\r\n{\"error\":{\"kind\":\"busy\",\
    \"message\":\"the limit for connections is 8192; try again\",\"paths\":[]}}";

pub(crate) struct Listener {
    socket: Socket,
    pub url: String,
}

enum Socket {
    Tcp(TcpListener),
    Unix(UnixListener, PathBuf),
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

impl Listener {
    /// `address` is `HOST:PORT` or `unix:PATH`.
    pub async fn bind(address: &str) -> Result<Self> {
        let bound = match address.strip_prefix("unix:") {
            Some(path) => bind_unix(path).await.map(|socket| Self { socket, url: address.into() }),
            None => bind_tcp(address).await,
        };
        bound.map_err(|e| {
            let address = quoted(address);
            Error::invalid(format!("cannot listen on {address}: {e}; give another with --listen"))
        })
    }

    pub(super) async fn serve(
        self,
        router: Router,
        timeout: Duration,
        stopping: CancellationToken,
        running: ShutdownGuard,
    ) {
        let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        while let Some(accepted) = stopping.run_until_cancelled(self.accept()).await {
            let mut stream = match accepted {
                Ok(stream) => stream,
                // Out of descriptors, most likely.
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            let Ok(permit) = permits.clone().try_acquire_owned() else {
                tokio::spawn(async move { stream.write_all(TOO_MANY).await });
                continue;
            };
            let served = serve_connection(stream, router.clone(), timeout, stopping.clone());
            let held = (permit, running.clone());
            tokio::spawn(async move {
                served.await;
                drop(held);
            });
        }
        if let Socket::Unix(_, path) = &self.socket {
            let _ = std::fs::remove_file(path);
        }
    }

    async fn accept(&self) -> io::Result<Box<dyn Stream>> {
        Ok(match &self.socket {
            Socket::Unix(listener, _) => Box::new(listener.accept().await?.0),
            Socket::Tcp(listener) => {
                let (stream, _) = listener.accept().await?;
                let _ = stream.set_nodelay(true);
                Box::new(stream)
            }
        })
    }
}

async fn bind_tcp(address: &str) -> io::Result<Listener> {
    let listener = TcpListener::bind(address).await?;
    // The default queue of 128 drops connections when many clients come back at once.
    rustix::net::listen(&listener, MAX_CONNECTIONS as i32)?;
    let mut reachable = listener.local_addr()?;
    if reachable.ip().is_unspecified() {
        reachable.set_ip([127, 0, 0, 1].into());
    }
    Ok(Listener { socket: Socket::Tcp(listener), url: format!("http://{reachable}") })
}

async fn bind_unix(path: &str) -> io::Result<Socket> {
    let is_socket = std::fs::symlink_metadata(path).is_ok_and(|at| at.file_type().is_socket());
    let is_refused = |error: io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
    // A server that was killed leaves its socket behind.
    if is_socket && UnixStream::connect(path).await.is_err_and(is_refused) {
        std::fs::remove_file(path)?;
    }
    Ok(Socket::Unix(UnixListener::bind(path)?, path.into()))
}

async fn serve_connection(
    stream: Box<dyn Stream>,
    router: Router,
    timeout: Duration,
    stopping: CancellationToken,
) {
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(timeout));
    let mut options = http1::Builder::new();
    options.timer(TokioTimer::new()).header_read_timeout(timeout).max_buf_size(MAX_HEAD_BYTES);
    let (stream, service) = (TokioIo::new(Box::pin(stream)), TowerToHyperService::new(router));
    let mut connection = options.serve_connection(stream, service);
    if stopping.run_until_cancelled(&mut connection).await.is_none() {
        std::pin::Pin::new(&mut connection).graceful_shutdown();
        let _ = (&mut connection).await;
    }
    // Closing with input unread resets the connection, and the client would lose its refusal.
    let mut stream = connection.into_parts().io.into_inner();
    let drained = async {
        stream.shutdown().await?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    stopping.run_until_cancelled(tokio::time::timeout(Duration::from_secs(2), drained)).await;
}
