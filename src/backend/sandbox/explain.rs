//! Tells a command's caller when it was the sandbox that made the command fail.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::repository::Repository;
use super::{SandboxPolicy, system};
use crate::backend::exec::last_words;
use crate::backend::{Command, CommandOutput};
use crate::model::quoted;

/// What shells exit with for a program that they cannot find, or may not start.
const CANNOT_RUN: [i32; 2] = [126, 127];
/// What git exits with when it cannot go on.
const GIT_FAILED: i32 = 128;
const MAX_NAMES: usize = 64;
const MAX_NOTES: usize = 3;

/// Adds notes on hidden programs and on a read-only repository. `root` holds the command's files.
pub(super) fn add_notes(
    policy: &SandboxPolicy,
    root: &Path,
    command: &Command,
    output: &mut CommandOutput,
) {
    let said = last_words(command, output);
    let names = suspects(command, output, &said);
    if !names.is_empty() {
        let shown = system::shown(policy);
        let notes = names.iter().filter_map(|name| hidden_program(name, &shown));
        output.notes.extend(notes.take(MAX_NOTES));
    }
    let git_was_stopped = if command.inherit_output {
        output.exit_code == Some(GIT_FAILED) && words_of(command).any(|word| word == "git")
    } else {
        said.lines().any(|line| line.contains(".git") && line.contains("Read-only file system"))
    };
    if git_was_stopped && !policy.writable_git && Repository::of(root, &command.site).is_some() {
        output.notes.push(
            "the git repository is read-only in the sandbox; to allow commits, start Cairn with \
             --writable-git, or set `writable_git` in [commands.sandbox]"
                .into(),
        );
    }
}

fn words_of(command: &Command) -> impl Iterator<Item = &str> {
    let is_separator = |c: char| c.is_whitespace() || ";&|()`'\"".contains(c);
    command.words.iter().flat_map(move |word| word.split(is_separator))
}

/// The programs that the output says are missing. If it names none, any word may be the one.
fn suspects<'a>(command: &'a Command, output: &CommandOutput, said: &'a str) -> BTreeSet<&'a str> {
    static MISSING: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let by_shell = r"([!-9;-~]+): (?:command )?not found";
        let by_path = r"(?:env|line [0-9]+): ['‘]?([!-&(-9;-~]+)['’]?: (?:No such file|Permission)";
        Regex::new(&format!("{by_shell}|{by_path}")).ok()
    });
    let mut names = BTreeSet::new();
    // Most commands find all that they need, and compiling the pattern would only slow them.
    if ["not found", "No such file", "Permission denied"].iter().any(|text| said.contains(text)) {
        let found = MISSING.iter().flat_map(|pattern| pattern.captures_iter(said));
        let found = found.filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()));
        names.extend(found.take(MAX_NAMES));
    }
    if names.is_empty() && output.exit_code.is_some_and(|code| CANNOT_RUN.contains(&code)) {
        names.extend(words_of(command).filter(|word| !word.is_empty()).take(MAX_NAMES));
    }
    names
}

/// The note for a program that is on the host's `PATH`, and only outside what is `shown`. No other
/// place is looked at, so a command cannot use the notes to learn which files the host has.
fn hidden_program(name: &str, shown: &[PathBuf]) -> Option<String> {
    let file_name = Path::new(name).file_name()?;
    let candidates = system::host_path().into_iter().map(|dir| dir.join(file_name));
    let candidates = candidates.filter(|file| !name.contains('/') || file == Path::new(name));
    let found: Vec<_> = candidates
        .filter(|file| file.is_file())
        .filter_map(|file| {
            Some([file.parent()?.canonicalize().ok()?.join(file_name), file.canonicalize().ok()?])
        })
        .collect();
    let is_shown = |file: &PathBuf| shown.iter().any(|dir| file.starts_with(dir));
    if found.iter().any(|link_and_target| link_and_target.iter().all(is_shown)) {
        return None;
    }
    let files = found.first()?;
    let mut dirs: Vec<_> =
        files.iter().filter(|file| !is_shown(file)).filter_map(|file| installation(file)).collect();
    dirs.dedup_by(|later, earlier| later.starts_with(earlier));
    let flags = dirs.iter().map(|dir| format!("--readable {}", quoted(&dir.to_string_lossy())));
    Some(format!(
        "{} is installed at {}, which the sandbox hides; to show it, start Cairn with {}, or set \
         `readable_paths` in [commands.sandbox], and pass any variables that it needs with --env",
        quoted(name),
        quoted(&files[0].to_string_lossy()),
        flags.collect::<Vec<_>>().join(" "),
    ))
}

/// The directory to show for a program. Its libraries lie beside its `bin`, but a directory such as
/// `~/.local` or `~/.cargo` holds private files too.
fn installation(program: &Path) -> Option<&Path> {
    let dir = program.parent()?;
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok()).unwrap_or_default();
    let is_broad = |prefix: &Path| prefix.parent().is_none_or(|above| home.starts_with(above));
    Some(dir.parent().filter(|prefix| dir.ends_with("bin") && !is_broad(prefix)).unwrap_or(dir))
}
