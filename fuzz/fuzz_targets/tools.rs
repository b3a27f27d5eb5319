//! A profile's name, then lines of `tool|arguments`. Answers are bounded; refusals and reads change
//! nothing; changes undo.
#![no_main]

use cairnfs::tools::{Context, Format, OptIn, Toolkit, Toolset};
use cairnfs::{ErrorKind, Store};
use cairnfs_fuzz::{block_on, fields};
use serde_json::Value;

const FILES: [(&str, &[u8]); 4] = [
    ("/a.txt", "one\r\ntwo é 🪨\none".as_bytes()),
    ("/d/wide", b"\xFF\xFEo\0n\0e\0\n\0"),
    ("/d/b.png", b"\x89PNG\r\n\x1A\n\0"),
    ("/t.csv", b"a;b\n  1;\"2\n3\"\n"),
];
/// All but `Exec`: no command may run.
const OPT_INS: [OptIn; 11] = [
    OptIn::Delete,
    OptIn::Undo,
    OptIn::Rename,
    OptIn::Copy,
    OptIn::Append,
    OptIn::History,
    OptIn::Diff,
    OptIn::ApplyPatch,
    OptIn::TextEditor,
    OptIn::Memory,
    OptIn::Documents,
];

fn only_reads(toolkit: &Toolkit, name: &str) -> bool {
    let tools = toolkit.definitions(Format::Mcp);
    tools.iter().any(|tool| tool["name"] == name && tool["annotations"]["readOnlyHint"] == true)
}

async fn exercise(input: &[u8]) {
    let mut lines = input.split(|byte| *byte == b'\n');
    let Some(profile) = lines.next().and_then(|name| str::from_utf8(name).ok()?.parse().ok())
    else {
        return;
    };
    let files = Store::memory().workspace("fuzz").unwrap();
    for (path, content) in FILES {
        files.write(path, content).await.unwrap();
    }
    let toolset = Toolset::new(files.clone()).profile(profile);
    let toolkit = Toolkit::new(OPT_INS.into_iter().fold(toolset, Toolset::enable)).unwrap();
    let mut file_steps = 0;
    for line in lines.take(3) {
        let [name, arguments] = fields(line).map(String::from_utf8_lossy);
        let name = toolkit.names().find(|tool| tool.starts_with(&*name)).unwrap_or(&name);
        let arguments = serde_json::from_str(&arguments).unwrap_or(Value::from(arguments));
        let before = files.head().await.unwrap();
        let result = toolkit.call(name, arguments, &Context::new()).await;
        let steps = files.head().await.unwrap() - before;
        let may_change = || result.is_ok() && !only_reads(&toolkit, name);
        assert!(steps == 0 || (steps == 1 && may_change()), "{name} gave {result:?}");
        // Indexing a text makes a step, but changes no file.
        file_steps += if name == "workspace_index_content" { 0 } else { steps };
        match result {
            Ok(output) => assert!(output.text.len() < 65_000 && output.structured.is_object()),
            Err(error) => assert_ne!(error.kind(), ErrorKind::Damaged, "{error}"),
        }
        if name.starts_with("undo") {
            return;
        }
    }
    for _ in 0..file_steps {
        files.undo().await.unwrap();
    }
    for (path, content) in FILES {
        assert_eq!(files.read(path).await.unwrap(), content);
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| block_on(exercise(input)));
