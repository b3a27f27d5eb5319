//! Checks of the rules for commands. No command is run.

use super::rules::{is_rule, ruling, suggestion};
use super::script::Script;
use crate::backend::Command;

/// No script hides a command on a later line from the rules, and one that they allow has only
/// allowed programs.
pub fn check_script(source: &str) {
    let (allow, deny) = (["ok".to_owned()], ["bad".to_owned()]);
    let command = Command::shell(source);
    is_rule(&suggestion(&command));
    if ruling(&command, &allow, &deny) == Some(true) {
        let script = Script::parse(source);
        let mut programs = script.commands.iter().map(|words| &words[0]);
        assert!(programs.all(|word| !word.expands && ["ok", "time"].contains(&&*word.text)));
    }
    // The first line break may be escaped.
    let extended = Command::shell(format!("{source}\n\nbad"));
    assert_eq!(ruling(&extended, &allow, &deny), Some(false));
    assert_eq!(ruling(&extended, &allow, &[]), None);
}
