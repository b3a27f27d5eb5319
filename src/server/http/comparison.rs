//! What a request for a diff compares.

use serde::de::DeserializeOwned;

use super::call::Call;
use super::failure::{Answer, Failure};
use crate::{DiffOptions, FileDiff, Selection, Workspace};

/// The parameters that `diff` documents, as they were sent.
pub(super) struct Comparison {
    pub from: Option<String>,
    pub to: Option<String>,
    pub turn: Option<String>,
    pub actor: Option<String>,
    pub records: Option<String>,
    pub against: Option<String>,
    pub path: Option<String>,
    pub paths: Option<String>,
    pub exclude: Option<String>,
    pub ignored: bool,
}

impl Comparison {
    pub fn options(&self) -> Answer<DiffOptions> {
        let paths = |name, text| json_list::<String>(name, text, r#"["/src"]"#);
        let mut options = DiffOptions::new()
            .bounded()
            .ignored(self.ignored)
            .paths(self.path.iter().cloned().chain(paths("paths", &self.paths)?))
            .exclude(paths("exclude", &self.exclude)?);
        if let Some(from) = &self.from {
            options = options.from(from.as_str());
        }
        if let Some(to) = &self.to {
            options = options.to(to.as_str());
        }
        match (Selection::of(self.turn.clone(), self.actor.clone()), &self.records) {
            (None, None) => Ok(options),
            (Some(named), None) => Ok(options.select(named)),
            (None, Some(_)) => {
                let numbers = json_list("records", &self.records, "[3, 5]")?;
                Ok(options.select(Selection::Records(numbers)))
            }
            (Some(_), Some(_)) => {
                Err(Failure::invalid("give records or a turn or actor, not both"))
            }
        }
    }

    /// The diff of `files`. `options` are this comparison's own, perhaps narrowed.
    pub async fn diff(
        &self,
        call: &Call,
        files: &Workspace,
        options: DiffOptions,
    ) -> Answer<Vec<FileDiff>> {
        let Some(other) = &self.against else { return Ok(files.diff(options).await?) };
        call.reach(other)?;
        Ok(files.diff_against(&call.app.store.workspace(other)?, options).await?)
    }
}

fn json_list<T: DeserializeOwned>(
    name: &str,
    text: &Option<String>,
    example: &str,
) -> Answer<Vec<T>> {
    let Some(text) = text else { return Ok(Vec::new()) };
    serde_json::from_str(text)
        .map_err(|_| Failure::invalid(format!("{name} is a JSON array, such as {example}")))
}
