//! Lines of `tool|arguments`. Answers are bounded; refusals and reads change nothing; changes undo.
#![no_main]

use cairnfs::tools::{Context, OptIn, Toolkit, Toolset};
use cairnfs::{ErrorKind, Store};
use cairnfs_fuzz::{block_on, fields};
use serde_json::Value;

const FILES: [(&str, &[u8]); 3] = [
    ("/a.txt", "one\r\ntwo é 🪨\none".as_bytes()),
    ("/d/wide", b"\xFF\xFEo\0n\0e\0\n\0"),
    ("/d/b.png", b"\x89PNG\r\n\x1A\n\0"),
];

async fn exercise(input: &[u8]) {
    let files = Store::memory().workspace("fuzz").unwrap();
    for (path, content) in FILES {
        files.write(path, content).await.unwrap();
    }
    let toolset = Toolset::new(files.clone()).enable(OptIn::Delete).enable(OptIn::Undo);
    let toolkit = Toolkit::new(toolset).unwrap();
    for line in input.split(|byte| *byte == b'\n').take(3) {
        let [name, arguments] = fields(line).map(String::from_utf8_lossy);
        let name = toolkit.names().find(|tool| tool.starts_with(&*name)).unwrap_or(&name);
        let arguments = serde_json::from_str(&arguments).unwrap_or(Value::from(arguments));
        let before = files.head().await.unwrap();
        let result = toolkit.call(name, arguments, &Context::new()).await;
        let steps = files.head().await.unwrap() - before;
        let reads = ["list", "read", "grep"].iter().any(|verb| name.starts_with(verb));
        assert!(steps <= u64::from(result.is_ok() && !reads), "{name} gave {result:?}");
        match result {
            Ok(output) => assert!(output.text.len() < 65_000 && output.structured.is_object()),
            Err(error) => assert_ne!(error.kind(), ErrorKind::Damaged, "{error}"),
        }
        if name.starts_with("undo") {
            return;
        }
    }
    for _ in FILES.len() as u64..files.head().await.unwrap() {
        files.undo().await.unwrap();
    }
    for (path, content) in FILES {
        assert_eq!(files.read(path).await.unwrap(), content);
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| block_on(exercise(input)));
