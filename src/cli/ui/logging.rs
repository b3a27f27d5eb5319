//! Where the library's warnings go: to standard error, as text or as the server's JSON log.

use std::fmt::{self, Write as _};

use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::output::note;
use crate::text::one_line;

/// Prints each warning as a line, such as `cairn: warning: retention failed; error: …`.
pub(in crate::cli) fn print_warnings() {
    install(WarningLines, Level::WARN);
}

/// Prints each event at `level` or above as a line of JSON.
pub(in crate::cli) fn print_json(level: Level) {
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false);
    install(lines.log_internal_errors(false).with_writer(std::io::stderr), level);
}

fn install(layer: impl Layer<tracing_subscriber::Registry> + Send + Sync, level: Level) {
    // Other crates' messages may quote what a request holds.
    let own = Targets::new().with_target("cairnfs", level);
    let subscriber = tracing_subscriber::registry().with(layer).with(own);
    // It fails only if there is a subscriber already, which then does the job.
    let _ = tracing::subscriber::set_global_default(subscriber);
}

struct WarningLines;

impl<S: Subscriber> Layer<S> for WarningLines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(line, "{value:?}"),
                name => write!(line, "; {name}: {value:?}"),
            };
        });
        note(format_args!("cairn: warning: {}", one_line(&line)));
    }
}
