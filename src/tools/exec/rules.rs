//! Allow and deny rules for commands. A rule is the first words of a command, such as `git status`.
//!
//! They match parsed words, never a prefix of the text. They see what a command says and not what a
//! program goes on to do, so the sandbox remains the boundary.

use super::script::{Script, Word};
use crate::backend::Command;

const KEYWORDS: &[&str] =
    &["!", "{", "}", "if", "then", "else", "elif", "fi", "while", "until", "do", "done", "time"];
/// Programs that run their arguments, as a command or as a script.
const RUNNERS: &[&str] = &[
    "bash", "sh", "dash", "zsh", "eval", "trap", "builtin", "busybox", "command", "coproc", "env",
    "exec", "find", "function", "nice", "nohup", "setsid", "stdbuf", "sudo", "time", "timeout",
    "watch", "xargs",
];
const DEEPEST: usize = 4;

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
    // A variable such as PATH can change what the words mean.
    let allow = rules(allow);
    let is_allowed = |words: &[Word]| {
        let words =
            &words[words.iter().take_while(|word| KEYWORDS.contains(&&*word.text)).count()..];
        words.is_empty() || allow.iter().any(|rule| words.starts_with(rule))
    };
    let is_plain = !script.is_unclear && command.env.is_empty() && !allow.is_empty();
    (is_plain && script.commands.iter().all(|words| is_allowed(words))).then_some(true)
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

/// What cannot be read counts as a match.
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
                    matches(&words[at..])
                        || (words[at].text.contains([' ', ';', '\n', '\t', '|', '&'])
                            && as_script())
                })
            }
            words => matches(words),
        }
    };
    script.is_unclear || depth > DEEPEST || script.commands.iter().any(is_denied_command)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule_on(script: &str, allow: &[&str], deny: &[&str]) -> Option<bool> {
        let owned =
            |rules: &[&str]| rules.iter().map(|rule| (*rule).to_owned()).collect::<Vec<_>>();
        ruling(&Command::shell(script), &owned(allow), &owned(deny))
    }

    #[test]
    fn every_command_of_a_script_must_be_allowed() {
        let allow = ["git status", "wc"];
        for script in [
            "git status",
            "git  'status' -s | wc -l 2>&1",
            "git status 'a; rm b' # ; rm c",
            "wc \"$(git status)\" > n",
            "if wc; then wc *; fi",
        ] {
            assert_eq!(rule_on(script, &allow, &[]), Some(true), "{script}");
        }
        for script in [
            "git status; rm x",
            "git status && rm x",
            "git status\nrm x",
            "git status & rm x",
            "git statusx",
            "git push",
            "wc $(rm x)",
            "wc \"`rm x`\"",
            "wc <(rm x)",
            "(rm x)",
            "PATH=. wc",
            "./wc",
            "$X",
            "wc <<E\n$(rm x)\nE",
            "wc 'open",
            "wc ${x@P}",
            "wc a#; rm x",
            "wc $'\\''; rm x #'",
            "wc >; rm",
        ] {
            assert_eq!(rule_on(script, &allow, &[]), None, "{script}");
        }
    }

    #[test]
    fn a_denied_command_is_found_however_it_is_spelled() {
        let deny = ["rm", "git push"];
        for script in [
            "rm x",
            "/bin/rm x",
            "r''m x",
            "\\rm x",
            "r\\\nm x",
            "ls; rm x",
            "A=1 rm x",
            "> f rm x",
            "env rm x",
            "ls | xargs rm",
            "sh -c 'ls; rm x'",
            "echo $(rm x)",
            "$X x",
            "/bin/r? x",
            "git $X",
            "git push -f",
            "if true; then rm x; fi",
            "f() { rm x; }",
            "time -p rm x",
        ] {
            assert_eq!(rule_on(script, &["rm"], &deny), Some(false), "{script}");
        }
        for script in
            ["rmdir x", "echo rm $HOME", "git pull", "git", "grep 'rm -rf' *.sh", "[ -f x ] && ls"]
        {
            assert_eq!(rule_on(script, &[], &deny), None, "{script}");
        }
    }

    #[test]
    fn a_suggestion_is_a_rule_and_deep_nesting_is_survived() {
        assert_eq!(suggestion(&Command::shell("git status -s")), "git status");
        assert_eq!(suggestion(&Command::shell("echo 'a; b'")), "echo");
        assert!(is_rule("git status") && !is_rule("a; b") && !is_rule("git *") && !is_rule(""));
        assert_eq!(rule_on(&"$(".repeat(100_000), &[], &["rm"]), Some(false));
    }
}
