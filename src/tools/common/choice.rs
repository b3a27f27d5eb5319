//! Picking one of several values by name, with an error that lists them.

use crate::model::{Error, Result, quoted};

/// The value that `name` stands for among `choices`, or an error that lists them.
pub(in crate::tools) fn choose<T: Copy>(
    what: &str,
    name: &str,
    choices: &[(&str, T)],
) -> Result<T> {
    let chosen = choices.iter().find(|(known, _)| *known == name).map(|(_, value)| *value);
    chosen.ok_or_else(|| unknown(what, name, choices.iter().map(|(known, _)| *known)))
}

pub(in crate::tools) fn unknown<'a>(
    what: &str,
    name: &str,
    known: impl Iterator<Item = &'a str>,
) -> Error {
    let known = known.collect::<Vec<_>>().join(", ");
    Error::invalid(format!("there is no {what} {}; choose from: {known}", quoted(name)))
}
