use std::num::{NonZeroU16, NonZeroUsize};
use std::time::Duration;

use rustix::process::{Resource, getrlimit, setrlimit};
use tracing::Level;

use crate::Result;
use crate::backend::CancellationToken;
use crate::cli::Session;
use crate::cli::signals::Signals;
use crate::cli::toolkit::ToolOptions;
use crate::model::Scope;
use crate::server::audit::AuditLog;
use crate::server::http::{self, Listener, Settings};
use crate::server::tokens::{Grant, digest, mint};

/// Serve the store over HTTP: files, history, tools, MCP and the review page
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// HOST:PORT, where port 0 picks a free one, or unix:PATH
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7420")]
    listen: String,
    /// Also answer to this host name, as behind a proxy; repeatable
    #[arg(long = "allow-host", value_name = "NAME")]
    allowed_hosts: Vec<String>,
    /// Let pages of this origin call the API, such as `https://app.example.com`; repeatable
    #[arg(long = "allow-origin", value_name = "ORIGIN", value_parser = http::parse_origin)]
    allowed_origins: Vec<axum::http::HeaderValue>,
    /// Append a line to this file for each request: who, which paths and the outcome
    #[arg(long, value_name = "FILE")]
    audit_log: Option<std::path::PathBuf>,
    /// Print no link, and accept only the tokens of `cairn token create`
    #[arg(long)]
    no_link: bool,
    /// The most requests in flight
    #[arg(long, value_name = "N", default_value = "1024")]
    max_requests: NonZeroUsize,
    /// The most requests in flight in one namespace
    #[arg(long, value_name = "N", default_value = "128")]
    max_namespace_requests: NonZeroUsize,
    /// Give up on a client that is silent for this many seconds
    #[arg(long, value_name = "S", default_value = "30")]
    client_timeout: NonZeroU16,
    /// Log only warnings, and not each request
    #[arg(long)]
    quiet: bool,
    /// Stop when stdin closes, as a child of another program should
    #[arg(long)]
    exit_with_stdin: bool,
    /// Track this real folder if need be, so that its namespace changes the real files; repeatable
    #[arg(long = "folder", value_name = "DIR")]
    folders: Vec<std::path::PathBuf>,
    /// Let the printed token import, export and track any real folder of this host
    #[arg(long, conflicts_with = "no_link")]
    allow_folders: bool,
    /// Serve an empty store that lives in memory and ends with the server, as for tests
    #[arg(long, conflicts_with_all = ["no_link", "folders"])]
    pub(in crate::cli) memory: bool,
    #[command(flatten)]
    tools: ToolOptions,
}

impl Args {
    pub(in crate::cli) fn log_level(&self) -> Level {
        if self.quiet { Level::WARN } else { Level::INFO }
    }
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    run_with(args, session, |link| link).await
}

/// Once the server is ready, `on_link` gets the review page's link, and gives the one to print.
pub(super) async fn run_with(
    args: Args,
    session: &Session,
    on_link: impl FnOnce(String) -> String,
) -> Result<()> {
    allow_many_files();
    let served = args.tools.into_server_tools(session)?;
    let listener = Listener::bind(&args.listen).await?;
    let folders = session.track_all(&args.folders).await?;
    let mut grant = Grant { admin: true, ..Grant::new(Scope::everything(), session.store().now()) };
    let token = (!args.no_link).then(|| mint(&mut grant)).transpose()?;
    let url = listener.url.clone();
    let settings = Settings {
        toolkit: served.toolkit,
        tool_namespaces: served.tool_namespaces,
        commands: served.commands,
        limited_commands: served.limited_commands,
        allows_folders: args.allow_folders,
        own_token: token.as_deref().map(|token| (digest(token), grant)),
        allowed_hosts: args.allowed_hosts,
        allowed_origins: args.allowed_origins,
        audit_log: args.audit_log.as_deref().map(AuditLog::open).transpose()?,
        max_requests: args.max_requests.get(),
        max_namespace_requests: args.max_namespace_requests.get(),
        client_timeout: Duration::from_secs(args.client_timeout.get().into()),
    };
    let ready = || {
        let link = token.as_ref().map(|token| format!("{url}/#token={token}")).map(on_link);
        let invitation = link.iter().map(|link| format!("\nReview page: {link}"));
        let served =
            folders.iter().map(|it| format!("\n{} is {}", it.path.display(), it.namespace));
        let summary = format!("Listening on {url}{}", invitation.chain(served).collect::<String>());
        if session.json {
            let mut fields = serde_json::json!({"url": url, "link": link, "token": token});
            if !folders.is_empty() {
                fields["folders"] = serde_json::json!(folders);
            }
            session.out.line(fields)
        } else {
            session.out.line(summary)
        }?;
        session.out.flush()
    };
    http::serve(served.store, listener, settings, stop_signal(args.exit_with_stdin)?, ready).await
}

/// The usual soft limit of 1,024 is fewer than the connections that the server takes.
fn allow_many_files() {
    const WANTED: u64 = 10_240;
    let mut limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < WANTED) {
        limit.current = Some(limit.maximum.map_or(WANTED, |most| most.min(WANTED)));
        let _ = setrlimit(Resource::Nofile, limit);
    }
}

/// By default glibc has eight heaps for each core. What a cache frees in one is of no use to the
/// threads of the others, so the server's memory would keep growing after its caches were full.
/// The limit must be set before many threads have started.
#[allow(unsafe_code)]
pub(in crate::cli) fn limit_malloc_arenas() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if let Ok(Ok(cores)) = std::thread::available_parallelism().map(|n| n.get().try_into()) {
        // SAFETY: `mallopt` takes no pointers, and locks the allocator while it sets the limit.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, cores) };
    }
}

fn stop_signal(with_stdin: bool) -> Result<CancellationToken> {
    let mut signals = Signals::listen()?;
    let stopping = CancellationToken::new();
    let stop = stopping.clone().drop_guard();
    tokio::spawn(async move {
        let (mut stdin, mut nowhere) = (tokio::io::stdin(), tokio::io::sink());
        tokio::select! {
            _ = signals.next() => {}
            _ = tokio::io::copy(&mut stdin, &mut nowhere), if with_stdin => {}
        }
        drop(stop);
    });
    Ok(stopping)
}
