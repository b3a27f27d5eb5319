use std::sync::{Arc, Mutex};

use bytes::Bytes;
use cairnfs::backend::{
    self, Command, CommandOutput, Context, ExecBackend, FilesystemBackend, LoggedCall, Logging,
    async_trait, compose, memory,
};
use cairnfs::{
    Edit, Error, ErrorKind, FileInfo, GlobOptions, GrepOptions, MoveOptions, Result, SearchOptions,
    WriteOptions,
};

use super::{Files, lacks};

/// Overrides nothing.
pub struct Plain<const TRANSPARENT: bool>(pub Files);

impl<const T: bool> backend::Wrapper for Plain<T> {
    const TRANSPARENT: bool = T;

    fn inner(&self) -> &dyn FilesystemBackend {
        &*self.0
    }

    fn around(&self, inner: Files) -> Self {
        Self(inner)
    }
}

/// Hides `/secret`, keeps `/locked` as it is, and writes in capitals.
struct Filter(Files);

#[async_trait]
impl backend::Wrapper for Filter {
    const TRANSPARENT: bool = false;

    fn inner(&self) -> &dyn FilesystemBackend {
        &*self.0
    }

    fn around(&self, inner: Files) -> Self {
        Self(inner)
    }

    fn check_change(&self, path: &str, _: &Context) -> Result<()> {
        if path == "/locked" {
            Err(Error::new(ErrorKind::PermissionDenied, "locked"))
        } else {
            Ok(())
        }
    }

    async fn stat(&self, path: &str, context: &Context) -> Result<FileInfo> {
        self.0.stat(if path == "/secret" { "/nothing" } else { path }, context).await
    }

    async fn list_dir(&self, path: &str, context: &Context) -> Result<Vec<FileInfo>> {
        let children = self.0.list_dir(path, context).await?;
        Ok(children.into_iter().filter(|info| info.path != "/secret").collect())
    }

    async fn write(
        &self,
        path: &str,
        content: Bytes,
        options: WriteOptions,
        context: &Context,
    ) -> Result<FileInfo> {
        self.0.write(path, content.to_ascii_uppercase().into(), options, context).await
    }
}

#[tokio::test]
async fn only_a_transparent_wrapper_shows_the_workspace_behind_it() {
    let base: Files = Arc::new(memory().unwrap());
    let (watcher, filter): (Files, Files) =
        (Arc::new(Plain::<true>(base.clone())), Arc::new(Plain::<false>(base)));
    assert!(watcher.as_workspace().is_some() && watcher.checks_changes("/a"));
    assert!(filter.as_workspace().is_none() && !filter.checks_changes("/a"));
    assert_eq!(lacks(&filter, "/t").await, ["index_text", "history"]);
}

#[tokio::test]
async fn no_method_goes_round_a_wrapper_that_hides_or_rewrites() {
    let (workspace, context) = (memory().unwrap(), &Context::new());
    for path in ["/secret", "/locked", "/open"] {
        workspace.write(path, "heron").await.unwrap();
    }
    let files: Files = Arc::new(Filter(Arc::new(workspace.clone())));
    for view in [files.snapshot(context).await.unwrap().unwrap(), files.clone()] {
        assert_eq!(view.read("/secret", 9, context).await.unwrap_err().kind(), ErrorKind::NotFound);
        assert_eq!(view.glob("*", GlobOptions::new(), context).await.unwrap().entries.len(), 2);
        assert_eq!(view.grep("heron", GrepOptions::new(), context).await.unwrap().matches.len(), 2);
        assert_eq!(
            view.search("heron", SearchOptions::new(), context).await.unwrap().hits.len(),
            2
        );
    }
    let overwrite = || MoveOptions::new().overwrite(true);
    let edit = |path| files.edit(path, vec![Edit::new("h", "x")], WriteOptions::new(), context);
    let version = workspace.head().await.unwrap();
    for (outcome, kind) in [
        (files.copy("/secret", "/b", overwrite(), context).await.map(drop), ErrorKind::NotFound),
        (files.rename("/secret", "/b", overwrite(), context).await.map(drop), ErrorKind::NotFound),
        (files.delete("/secret", false, context).await, ErrorKind::NotFound),
        (files.delete("/locked", false, context).await, ErrorKind::PermissionDenied),
        (
            files.rename("/open", "/locked", overwrite(), context).await.map(drop),
            ErrorKind::PermissionDenied,
        ),
        (edit("/locked").await.map(drop), ErrorKind::PermissionDenied),
    ] {
        assert_eq!(outcome.unwrap_err().kind(), kind);
    }
    assert_eq!(workspace.head().await.unwrap(), version);
    edit("/open").await.unwrap();
    assert_eq!(workspace.read("/open").await.unwrap(), "XERON");
}

#[tokio::test]
async fn an_edit_replaces_the_text_even_if_its_options_say_append() {
    let workspace = memory().unwrap();
    workspace.write("/a", "one").await.unwrap();
    let files: Files = Arc::new(Plain::<false>(Arc::new(workspace.clone())));
    let (edits, options) = (vec![Edit::new("one", "two")], WriteOptions::new().append(true));
    files.edit("/a", edits, options, &Context::new()).await.unwrap();
    assert_eq!(workspace.read("/a").await.unwrap(), "two");
}

type Lines = Arc<Mutex<Vec<String>>>;

fn logging(label: &'static str, lines: &Lines) -> Logging {
    let lines = lines.clone();
    Logging::new()
        .sink(move |entry: &LoggedCall| lines.lock().unwrap().push(format!("{label}: {entry}")))
}

#[tokio::test]
async fn the_first_layer_is_outermost_and_contents_are_logged_only_on_request() {
    let (lines, context) = (Lines::default(), &Context::new());
    let base: Files = Arc::new(memory().unwrap());
    assert!(Arc::ptr_eq(&compose(vec![], base.clone()), &base));
    let layers =
        vec![logging("a", &lines).filesystem(), logging("b", &lines).contents(true).filesystem()];
    let info = compose(layers, base)
        .write("/\x1b\u{9b}", "hi\n".into(), WriteOptions::new(), context)
        .await;
    let line = format!(r#"write "/\u001b\u{{9b}}" size=3 hash={}"#, info.unwrap().hash.unwrap());
    assert_eq!(
        *lines.lock().unwrap(),
        [format!("a: {line}"), format!(r#"b: {line} content="hi\n""#)]
    );
}

#[tokio::test]
async fn reads_of_a_snapshot_and_undo_are_logged_too() {
    let (workspace, lines, context) = (memory().unwrap(), Lines::default(), &Context::new());
    workspace.write("/f", "x").await.unwrap();
    let files = compose(vec![logging("a", &lines).filesystem()], Arc::new(workspace));
    files.snapshot(context).await.unwrap().unwrap().read("/f", 9, context).await.unwrap();
    files.as_history().unwrap().undo(Some("/f"), context).await.unwrap();
    assert_eq!(*lines.lock().unwrap(), [r#"a: read "/f""#, r#"a: undo "/f""#]);
}

struct Echo;

#[async_trait]
impl ExecBackend for Echo {
    async fn run(&self, command: Command, _: &Context) -> Result<CommandOutput> {
        let mut output = CommandOutput::default();
        output.stdout = format!("{command:?}").into();
        Ok(output)
    }
}

#[tokio::test]
async fn commands_are_logged_without_their_environment_or_input() {
    let lines = Lines::default();
    let exec =
        compose(vec![logging("a", &lines).exec(), logging("b", &lines).exec()], Arc::new(Echo));
    let command = Command::new(["cat", "a\nb"]).cwd("/d").env("KEY", "private").stdin("input");
    let output = exec.run(command.clone(), &Context::new()).await.unwrap();
    assert_eq!(output.stdout, format!("{command:?}"));
    let hash = memory().unwrap().write("/f", "input").await.unwrap().hash.unwrap();
    let line = format!(r#"run "/d" "cat" "a\nb" size=5 hash={hash}"#);
    assert_eq!(*lines.lock().unwrap(), [format!("a: {line}"), format!("b: {line}")]);
}
