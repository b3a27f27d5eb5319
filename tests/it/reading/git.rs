//! Real git, with no settings but these.

use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

/// The output of a command that must succeed.
pub fn git(dir: &Path, args: &[&str], input: &[u8]) -> String {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input).unwrap();
    stdin.rewind().unwrap();
    let mut git = Command::new("git");
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(args);
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    let output = git.current_dir(dir).stdin(stdin).output().expect("this test needs git");
    let [said, input] = [&output.stderr, input].map(String::from_utf8_lossy);
    assert!(output.status.success(), "git {args:?}: {said}\n{input}");
    String::from_utf8(output.stdout).unwrap()
}

pub fn repository() -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    git(dir.path(), &["init", "--template="], b"");
    dir
}
