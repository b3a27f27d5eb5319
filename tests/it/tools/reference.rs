//! `docs/reference/tools.md` is written from the definitions.

use std::fmt::Write as _;

use cairnfs::Store;
use cairnfs::tools::{Format, Toolkit, Toolset};
use serde_json::Value;

const PROFILES: &[&str] = &["code", "filesystem", "crux", "voltagent", "astro", "dawn"];
const OPT_INS: &[&str] = &["delete", "undo", "rename", "copy", "append", "history", "diff", "exec"];
const MODEL_TOOLS: &[&str] = &["apply_patch", "text_editor", "memory"];

fn definitions(profile: &str, opt_in: Option<&str>) -> Vec<Value> {
    let toolset =
        Toolset::new(Store::memory().workspace("docs").unwrap()).profile(profile.parse().unwrap());
    let toolset =
        opt_in.into_iter().fold(toolset, |toolset, name| toolset.enable(name.parse().unwrap()));
    Toolkit::new(toolset).unwrap().definitions(Format::Mcp)
}

fn prose(text: &Value) -> String {
    text.as_str().unwrap().replace('*', "\\*").replace('|', "\\|").replace('<', "&lt;")
}

fn describe(page: &mut String, tool: &Value, opt_in: Option<&str>) -> std::fmt::Result {
    write!(page, "\n### `{}`\n\n{}", tool["name"].as_str().unwrap(), prose(&tool["description"]))?;
    opt_in.iter().try_for_each(|name| write!(page, " Offered with `--enable {name}`."))?;
    if tool["inputSchema"]["properties"].as_object().unwrap().is_empty() {
        return writeln!(page);
    }
    writeln!(page, "\n\n| Argument | Type | Meaning |\n| --- | --- | --- |")?;
    let required = tool["inputSchema"]["required"].as_array().unwrap();
    let mut arguments: Vec<_> =
        tool["inputSchema"]["properties"].as_object().unwrap().iter().collect();
    arguments.sort_by_key(|(name, _)| {
        (required.iter().position(|known| known == *name).unwrap_or(usize::MAX), *name)
    });
    arguments.into_iter().try_for_each(|(name, schema)| {
        let optional = if required.iter().any(|known| known == name) { "" } else { ", optional" };
        writeln!(
            page,
            "| `{name}` | {}{optional} | {} |",
            prose(&schema["type"]),
            prose(&schema["description"])
        )
    })
}

#[test]
fn the_tool_reference_is_current() {
    let mut page = String::from(
        "# Tools\n\nGenerated from the definitions by `UPDATE_DOCS=1 cargo test --test it tool_reference`.\n",
    );
    for profile in PROFILES {
        page += &format!("\n## The `{profile}` profile\n");
        let standard = definitions(profile, None);
        standard.iter().for_each(|tool| describe(&mut page, tool, None).unwrap());
        for opt_in in OPT_INS {
            for tool in
                definitions(profile, Some(opt_in)).iter().filter(|tool| !standard.contains(tool))
            {
                describe(&mut page, tool, Some(opt_in)).unwrap();
            }
        }
    }
    page += "\n## In every profile\n";
    let standard = definitions("code", None);
    for opt_in in MODEL_TOOLS {
        for tool in definitions("code", Some(opt_in)).iter().filter(|tool| !standard.contains(tool))
        {
            describe(&mut page, tool, Some(opt_in)).unwrap();
        }
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference/tools.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == page,
        "docs/reference/tools.md is out of date; its top says how to renew it"
    );
}
