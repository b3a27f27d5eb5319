//! What a command does to a workspace's files, apart from how it is launched.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use cairnfs::backend::{
    Command, CommandOutput, Context, ExecBackend, Launcher, Shell, async_trait,
};
use cairnfs::{ErrorKind, ExportOptions, Quota, Result, Store, Workspace};

use crate::support::{directory_with, tree};

/// Runs a command on the host, and makes writes through the workspace while it runs.
#[derive(Default)]
struct Plain {
    meanwhile: Mutex<Vec<(Workspace, &'static str, &'static str)>>,
    directory: Mutex<PathBuf>,
}

#[async_trait]
impl Launcher for Plain {
    async fn launch(
        &self,
        directory: &Path,
        command: Command,
        _: &Context,
    ) -> Result<CommandOutput> {
        *self.directory.lock().unwrap() = directory.to_owned();
        let mut process = tokio::process::Command::new(&command.words[0]);
        let ended =
            process.args(&command.words[1..]).current_dir(directory).output().await.unwrap();
        let writes = std::mem::take(&mut *self.meanwhile.lock().unwrap());
        for (files, path, content) in writes {
            assert_ne!(path, "crash", "the process that runs the command ends here");
            files.write(path, content).await?;
        }
        let mut output = CommandOutput::default();
        (output.exit_code, output.stdout) = (ended.status.code(), ended.stdout.into());
        Ok(output)
    }
}

struct Fixture {
    files: Workspace,
    launcher: Arc<Plain>,
    shell: Shell,
}

const TEXT: &str = "one\n-\ntwo\n-\nthree\n";

impl Fixture {
    async fn on(files: Workspace) -> Self {
        for path in ["/a.md", "/d/b", "/d/e/c"] {
            files.write(path, TEXT).await.unwrap();
        }
        files.mkdir("/empty").await.unwrap();
        let launcher = Arc::new(Plain::default());
        let shell =
            Shell::new(files.clone(), launcher.clone()).unversioned("node_modules").unwrap();
        Self { files, launcher, shell }
    }

    async fn new() -> Self {
        Self::on(Store::memory().workspace("test").unwrap()).await
    }

    async fn run(&self, script: &str) -> CommandOutput {
        self.shell.run(Command::shell(script), &Context::new()).await.unwrap()
    }

    fn meanwhile(&self, path: &'static str, content: &'static str) {
        self.launcher.meanwhile.lock().unwrap().push((self.files.clone(), path, content));
    }

    fn directory(&self) -> PathBuf {
        self.launcher.directory.lock().unwrap().clone()
    }

    async fn exported(&self) -> tempfile::TempDir {
        let out = directory_with(&[]);
        self.files.export_with(out.path(), ExportOptions::new()).await.unwrap();
        out
    }
}

#[tokio::test]
async fn every_kind_of_change_is_one_step_that_one_undo_takes_back() {
    let fixture = Fixture::new().await;
    let original = tree(fixture.exported().await.path());
    for script in [
        "sed -i s/one/1/ a.md; mv d/b b; rm -rf d; exit 3",
        "chmod +x a.md",
        "ln -s /etc/passwd link; ln -s d/b other",
        "rm a.md; mkdir a.md; echo x > a.md/inside",
        "rm -r d; echo x > d",
        "rm -r d; ln -s /tmp d",
        "rm d/e/c",
        "rmdir empty; mkdir -p new/deep",
        "echo x > empty/file",
        "mv a.md t; mv d/b a.md; echo more >> t; mv t d/b",
        "cp -p a.md t; printf ONE | dd of=a.md conv=notrunc 2>/dev/null; touch -r t a.md; rm t",
        "echo x > d/e/c; chmod 000 d/e/c d/e",
    ] {
        let version = fixture.files.head().await.unwrap();
        assert_eq!(
            fixture.run(script).await.record.map(|record| record.seq),
            Some(version + 1),
            "{script}"
        );
        assert_eq!(tree(fixture.exported().await.path()), tree(&fixture.directory()), "{script}");
        fixture.files.undo().await.unwrap();
        assert_eq!(tree(fixture.exported().await.path()), original, "{script}");
        assert_eq!(fixture.run("touch a.md").await.record, None, "{script}");
        assert_eq!(tree(&fixture.directory()), original, "{script}");
    }
}

#[tokio::test]
async fn history_follows_a_rename_and_untouched_files_are_not_written_again() {
    let fixture = Fixture::new().await;
    let stamps = "ls -i d/e/c; find d/e/c -cnewer node_modules";
    let before = fixture.run(&format!("sleep 0.02; mkdir node_modules; {stamps}")).await.stdout;
    fixture.run("mv d/b moved").await;
    assert_eq!(fixture.files.history("/moved").await.unwrap().len(), 2);
    fixture.files.write("/a.md", "by a tool").await.unwrap();
    assert_eq!(fixture.run("cat a.md").await.stdout, "by a tool");
    assert_eq!(fixture.run(stamps).await.stdout, before);
}

#[tokio::test]
async fn edits_made_meanwhile_are_merged_and_a_conflict_loses_neither_side() {
    let fixture = Fixture::new().await;
    fixture.meanwhile("/a.md", "one\n-\ntwo\n-\n3\n");
    assert!(fixture.run("sed -i s/one/1/ a.md").await.conflicts.is_empty());
    assert_eq!(fixture.run("cat a.md").await.stdout, "1\n-\ntwo\n-\n3\n");

    for path in ["/a.md", "/d/b", "/new", "/blocks", "/target"] {
        fixture.meanwhile(path, "the tool's");
    }
    let script = "echo A > a.md; rm d/b; echo N > new; mkdir blocks; echo B > blocks/x; mv d/e/c target; echo F > free";
    let output = fixture.run(script).await;
    for (path, commands) in
        [("/a.md", "A\n"), ("/new", "N\n"), ("/blocks/x", "B\n"), ("/target", TEXT)]
    {
        let saved = output.conflicts[path].as_deref().unwrap();
        assert_eq!(fixture.files.read(saved).await.unwrap(), commands);
        assert!(output.remarks().iter().any(|remark| remark.contains(saved)));
    }
    assert_eq!(output.conflicts["/d/b"], None);
    assert_eq!(
        fixture.run("cat a.md d/b new blocks target free").await.stdout,
        "the tool's".repeat(5) + "F\n"
    );
}

#[tokio::test]
async fn a_refused_command_leaves_nothing_behind() {
    let limited = Store::memory().with_quota(Quota::new().file_bytes(100));
    let fixture = Fixture::on(limited.workspace("test").unwrap()).await;
    let output = fixture.run("rm a.md; seq 1000 > big; echo ran").await;
    assert_eq!(
        (output.success(), output.refused.unwrap().kind()),
        (false, ErrorKind::LimitExceeded)
    );
    assert_eq!(output.stdout, "ran\n");
    assert_eq!(fixture.run("ls").await.stdout, "a.md\nd\nempty\n");
}

#[tokio::test]
async fn unversioned_and_unrecordable_files_stay_out_of_history() {
    let fixture = Fixture::new().await;
    let output = fixture.run("mkdir d/node_modules; echo x > d/node_modules/m; mkfifo pipe").await;
    assert_eq!((output.record, &*output.skipped[0].path), (None, "/pipe"));
    let other = Shell::new(fixture.files.clone(), Arc::new(Plain::default()));
    assert_eq!(other.run(Command::shell("ls d"), &Context::new()).await.unwrap().stdout, "b\ne\n");
    fixture.files.delete_all("/d").await.unwrap();
    fixture.files.write("/pipe", "a file").await.unwrap();
    let output = fixture.run("cat d/node_modules/m pipe").await;
    assert_eq!((output.record, output.stdout), (None, "x\na file".into()));
}

#[tokio::test]
async fn the_work_of_an_interrupted_command_is_recorded_by_the_next() {
    let fixture = Fixture::new().await;
    fixture.meanwhile("crash", "");
    let agent = Context::new().with_actor("agent").with_turn("t1");
    assert!(fixture.shell.run(Command::shell("sed -i s/one/1/ a.md"), &agent).await.is_err());
    fixture.files.append("/a.md", "end").await.unwrap();
    let person = Context::new().with_actor("person");
    let output = fixture.shell.run(Command::shell("cat a.md"), &person).await.unwrap();
    assert_eq!(output.stdout, "1\n-\ntwo\n-\nthree\nend");
    assert!(output.remarks()[0].contains("an earlier command was cut off"));
    let record = output.recovered.unwrap();
    assert_eq!((record.actor.as_deref(), record.turn.as_deref()), (Some("agent"), Some("t1")));
}

#[tokio::test]
async fn commands_take_turns() {
    let fixture = Fixture::new().await;
    let count = "n=$(cat n 2>/dev/null || echo 0); sleep 0.02; echo $((n + 1)) > n";
    tokio::join!(fixture.run(count), fixture.run(count), fixture.run(count));
    assert_eq!(fixture.files.read("/n").await.unwrap(), "3\n");
}

#[tokio::test]
async fn purging_or_deleting_a_namespace_removes_its_working_directory() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path().join("store")).await.unwrap();
    let first = Shell::new(store.workspace("first").unwrap(), Arc::new(Plain::default()));
    assert!(
        first.run(Command::shell("echo x > x"), &Context::new()).await.unwrap().record.is_some()
    );
    let fixture = Fixture::on(store.workspace("test").unwrap()).await;
    fixture.run("true").await;
    fixture.files.purge("/a.md").await.unwrap();
    assert!(!fixture.directory().exists());
    assert_eq!(fixture.run("ls").await.stdout, "d\nempty\n");
    store.delete_namespace("test").await.unwrap();
    assert!(!fixture.directory().parent().unwrap().exists());
}
