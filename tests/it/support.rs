//! Real directories, and the `cairn` binary on a store of its own.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

/// Creates `files` under `dir`, with their parents.
pub fn create_files(dir: &Path, files: &[(&str, &str)]) {
    for (path, content) in files {
        let path = dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
}

/// A temporary directory that holds `files`.
pub fn directory_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    create_files(dir.path(), files);
    dir
}

/// One item of a real directory.
#[derive(Debug, PartialEq, Eq)]
pub enum Node {
    Directory,
    File { content: Vec<u8>, executable: bool },
    Link(std::path::PathBuf),
}

/// All that is under `dir`, by relative path.
pub fn tree(dir: &Path) -> BTreeMap<String, Node> {
    use std::os::unix::fs::PermissionsExt;

    let mut nodes = BTreeMap::new();
    for child in fs::read_dir(dir).unwrap().map(Result::unwrap) {
        let (name, path) = (child.file_name().into_string().unwrap(), child.path());
        let metadata = child.metadata().unwrap();
        let node = if metadata.is_dir() {
            nodes.extend(tree(&path).into_iter().map(|(at, node)| (format!("{name}/{at}"), node)));
            Node::Directory
        } else if metadata.is_symlink() {
            Node::Link(fs::read_link(path).unwrap())
        } else {
            let executable = metadata.permissions().mode() & 0o100 != 0;
            Node::File { content: fs::read(path).unwrap(), executable }
        };
        nodes.insert(name, node);
    }
    nodes
}

#[cfg(feature = "cli")]
pub use binary::Cairn;

#[cfg(feature = "cli")]
mod binary {
    use std::path::PathBuf;
    use std::process::{Command, Output, Stdio};

    use assert_cmd::assert::OutputAssertExt;

    /// Runs `cairn`, a process per call. The home directory is temporary too.
    pub struct Cairn {
        pub home: tempfile::TempDir,
    }

    impl Cairn {
        pub fn new() -> Self {
            Self { home: tempfile::tempdir().unwrap() }
        }

        pub fn store(&self) -> PathBuf {
            self.home.path().join("store")
        }

        pub fn command(&self, args: &[&str]) -> Command {
            let mut command = Command::new(env!("CARGO_BIN_EXE_cairn"));
            command.args(args).current_dir(self.home.path()).stdin(Stdio::null());
            command.env("CAIRN_STORE", self.store()).env("HOME", self.home.path());
            command.env_remove("CAIRN_NAMESPACE").env_remove("XDG_DATA_HOME");
            command
        }

        pub fn run(&self, args: &[&str], input: impl AsRef<[u8]>) -> Output {
            let mut command = assert_cmd::Command::from_std(self.command(args));
            command.write_stdin(input.as_ref()).output().unwrap()
        }

        pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
            self.run(&["write", path], content).assert().success();
        }

        /// The standard output of a command that must succeed.
        pub fn ok(&self, args: &[&str]) -> String {
            let ended = self.run(args, "").assert().append_context("args", args.join(" "));
            String::from_utf8(ended.success().get_output().stdout.clone()).unwrap()
        }

        pub fn json(&self, args: &[&str]) -> serde_json::Value {
            serde_json::from_str(&self.ok(&[&["--json"], args].concat())).unwrap()
        }

        /// The exit code and error kind of a command that must fail.
        pub fn failure(&self, args: &[&str]) -> (i32, String) {
            let output = self.run(&[args, &["--json"]].concat(), "");
            let document: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
            let message = document["error"]["message"].as_str().unwrap();
            assert!(String::from_utf8_lossy(&output.stderr).contains(message), "{output:?}");
            (output.status.code().unwrap(), document["error"]["kind"].as_str().unwrap().to_owned())
        }
    }
}
