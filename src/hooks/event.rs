//! Reads what a hook gets on stdin. The agents' formats differ in little but their names.

use std::io::Read;
use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::Value;

use super::agents::Agent;
use super::spec::Moment;
use crate::model::{Error, Hash, Result, limits};

/// The lines of an `apply_patch` patch that name a file.
const PATCH_HEADERS: [&str; 4] =
    ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

/// An event that may bear on the files.
#[derive(Debug)]
pub(crate) struct Event {
    pub(super) agent: Agent,
    pub(super) moment: Moment,
    /// The agent's name, and a few characters that tell its conversations apart.
    pub(super) actor: String,
    /// What the agent calls the turn.
    pub(super) agent_turn: Option<String>,
    pub(super) subagent: Option<String>,
    pub(super) prompt: Option<String>,
    pub(super) call: ToolCall,
    /// Where the agent works. The first is what relative paths start from.
    pub(super) directories: Vec<PathBuf>,
}

#[derive(Debug, Default)]
pub(super) struct ToolCall {
    pub id: String,
    pub command: Option<String>,
    /// All that it can change, with symlinks resolved. Empty if that is not known.
    pub files: Vec<PathBuf>,
}

impl Event {
    /// `None` for an event that can change nothing, such as a call that only reads.
    pub fn read(agent: Agent, input: impl Read) -> Result<Option<Self>> {
        let json = read_json(input)?;
        // Cursor runs Claude Code's hooks as well as its own.
        let agent = if json.get("cursor_version").is_some() { Agent::Cursor } else { agent };
        let name = text(&json, &["hook_event_name"])
            .ok_or_else(|| Error::invalid("the event has no hook_event_name"))?;
        let spec = agent.spec();
        let known = spec.events.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let Some(&(_, moment)) = known else { return Ok(None) };
        let tool = text(&json, &["tool_name"]).unwrap_or_default();
        let subagent = text(&json, &["agent_id"]).map(str::to_owned);
        if spec.reading_tools.contains(&tool) || (moment == Moment::Prompt && subagent.is_some()) {
            return Ok(None);
        }

        let (input, directories) = (&json["tool_input"], directories(&json));
        let mut call = ToolCall::default();
        if spec.edit_tools.contains(&tool) {
            let base = directories.first().map_or(Path::new("/"), PathBuf::as_path);
            call.files.extend(named_files(input).flat_map(|name| real_paths(&base.join(name))));
        } else {
            call.command = text(input, &["command"]).map(bounded);
        }
        // Gemini's calls have no id.
        call.id = text(&json, &["tool_use_id"]).map_or_else(
            || short_hash(&format!("{tool} {:?} {:?}", call.command, call.files)),
            str::to_owned,
        );
        let conversation = text(&json, &["conversation_id", "session_id"]).unwrap_or_default();
        Ok(Some(Self {
            agent,
            moment,
            actor: format!("{agent}:{}", short_hash(conversation)),
            agent_turn: text(&json, &["prompt_id", "turn_id", "generation_id"]).map(str::to_owned),
            subagent,
            prompt: text(&json, &["prompt"]).map(bounded),
            call,
            directories,
        }))
    }
}

fn read_json(input: impl Read) -> Result<Value> {
    let mut bytes = Vec::new();
    let read = input.take(limits::REQUEST.most + 1).read_to_end(&mut bytes);
    limits::REQUEST.check(read.map_err(|e| Error::io("read the event", &e))?)?;
    let parsed = serde_json::from_slice(&bytes).or_else(|error| {
        // JavaScript writes half a surrogate pair where it cuts a text, which serde refuses.
        let Ok(surrogate) = Regex::new(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}") else {
            return Err(error);
        };
        serde_json::from_str(&surrogate.replace_all(&String::from_utf8_lossy(&bytes), r"\ufffd"))
    });
    parsed.map_err(|e| Error::invalid(format!("the event is not JSON: {e}")))
}

/// The first of these fields that holds some text.
fn text<'a>(json: &'a Value, fields: &[&str]) -> Option<&'a str> {
    fields.iter().filter_map(|field| json.get(field)?.as_str()).find(|text| !text.is_empty())
}

fn directories(json: &Value) -> Vec<PathBuf> {
    let roots = json["workspace_roots"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let mut all: Vec<_> =
        text(json, &["cwd"]).into_iter().chain(roots).map(PathBuf::from).collect();
    // `cwd` follows the agent's `cd`, also out of the project.
    let variables = ["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"];
    all.extend(variables.into_iter().filter_map(std::env::var_os).map(PathBuf::from));
    if all.is_empty() {
        all.extend(std::env::current_dir());
    }
    all
}

fn named_files(input: &Value) -> impl Iterator<Item = &str> {
    let patch = text(input, &["command", "patchText"]).or(input.as_str()).unwrap_or_default();
    let patched = patch.lines().filter_map(|line| {
        PATCH_HEADERS.iter().find_map(|header| line.trim().strip_prefix(header)).map(str::trim)
    });
    text(input, &["file_path", "filePath", "notebook_path", "path"]).into_iter().chain(patched)
}

/// Where a write to `path` can land: a tool may replace a symlink, or write through it.
fn real_paths(path: &Path) -> Vec<PathBuf> {
    let resolved = |above: &Path| {
        let (real, rest) = (above.canonicalize().ok()?, path.strip_prefix(above).ok()?);
        Some(real.components().chain(rest.components()).collect::<PathBuf>())
    };
    let mut paths = Vec::from_iter(path.ancestors().skip(1).find_map(resolved));
    paths.extend(path.canonicalize());
    paths.dedup();
    paths
}

pub(super) fn short_hash(text: &str) -> String {
    Hash::of(text.as_bytes()).to_string()[..8].to_owned()
}

/// As much of `text` as a step can hold.
pub(super) fn bounded(text: &str) -> String {
    text[..text.floor_char_boundary(limits::MESSAGE.most as usize)].to_owned()
}
