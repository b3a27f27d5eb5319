use std::str::FromStr;

use serde_json::{Value, json};

use super::{Effect, OptIn, Spec};
use crate::model::{Error, Result};
use crate::tools::common::{arguments, choice::choose};

/// The JSON shape in which an API takes tool definitions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// The Model Context Protocol's `tools/list`, with annotations.
    Mcp,
    /// OpenAI's Chat Completions API.
    OpenAi,
    /// Anthropic's Messages API.
    Anthropic,
}

impl Format {
    pub(in crate::tools) fn define(self, name: &str, description: &str, spec: &Spec) -> Value {
        let schema = arguments::schema(spec.parameters);
        match self {
            Self::Mcp => json!({
                "name": name,
                "description": description,
                "inputSchema": schema,
                "annotations": {
                    "readOnlyHint": spec.effect == Effect::Reads,
                    "destructiveHint": spec.effect != Effect::Reads,
                    "idempotentHint": matches!(spec.effect, Effect::Reads | Effect::Sets),
                    "openWorldHint": spec.effect == Effect::Runs,
                },
            }),
            Self::OpenAi => json!({
                "type": "function",
                "function": {"name": name, "description": description, "parameters": schema},
            }),
            // Anthropic's own tools are declared by their type, but only under their own names.
            Self::Anthropic => match spec.opt_in.filter(|_| name == spec.key) {
                Some(OptIn::TextEditor) => json!({"type": "text_editor_20250728", "name": name}),
                Some(OptIn::Memory) => json!({"type": "memory_20250818", "name": name}),
                _ => json!({"name": name, "description": description, "input_schema": schema}),
            },
        }
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let formats =
            [("mcp", Self::Mcp), ("openai", Self::OpenAi), ("anthropic", Self::Anthropic)];
        choose("format", name, &formats)
    }
}
