//! Adds Cairn's hooks to an agent's settings and takes them out, and keeps all else in the file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstRootNode};
use serde_json::{Value, json};

use super::agents::Agent;
use super::spec::Layout;
use crate::model::{Error, ErrorKind, Result, limits};
use crate::storage::replace_file;
use crate::storage::system::sync_file;

const BYTE_ORDER_MARK: &str = "\u{feff}";
/// The line of a plugin that says how to run Cairn starts like this.
const PLUGIN_COMMAND: &str = "const COMMAND = ";

/// How an agent is to run `cairn hook`.
pub(crate) struct HookCommand {
    words: Vec<String>,
}

impl HookCommand {
    /// Runs this program. The name alone is used if `PATH` leads to it, since a project's settings
    /// may be shared with other machines.
    pub fn new(agent: Agent, store: Option<&Path>) -> Result<Self> {
        let own = std::env::current_exe().and_then(fs::canonicalize);
        let own = own.map_err(|e| Error::io("find the cairn program", &e))?;
        let search_path = std::env::var_os("PATH").unwrap_or_default();
        let found = std::env::split_paths(&search_path)
            .find_map(|dir| dir.join("cairn").canonicalize().ok());
        let program = if found.as_ref() == Some(&own) { Path::new("cairn") } else { &own };
        let mut words = vec![as_text(program)?, "hook".to_owned(), agent.to_string()];
        if let Some(store) = store {
            words.extend(["--store".to_owned(), as_text(store)?]);
        }
        Ok(Self { words })
    }

    /// Agents take some exit codes as a refusal, so a missing or older `cairn` must not give any.
    fn shell_line(&self) -> Result<String> {
        let line = shlex::try_join(self.words.iter().map(String::as_str));
        let line = line.map_err(|e| Error::invalid(format!("cannot write the command: {e}")))?;
        // Codex uses the user's shell. fish has no `$PPID`, and then drops the whole word.
        Ok(format!("{line} --pid=$PPID || true"))
    }
}

fn as_text(path: &Path) -> Result<String> {
    let not_text = || Error::invalid(format!("{} is not UTF-8, as settings are", path.display()));
    path.to_str().map(str::to_owned).ok_or_else(not_text)
}

/// What Cairn's hooks in a settings file do.
pub(crate) struct InstalledHooks {
    pub program: String,
    /// The value of their `--store`.
    pub store: Option<PathBuf>,
    /// The events that an install would add a hook to.
    pub missing_events: Vec<&'static str>,
}

/// One agent's settings file, which need not exist.
pub(crate) struct Settings {
    pub agent: Agent,
    pub path: PathBuf,
}

impl Settings {
    pub fn of_project(agent: Agent, project: &Path) -> Self {
        Self { agent, path: project.join(agent.spec().project_file) }
    }

    pub fn of_user(agent: Agent) -> Result<Self> {
        let (spec, (directory, file)) = (agent.spec(), agent.spec().user_file);
        let moved = spec.user_directory_variable.and_then(std::env::var_os);
        let directory = (moved.filter(|dir| !dir.is_empty()).map(PathBuf::from))
            .or_else(|| Some(dirs::home_dir()?.join(directory)))
            .ok_or_else(|| Error::invalid("you have no home directory; leave out --user"))?;
        Ok(Self { agent, path: directory.join(file) })
    }

    /// The project's and the user's settings that have Cairn's hooks.
    pub fn installed(project: &Path) -> Vec<Self> {
        let agents = <Agent as clap::ValueEnum>::value_variants().iter();
        let all = agents.flat_map(|&a| [Some(Self::of_project(a, project)), Self::of_user(a).ok()]);
        all.flatten().filter(Self::has_hooks).collect()
    }

    pub fn has_hooks(&self) -> bool {
        self.read().is_ok_and(|text| self.edited(&text, None).is_ok_and(|rest| rest != text))
    }

    /// For a file that [has hooks](Self::has_hooks).
    pub fn inspect(&self) -> Result<InstalledHooks> {
        let (text, mut words, mut missing_events) = (self.read()?, None, Vec::new());
        if let Layout::Plugin(_) = self.layout() {
            let list = text.lines().find_map(|line| line.strip_prefix(PLUGIN_COMMAND));
            words = list.and_then(|list| serde_json::from_str(list.trim_end_matches(';')).ok());
        } else {
            let body = text.trim_start_matches(BYTE_ORDER_MARK);
            let root = CstRootNode::parse(body, &ParseOptions::default());
            let root = root.map_err(|e| self.refusal(&e.to_string()))?;
            let hooks = root.object_value().and_then(|settings| settings.object_value("hooks"));
            for (event, _) in self.agent.spec().events {
                let list = hooks.as_ref().and_then(|hooks| hooks.array_value(event));
                match list.and_then(|list| self.own_hooks(&list).pop()) {
                    Some((_, line)) => words = shlex::split(&line),
                    None => missing_events.push(*event),
                }
            }
        }
        let words: Vec<String> = words.unwrap_or_default();
        let store = words.iter().skip_while(|word| *word != "--store").nth(1).map(PathBuf::from);
        let program = words.into_iter().next().unwrap_or_else(|| "cairn".to_owned());
        Ok(InstalledHooks { program, store, missing_events })
    }

    /// Returns whether the file changed.
    pub fn install(&self, command: &HookCommand) -> Result<bool> {
        self.change(Some(command)).map_err(|error| match self.edited("", Some(command)) {
            Ok(lines) if self.layout() == Layout::Groups || self.layout() == Layout::Flat => {
                let lines = lines.split_whitespace().collect::<Vec<_>>().join(" ");
                error.with_hint(format!("mend that and try again, or add these hooks: {lines}"))
            }
            _ => error,
        })
    }

    /// Returns whether the file changed.
    pub fn uninstall(&self) -> Result<bool> {
        self.change(None)
    }

    fn layout(&self) -> Layout {
        self.agent.spec().layout
    }

    fn change(&self, command: Option<&HookCommand>) -> Result<bool> {
        let before = self.read()?;
        let after = self.edited(&before, command)?;
        if after != before {
            let doing = format!("write {}", self.path.display());
            self.write(&after).map_err(|e| Error::io(doing, &e))?;
        }
        Ok(after != before)
    }

    fn read(&self) -> Result<String> {
        let failed = |e| Error::io(format_args!("read {}", self.path.display()), &e);
        match fs::metadata(&self.path) {
            Err(e) if e.kind() == io::ErrorKind::NotFound => return Ok(String::new()),
            Ok(file) if !file.is_file() => return Err(self.refusal("it is not a file")),
            found => limits::CONFIG.check(found.map_err(failed)?.len())?,
        }
        fs::read_to_string(&self.path).map_err(failed)
    }

    /// No text removes the file. A symlink, as to a repository of dotfiles, stays one.
    fn write(&self, text: &str) -> io::Result<()> {
        let is_link = self.path.is_symlink();
        if text.is_empty() && !is_link {
            fs::remove_file(&self.path)?;
            // The directories go too if nothing else is in them.
            let depth = self.agent.spec().project_file.matches('/').count();
            let _ = self.path.ancestors().skip(1).take(depth).try_for_each(fs::remove_dir);
            return Ok(());
        }
        let path = if is_link { self.path.canonicalize()? } else { self.path.clone() };
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let is_json = !matches!(self.layout(), Layout::Plugin(_));
        let text = if text.is_empty() && is_json { "{}\n" } else { text };
        let old = fs::metadata(&path).ok();
        replace_file(&path, 0o666, |file: &mut File| {
            if let Some(old) = old {
                file.set_permissions(old.permissions())?;
                // Only root may give a file away.
                let _ = fchown(&*file, Some(old.uid()), Some(old.gid()));
            }
            file.write_all(text.as_bytes())?;
            sync_file(file)
        })
    }

    /// `text` with hooks that run `command`, or with none of Cairn's. Empty if nothing else is left.
    fn edited(&self, text: &str, command: Option<&HookCommand>) -> Result<String> {
        if let Layout::Plugin(source) = self.layout() {
            return self.edited_plugin(source, text, command);
        }
        let body = text.trim_start_matches(BYTE_ORDER_MARK);
        let strict = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let root = CstRootNode::parse(body, &strict).map_err(|e| self.refusal(&e.to_string()))?;
        match command {
            Some(command) => self.add_hooks(&root, &command.shell_line()?)?,
            None if !self.remove_hooks(&root) => return Ok(text.to_owned()),
            None => {}
        }
        let edited = root.to_string();
        let bare: String = edited.split_whitespace().collect();
        if ["{}", r#"{"version":1}"#].contains(&bare.as_str()) {
            return Ok(String::new());
        }
        Ok(format!("{}{edited}", &text[..text.len() - body.len()]))
    }

    fn edited_plugin(
        &self,
        source: &str,
        text: &str,
        command: Option<&HookCommand>,
    ) -> Result<String> {
        let is_ours = text.lines().next() == source.lines().next();
        match command {
            None => Ok(if is_ours { String::new() } else { text.to_owned() }),
            Some(_) if !is_ours && !text.is_empty() => {
                Err(self.refusal("Cairn did not write it").with_hint("rename it and try again"))
            }
            Some(command) => {
                let own = format!("{PLUGIN_COMMAND}{};\n", json!(command.words));
                let lines = source.split_inclusive('\n');
                Ok(lines
                    .map(|line| if line.starts_with(PLUGIN_COMMAND) { &own } else { line })
                    .collect())
            }
        }
    }

    fn add_hooks(&self, root: &CstRootNode, line: &str) -> Result<()> {
        let settings = root.object_value_or_create();
        let settings = settings.ok_or_else(|| self.refusal("it holds no JSON object"))?;
        if self.layout() == Layout::Flat && settings.get("version").is_none() {
            settings.append("version", CstInputValue::Number("1".to_owned()));
        }
        // An agent would read the last, and an edit goes to the first.
        let named = settings.properties().into_iter().filter_map(|field| field.decoded_name());
        if named.filter(|name| name == "hooks").count() > 1 {
            return Err(self.refusal("it has \"hooks\" twice"));
        }
        let hooks = settings.object_value_or_create("hooks");
        let hooks = hooks.ok_or_else(|| self.refusal("its \"hooks\" is not an object"))?;
        let field = |name: &str, text: &str| (name.to_owned(), CstInputValue::String(text.into()));
        for (event, _) in self.agent.spec().events {
            let list = hooks.array_value_or_create(event);
            let list = list.ok_or_else(|| self.refusal(&format!("its {event:?} is not a list")))?;
            let own = self.own_hooks(&list);
            for (hook, _) in own.iter().filter(|(_, old)| old != line) {
                if let Some(command) = hook.as_object().and_then(|hook| hook.get("command")) {
                    command.set_value(CstInputValue::String(line.to_owned()));
                }
            }
            if !own.is_empty() {
                continue;
            }
            list.ensure_multiline();
            list.append(CstInputValue::Object(if self.layout() == Layout::Flat {
                vec![field("command", line)]
            } else {
                let hook = vec![field("type", "command"), field("command", line)];
                vec![("hooks".to_owned(), CstInputValue::Array(vec![CstInputValue::Object(hook)]))]
            }));
        }
        Ok(())
    }

    /// Also removes what that leaves empty. Returns whether there were any.
    fn remove_hooks(&self, root: &CstRootNode) -> bool {
        let field = root.object_value().and_then(|settings| settings.get("hooks"));
        let Some((hooks, field)) = field.and_then(|f| Some((f.object_value()?, f))) else {
            return false;
        };
        let mut found = false;
        for event in hooks.properties() {
            let Some(list) = event.array_value() else { continue };
            let own = self.own_hooks(&list);
            found |= !own.is_empty();
            for (hook, _) in &own {
                let is_alone = |group: &CstNode| {
                    hooks_in(group).is_some_and(
                        |all| matches!(&all[..], [only] if only.to_string() == hook.to_string()),
                    )
                };
                list.elements().into_iter().find(is_alone).unwrap_or_else(|| hook.clone()).remove();
            }
            if !own.is_empty() && is_blank(&list.to_string()) {
                event.remove();
            }
        }
        if found && is_blank(&hooks.to_string()) {
            field.remove();
        }
        found
    }

    /// The hooks of one event that run `cairn hook`, each with its command line.
    fn own_hooks(&self, list: &CstArray) -> Vec<(CstNode, String)> {
        let hooks = list.elements().into_iter().flat_map(|it| hooks_in(&it).unwrap_or(vec![it]));
        let with_line = hooks.filter_map(|hook| {
            let line = hook.to_serde_value()?.get("command").and_then(Value::as_str)?.to_owned();
            Some((hook, line))
        });
        with_line.filter(|(_, line)| self.is_own(line)).collect()
    }

    /// A line in which the user has joined Cairn's hook to another command is the user's.
    fn is_own(&self, line: &str) -> bool {
        let line = line.trim_end().trim_end_matches("|| true");
        let words = shlex::split(line).unwrap_or_default();
        let program = words.first().and_then(|program| Path::new(program).file_name()?.to_str());
        let own = std::env::current_exe().ok();
        let own = own.as_deref().and_then(|own| own.file_name()?.to_str());
        let is_joined = |word: &String| word.ends_with([';', '&', '|']);
        (program == Some("cairn") || (program.is_some() && program == own))
            && words.windows(2).any(|pair| pair[0] == "hook" && pair[1] == self.agent.to_string())
            && !words.iter().any(is_joined)
    }

    fn refusal(&self, reason: &str) -> Error {
        let message = format!("{} was left as it is: {reason}", self.path.display());
        Error::new(ErrorKind::Conflict, message)
    }
}

fn hooks_in(group: &CstNode) -> Option<Vec<CstNode>> {
    Some(group.as_object()?.array_value("hooks")?.elements())
}

/// Whether a list or an object holds nothing, not even a comment.
fn is_blank(json: &str) -> bool {
    json.chars().all(|c| c.is_whitespace() || "[]{}".contains(c))
}
