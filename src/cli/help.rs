//! The first page of help: examples, then the commands in groups by job, the everyday ones first.

use std::fmt::Write;

use clap::Command;

const EXAMPLES: &[(&str, &str)] = &[
    ("cairn track", "Start saving the project that you are in"),
    ("cairn hook install claude", "Record each of that agent's prompts as a turn"),
    ("cairn run -- sh agent.sh", "Or record any program as a turn"),
    ("cairn log --turns", "See what each turn did"),
    ("cairn revert --of-turn last", "Take the last one back, and keep your own edits"),
    ("cairn mcp --profile code", "Serve file tools with undo to an MCP client"),
    ("cairn help revert", "Read about one command"),
];

/// Each group's heading and commands. A command that is in none is listed after them.
const GROUPS: &[(&str, &str)] = &[
    ("Protect a real folder", "track hook run status save untrack doctor"),
    ("See what changed", "log show diff blame review watch"),
    ("Take changes back", "undo redo revert rewind restore"),
    ("Mark and branch history", "checkpoint checkpoints begin-turn describe fork checkout merge"),
    ("Read and find files", "ls cat stat glob grep search artifacts export"),
    ("Change files", "write append edit mv cp rm mkdir import exec finalize"),
    ("Serve agents and users", "mcp serve tools check token namespace settings erase"),
    ("Look after the store", "du gc prune purge workdirs verify repair backup objects"),
];

/// `cli` with that page as its help. clap by itself lists all commands under one heading.
pub(super) fn with_groups(cli: Command) -> Command {
    let (header, literal) = (cli.get_styles().get_header(), cli.get_styles().get_literal());
    let mut page = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    let mut section = |title: &str, body: &str| {
        // Writing to a string cannot fail.
        let _ = writeln!(page, "\n{header}{title}:{header:#}\n{}", body.trim_end());
    };

    let width = EXAMPLES.iter().map(|(line, _)| line.len()).max().unwrap_or(0);
    let example = |(line, purpose)| format!("  {literal}{line:width$}{literal:#}  # {purpose}");
    section("Examples", &EXAMPLES.iter().copied().map(example).collect::<Vec<_>>().join("\n"));

    let mut left: Vec<_> = cli.get_subcommands().filter(|command| !command.is_hide_set()).collect();
    for (title, names) in GROUPS {
        let members = names.split(' ').filter_map(|name| {
            let place = left.iter().position(|command| command.get_name() == name)?;
            Some(left.remove(place))
        });
        section(title, &listing(members));
    }
    section("Other commands", &listing(left));
    section("Global options", "{options}{after-help}");
    cli.help_template(page)
}

/// A line for each command, styled and wrapped as clap does it.
fn listing<'a>(commands: impl IntoIterator<Item = &'a Command>) -> String {
    let commands = commands.into_iter().enumerate();
    let commands = commands.map(|(place, command)| command.clone().display_order(place));
    let group = Command::new("group").disable_help_subcommand(true).subcommands(commands);
    group.help_template("{subcommands}").render_help().ansi().to_string()
}
