use std::sync::Arc;

use serde_json::Value;

use super::arguments::Arguments;
use super::profile::{Call, Effect, Spec};
use super::{Context, Format, Output, Toolset, unknown};
use crate::model::{Error, ErrorKind, Result};

/// The tools that a model is given, from one [`Toolset`] or several.
#[derive(Debug, Clone)]
pub struct Toolkit {
    tools: Vec<Tool>,
}

#[derive(Debug, Clone)]
struct Tool {
    name: String,
    spec: &'static Spec,
    toolset: Arc<Toolset>,
}

impl Toolkit {
    /// The tools of `toolset`. Fails if its prefix gives no usable names.
    pub fn new(toolset: Toolset) -> Result<Self> {
        Self { tools: Vec::new() }.with(toolset)
    }

    /// Adds another workspace's tools. Fails if a name is taken.
    pub fn with(mut self, toolset: Toolset) -> Result<Self> {
        let toolset = Arc::new(toolset);
        for spec in toolset.offered() {
            let name = toolset.name_of(spec)?;
            if self.names().any(|taken| taken == name) {
                let message = format!(
                    "two workspaces would both have a tool named '{name}'; \
                     give them prefixes that differ in their letters or digits"
                );
                return Err(Error::new(ErrorKind::AlreadyExists, message));
            }
            self.tools.push(Tool { name, spec, toolset: Arc::clone(&toolset) });
        }
        Ok(self)
    }

    /// The names of the tools on offer.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().map(|tool| tool.name.as_str())
    }

    /// Each tool's definition, ready to go into a request to a model.
    pub fn definitions(&self, format: Format) -> Vec<Value> {
        let define = |Tool { name, spec, toolset }: &Tool| {
            format.define(name, &toolset.description_of(spec), spec)
        };
        self.tools.iter().map(define).collect()
    }

    /// Runs a model's call. `arguments` is a JSON object, or a string that holds one.
    ///
    /// An error's message is written for the model: hand it back as the call's result.
    pub async fn call(&self, name: &str, arguments: Value, context: &Context) -> Result<Output> {
        self.run(None, name, arguments, context).await
    }

    /// As [`call`](Self::call), in `namespace` rather than the one that
    /// [`Toolset::per_call`] would resolve. Tools fixed to one backend refuse it.
    pub async fn call_in(
        &self,
        namespace: &str,
        name: &str,
        arguments: Value,
        context: &Context,
    ) -> Result<Output> {
        self.run(Some(namespace), name, arguments, context).await
    }

    /// The one road that every call takes, in every profile.
    async fn run(
        &self,
        namespace: Option<&str>,
        name: &str,
        arguments: Value,
        context: &Context,
    ) -> Result<Output> {
        let tool = self.tools.iter().find(|tool| tool.name == name);
        let Tool { spec, toolset, .. } = tool.ok_or_else(|| unknown("tool", name, self.names()))?;
        let arguments = Arguments::parse(spec.parameters, arguments)?;
        context.check_cancelled()?;
        let mut files = toolset.backend(namespace, context)?;
        if spec.effect == Effect::Reads {
            files = files.frozen(context).await?.unwrap_or(files);
        }
        (spec.run)(Call { files, arguments, context: context.clone() }).await
    }
}
