use std::io::{self, IsTerminal, Write};
use std::process::{Command, Stdio};

use clap::Parser;
use tempfile::NamedTempFile;

use super::serve;
use crate::cli::Session;
use crate::{Error, Result};

const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

/// Open the review page on this folder or namespace, and serve it until Ctrl-C
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// HOST:PORT, where port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
    listen: String,
    /// Only print the link
    #[arg(long)]
    no_open: bool,
}

/// Gives `serve`'s own defaults.
#[derive(Parser)]
struct Server {
    #[command(flatten)]
    args: serve::Args,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    if args.listen.starts_with("unix:") {
        return Err(Error::invalid("a browser cannot open a Unix socket; give HOST:PORT"));
    }
    let server = Server::try_parse_from(["serve", &format!("--listen={}", args.listen)]);
    let server = server.map_err(|cause| Error::invalid(cause.to_string()))?;
    let files = session.workspace();
    let mut place = form_urlencoded::Serializer::new(String::new());
    // An unused `default` namespace is of no interest. The page then lists the others.
    if session.has_explicit_namespace() || files.head().await? > 0 {
        place.append_pair("ns", files.namespace());
    }
    let place = place.finish();
    let browser = std::env::var("BROWSER").ok().filter(|name| !name.is_empty());
    let browser = browser.or_else(|| io::stdout().is_terminal().then(|| OPENER.to_owned()));
    // It is deleted when the server stops.
    let mut _redirect = None;
    let on_link = |link: String| {
        let link = if place.is_empty() { link } else { format!("{link}&{place}") };
        if let Some(browser) = browser.filter(|_| !args.no_open) {
            let warn =
                |error: &io::Error| tracing::warn!(%error, "no browser opened; use the link");
            _redirect = open(&browser, &link).inspect_err(warn).ok();
        }
        link
    };
    serve::run_with(server.args, session, on_link).await
}

/// Other users can read a program's arguments, so the browser gets a private file that leads to the
/// link, and not the link with its token.
fn open(browser: &str, link: &str) -> io::Result<NamedTempFile> {
    let mut file = tempfile::Builder::new().prefix("cairn-review-").suffix(".html").tempfile()?;
    let link = link.replace('&', "&amp;");
    writeln!(file, r#"<!doctype html><meta http-equiv="refresh" content="0; url={link}">"#)?;
    let mut command = Command::new(browser);
    command.arg(file.path()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // In a group of its own, so that Ctrl-C here does not close the browser.
    let mut child = std::os::unix::process::CommandExt::process_group(&mut command, 0).spawn()?;
    std::thread::spawn(move || child.wait());
    Ok(file)
}
