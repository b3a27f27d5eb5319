//! VoltAgent's search tools. `index` has the two that index, and `query` the one that searches.

mod index;
mod query;

use crate::tools::common::arguments::Kind::{Flag, Integer, Number, Object, Text, TextOrEmpty};
use crate::tools::common::arguments::Parameter;
use crate::tools::spec::{Effect, Role, Spec};

const PATH: Parameter = Parameter::optional("path", Text, "The directory to look in. Default: /.");
const GLOB: Parameter = Parameter::optional(
    "glob",
    Text,
    "Only files that match, relative to path: *.md is the top level, **/*.md any depth.",
);

pub(in crate::tools) const TOOLS: &[Spec] = &[
    Spec {
        key: "workspace_index",
        name: ("", "workspace_index"),
        description: "Prepare files for a quicker first search, and count them. Optional: \
                      workspace_search always sees the present files.",
        parameters: &[
            PATH,
            GLOB,
            Parameter::optional(
                "max_file_bytes",
                Integer(0),
                "Skip larger files in this call. Text files over 2 MiB are never searched.",
            ),
        ],
        // It changes nothing, but VoltAgent documents it as absent from a read-only workspace.
        role: Role::Other,
        effect: Effect::Sets,
        opt_in: None,
        run: |call| Box::pin(index::files(call)),
    },
    Spec {
        key: "workspace_index_content",
        name: ("", "workspace_index_content"),
        description: "Make a text findable by workspace_search without storing a file.",
        parameters: &[
            Parameter::required("path", Text, "The path that results show for this text."),
            Parameter::required(
                "content",
                TextOrEmpty,
                "The text. It replaces earlier text for this path; empty text removes it.",
            ),
            Parameter::optional("metadata", Object, "Facts to return with each result."),
        ],
        role: Role::Other,
        effect: Effect::Sets,
        opt_in: None,
        run: |call| Box::pin(index::content(call)),
    },
    Spec {
        key: "workspace_search",
        name: ("", "workspace_search"),
        description: "Find the files that best match some words, with scores from 0 to 1. BM25 \
                      matches whole words in any language and ignores case.",
        parameters: &[
            Parameter::required("query", TextOrEmpty, "The words to look for."),
            Parameter::optional(
                "mode",
                Text,
                "bm25, vector (by meaning) or hybrid. The last two need an embedding model, with which hybrid is the default.",
            ),
            Parameter::optional("top_k", Integer(1), "The most results, up to 100. Default: 5."),
            PATH,
            GLOB,
            Parameter::optional(
                "snippet_length",
                Integer(0),
                "The characters in each snippet, up to 2000. Default: 240.",
            ),
            Parameter::optional(
                "include_content",
                Flag,
                "Whether the structured result holds each file's text. Default: true.",
            ),
            Parameter::optional("min_score", Number, "The lowest score to return, from 0 to 1."),
            Parameter::optional(
                "lexical_weight",
                Number,
                "How much words count in hybrid mode. Default: 0.5.",
            ),
            Parameter::optional(
                "vector_weight",
                Number,
                "How much meaning counts in hybrid mode. Default: 0.5.",
            ),
        ],
        role: Role::Other,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| Box::pin(query::search(call)),
    },
];
