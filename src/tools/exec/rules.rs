//! Allow and deny rules for commands. A rule is the first words of a command, such as `git status`.
//!
//! They match parsed words, never a prefix of the text. They see what a command says and not what a
//! program goes on to do, so the sandbox remains the boundary.

use super::script::{Script, Word};
use crate::backend::Command;

/// Words that may come before a program's name, as in `time ! rm x`.
const KEYWORDS: &[&str] =
    &["!", "{", "}", "if", "then", "else", "elif", "fi", "while", "until", "do", "done", "time"];
/// Programs that run their arguments, as a command or as a script.
const RUNNERS: &[&str] = &[
    "bash", "sh", "dash", "zsh", "eval", "trap", "builtin", "busybox", "command", "coproc", "env",
    "exec", "find", "function", "nice", "nohup", "setsid", "stdbuf", "sudo", "time", "timeout",
    "watch", "xargs",
];
/// How many scripts deep, as in `sh -c "sh -c …"`, a deny rule looks before it gives up.
const MAX_NESTING: usize = 4;

/// `Some(false)` if a deny rule may apply, `Some(true)` if allow rules cover all that `command`
/// runs, and `None` if the rules do not say.
pub(in crate::tools) fn ruling(
    command: &Command,
    allow: &[String],
    deny: &[String],
) -> Option<bool> {
    let script = script_of(command);
    if !deny.is_empty() && is_denied(&script, &rules(deny), 0) {
        return Some(false);
    }
    let allow = rules(allow);
    let is_allowed = |words: &Vec<Word>| {
        let timed = usize::from(words.first().is_some_and(|word| word.text == "time"));
        allow.iter().any(|rule| words[timed..].starts_with(rule))
    };
    // A variable such as PATH can change what the words mean.
    let only_runs = !script.is_unclear && !script.has_side_effects && command.env.is_empty();
    (only_runs && !allow.is_empty() && script.commands.iter().all(is_allowed)).then_some(true)
}

/// The rule that would allow commands like this one: its first two words.
pub(in crate::tools) fn suggestion(command: &Command) -> String {
    let script = script_of(command);
    let words = script.commands.last().into_iter().flatten().take(2);
    let is_plain =
        |word: &&Word| !word.expands && Script::parse(&word.text).commands == [[(*word).clone()]];
    words.take_while(is_plain).map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// Whether `rule` is the plain words that a rule must be.
pub(in crate::tools) fn is_rule(rule: &str) -> bool {
    let script = Script::parse(rule);
    matches!(&script.commands[..], [words] if words.iter().all(|word| !word.expands))
        && !script.is_unclear
        && !script.has_side_effects
        && !script.redirects
}

/// The command as a person would type it.
pub(in crate::tools) fn shown(command: &Command) -> String {
    script_text(command).map_or_else(|| command.words.join(" "), str::to_owned)
}

fn script_text(command: &Command) -> Option<&str> {
    match &command.words[..] {
        [shell, flag, script] if shell == "bash" && flag == "-c" => Some(script),
        _ => None,
    }
}

fn script_of(command: &Command) -> Script {
    let words = command.words.iter().map(|text| Word { text: text.clone(), expands: false });
    let as_given = || Script { commands: vec![words.collect()], ..Script::default() };
    script_text(command).map_or_else(as_given, Script::parse)
}

fn rules(texts: &[String]) -> Vec<Vec<Word>> {
    texts.iter().filter_map(|text| Script::parse(text).commands.into_iter().next()).collect()
}

fn base_name(word: &Word) -> &str {
    word.text.rsplit('/').next().unwrap_or_default()
}

/// Whether a runner may take word `at` as a script: it has several words, or follows `-c` or `eval`.
fn may_be_script(words: &[Word], at: usize) -> bool {
    let leads_to_script = |word: &Word| match word.text.strip_prefix('-') {
        Some(flags) => flags.ends_with('c'),
        None => word.text == "eval",
    };
    words[at].text.contains([' ', ';', '\n', '\t', '|', '&'])
        || words[..at].last().is_some_and(leads_to_script)
}

/// An unclear script, and a word that expands, count as a match.
fn is_denied(script: &Script, rules: &[Vec<Word>], depth: usize) -> bool {
    let matches = |words: &[Word]| {
        rules.iter().any(|rule| {
            let same =
                |(word, ruled): (&Word, &Word)| word.expands || base_name(word) == base_name(ruled);
            words.iter().zip(rule).all(same)
                && (words.len() >= rule.len() || words.iter().any(|word| word.expands))
        })
    };
    let is_denied_command = |words: &Vec<Word>| {
        let is_assignment = |word: &Word| {
            word.text.split_once('=').is_some_and(|(name, _)| !name.contains(['/', '$']))
        };
        let before = words
            .iter()
            .take_while(|word| KEYWORDS.contains(&&*word.text) || is_assignment(word))
            .count();
        let is_timed = words[..before].iter().any(|word| word.text == "time");
        match &words[before..] {
            [] => false,
            [test, ..] if ["[", "[["].contains(&&*test.text) => false,
            [program, ..] if is_timed || RUNNERS.contains(&base_name(program)) => {
                (before..words.len()).any(|at| {
                    let as_script = || is_denied(&Script::parse(&words[at].text), rules, depth + 1);
                    matches(&words[at..]) || (may_be_script(words, at) && as_script())
                })
            }
            words => matches(words),
        }
    };
    script.is_unclear || depth > MAX_NESTING || script.commands.iter().any(is_denied_command)
}

#[cfg(test)]
mod tests;
