//! Standard output and standard error: buffering, closed pipes, colour and escaping.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::Arc;

use anstyle::{AnsiColor, Style};
use parking_lot::Mutex;
use serde::Serialize;

use crate::text::one_line;
use crate::{Error, ErrorKind, Result};

#[derive(Clone)]
pub(in crate::cli) struct Stdout {
    state: Arc<Mutex<State>>,
    terminal: bool,
    colour: bool,
}

struct State {
    writer: BufWriter<io::Stdout>,
    started: bool,
    closed: bool,
}

impl Stdout {
    pub fn new() -> Self {
        let stdout = io::stdout();
        let terminal = stdout.is_terminal();
        let colour =
            terminal && anstream::AutoStream::choice(&stdout) != anstream::ColorChoice::Never;
        let writer = BufWriter::with_capacity(64 << 10, stdout);
        let state = Arc::new(Mutex::new(State { writer, started: false, closed: false }));
        Self { state, terminal, colour }
    }

    pub fn bytes(&self, bytes: &[u8]) -> Result<()> {
        self.write(|writer| writer.write_all(bytes))
    }

    pub fn line(&self, text: impl Display) -> Result<()> {
        self.write(|writer| writeln!(writer, "{text}"))
    }

    pub fn json(&self, value: &impl Serialize) -> Result<()> {
        self.json_part(value)?;
        self.bytes(b"\n")
    }

    /// A value inside a document that is printed piece by piece.
    pub fn json_part(&self, value: &impl Serialize) -> Result<()> {
        self.write(|writer| Ok(serde_json::to_writer(writer, value)?))
    }

    pub fn json_array(&self) -> JsonArray<'_> {
        JsonArray { out: self, empty: true }
    }

    pub fn flush(&self) -> Result<()> {
        let mut state = self.state.lock();
        let outcome = state.writer.flush();
        state.check(outcome)
    }

    pub fn is_terminal(&self) -> bool {
        self.terminal
    }

    /// Whether anything has been printed.
    pub fn is_started(&self) -> bool {
        self.state.lock().started
    }

    /// Whether the reader has gone, as `head` does.
    pub fn is_closed(&self) -> bool {
        self.state.lock().closed
    }

    /// Escapes the control characters in users' text for a terminal. A pipe gets it unchanged.
    pub fn safe(&self, text: impl Display) -> String {
        if self.terminal { one_line(&text.to_string()) } else { text.to_string() }
    }

    /// [`safe`](Self::safe), and in colour where that is wanted.
    pub fn paint(&self, colour: AnsiColor, text: impl Display) -> String {
        self.styled(colour.on_default(), text)
    }

    pub fn styled(&self, style: Style, text: impl Display) -> String {
        let text = self.safe(text);
        if self.colour { format!("{style}{text}{style:#}") } else { text }
    }

    fn write(&self, f: impl FnOnce(&mut BufWriter<io::Stdout>) -> io::Result<()>) -> Result<()> {
        let mut state = self.state.lock();
        state.started = true;
        let outcome = f(&mut state.writer);
        state.check(outcome)
    }
}

impl State {
    fn check(&mut self, outcome: io::Result<()>) -> Result<()> {
        outcome.map_err(|e| {
            if e.kind() != io::ErrorKind::BrokenPipe {
                return Error::io("write to standard output", &e);
            }
            self.closed = true;
            Error::new(ErrorKind::Cancelled, "standard output was closed")
        })
    }
}

/// An array printed as its items arrive. The `[` waits for the first item, so that an error before
/// then is printed as a valid JSON document.
pub(in crate::cli) struct JsonArray<'a> {
    out: &'a Stdout,
    empty: bool,
}

impl JsonArray<'_> {
    pub fn push(&mut self, item: &impl Serialize) -> Result<()> {
        self.out.bytes(if std::mem::take(&mut self.empty) { b"[" } else { b",\n" })?;
        self.out.json_part(item)
    }

    pub fn finish(self) -> Result<()> {
        self.out.line(if self.empty { "[]" } else { "]" })
    }
}

/// Prints a message on standard error.
pub(in crate::cli) fn note(message: impl Display) {
    let mut stderr = io::stderr().lock();
    let terminal = stderr.is_terminal();
    for line in message.to_string().lines() {
        // Nowhere is left to report a failure to print.
        let _ = writeln!(stderr, "{}", if terminal { one_line(line) } else { line.to_owned() });
    }
}

/// `3 files`, or `1 file`.
pub(in crate::cli) fn count(amount: impl TryInto<u64>, noun: &str) -> String {
    match amount.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        amount => format!("{amount} {noun}s"),
    }
}
