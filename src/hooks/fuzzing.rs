//! Checks of what agents send to a hook, and of their settings files.

use std::fs;

use clap::ValueEnum;
use serde_json::Value;

use super::{Agent, Event, HookCommand, Settings};
use crate::model::ErrorKind;

fn agent(choice: u8) -> Agent {
    let agents = Agent::value_variants();
    agents[usize::from(choice) % agents.len()]
}

/// An event is read, or refused as invalid.
pub fn check_event(choice: u8, json: &[u8]) {
    if let Err(error) = Event::read(agent(choice), json) {
        assert_eq!(error.kind(), ErrorKind::InvalidInput, "{error}");
    }
}

/// A refused install leaves the file as it was. Any other is complete, can be repeated and taken
/// out again, and keeps the user's other settings.
pub fn check_agent_settings(choice: u8, text: &[u8]) {
    let (project, agent) = (tempfile::tempdir().unwrap(), agent(choice));
    let settings = Settings::of_project(agent, project.path());
    fs::create_dir_all(settings.path.parent().unwrap()).unwrap();
    fs::write(&settings.path, text).unwrap();
    let read = || fs::read(&settings.path).unwrap_or_else(|_| b"{}".to_vec());
    let command = HookCommand::new(agent, None).unwrap();
    if settings.install(&command).is_err() {
        return assert_eq!(read(), text);
    }
    assert_eq!(settings.inspect().unwrap().missing_events, [""; 0]);
    assert!(!settings.install(&command).unwrap());
    let installed = other_settings(&read());
    assert!(settings.uninstall().unwrap() && !settings.has_hooks());
    if let Some(before) = other_settings(text) {
        assert_eq!(installed.as_ref(), Some(&before));
        assert_eq!(other_settings(&read()), Some(before));
    }
}

/// All but the keys that an install writes. `None` unless `text` is an object in plain JSON.
fn other_settings(text: &[u8]) -> Option<serde_json::Map<String, Value>> {
    let mut all: serde_json::Map<_, _> = serde_json::from_slice(text).ok()?;
    all.retain(|key, _| key != "hooks" && key != "version");
    Some(all)
}
