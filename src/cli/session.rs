use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU8, Ordering};

use serde::Serialize;

use super::place::Place;
use super::ui::output::Stdout;
use super::ui::transfer::Transfer;
use super::ui::{exit, rebuild};
use crate::{Error, Result, Store, TrackedFolder, Workspace};

const STORE_VARIABLE: &str = "CAIRN_STORE";

// The last of each holds, so that an alias can set a default. Other options cannot be repeated.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Global options")]
pub(super) struct GlobalOptions {
    /// The store's directory or postgres:// URL [default: `cairn` in your data directory]
    #[arg(long, global = true, env = STORE_VARIABLE, value_name = "DIR|URL")]
    // A URL may hold a password.
    #[arg(hide_env_values = true)]
    #[arg(overrides_with = "store")]
    store: Option<PathBuf>,
    /// The namespace to work in; inside a tracked folder, the default is that folder's
    #[arg(long, visible_alias = "ns", global = true, env = "CAIRN_NAMESPACE")]
    #[arg(value_name = "NAME", default_value = "default", allow_hyphen_values = true)]
    #[arg(overrides_with = "namespace")]
    namespace: String,
    /// False if `namespace` is only the default.
    #[arg(skip)]
    pub is_namespace_given: bool,
    /// Who makes the change
    #[arg(long, global = true, value_name = "NAME", allow_hyphen_values = true)]
    #[arg(overrides_with = "actor")]
    actor: Option<String>,
    /// The conversation turn that the change belongs to
    #[arg(long, global = true, value_name = "ID", allow_hyphen_values = true)]
    #[arg(overrides_with = "turn")]
    turn: Option<String>,
    /// Why the change is made; for begin-turn, the turn's prompt
    #[arg(long, global = true, value_name = "TEXT", allow_hyphen_values = true)]
    #[arg(overrides_with = "message")]
    pub message: Option<String>,
    /// Print one JSON document
    #[arg(long, global = true)]
    #[arg(overrides_with = "json")]
    pub json: bool,
}

impl GlobalOptions {
    pub fn names_an_author(&self) -> bool {
        self.actor.is_some() || self.turn.is_some() || self.message.is_some()
    }

    pub fn store_place(&self) -> Result<PathBuf> {
        store_place(self.store.as_deref())
    }

    fn workspace(&self, store: &Store, namespace: &str) -> Result<Workspace> {
        let mut workspace = store.workspace(namespace)?;
        if let Some(actor) = &self.actor {
            workspace = workspace.with_actor(actor.as_str());
        }
        if let Some(turn) = &self.turn {
            workspace = workspace.with_turn(turn.as_str());
        }
        if let Some(message) = &self.message {
            workspace = workspace.with_message(message.as_str());
        }
        Ok(workspace)
    }
}

/// The store of a command that has this environment and no `--store`.
pub(super) fn store_without_option() -> Result<PathBuf> {
    store_place(std::env::var_os(STORE_VARIABLE).as_deref().map(Path::new))
}

fn store_place(chosen: Option<&Path>) -> Result<PathBuf> {
    let Some(dir) = chosen else {
        return dirs::data_dir().map(|data| data.join("cairn")).ok_or_else(|| {
            Error::invalid("you have no data directory; pass --store DIR or set CAIRN_STORE")
        });
    };
    expand_home(dir)
}

/// An MCP client's settings pass through no shell.
fn expand_home(dir: &Path) -> Result<PathBuf> {
    let Ok(in_home) = dir.strip_prefix("~") else { return Ok(dir.to_owned()) };
    let home =
        dirs::home_dir().ok_or_else(|| Error::invalid("you have no home directory for `~`"))?;
    Ok(home.join(in_home))
}

/// What the global options select, and where a command's result goes.
pub(super) struct Session {
    pub json: bool,
    pub out: Stdout,
    options: GlobalOptions,
    store: Store,
    workspace: Workspace,
    /// Set if the current directory chose the namespace.
    place: Option<Place>,
    exit_code: AtomicU8,
}

impl Session {
    pub async fn open(options: GlobalOptions, out: Stdout) -> Result<Self> {
        rebuild::show_progress();
        let mut session = Self::on(Store::open(options.store_place()?).await?, options, out)?;
        if !session.has_explicit_namespace() {
            session.place = Place::of_current_directory(&session.store).await?;
        }
        if let Some(folder) = session.folder() {
            session.workspace = session.workspace_in(&folder.namespace)?;
        }
        Ok(session)
    }

    pub async fn open_for_repair(options: GlobalOptions, out: Stdout) -> Result<Self> {
        rebuild::show_progress();
        Self::on(Store::open_for_repair(options.store_place()?).await?, options, out)
    }

    /// A session with the same options, for a command that was given a store in memory.
    pub async fn open_chosen_store(&self) -> Result<Self> {
        Self::open(self.options.clone(), self.out.clone()).await
    }

    pub fn on(store: Store, options: GlobalOptions, out: Stdout) -> Result<Self> {
        let workspace = options.workspace(&store, &options.namespace)?;
        let json = options.json;
        Ok(Self {
            json,
            out,
            options,
            store,
            workspace,
            place: None,
            exit_code: AtomicU8::new(exit::DONE),
        })
    }

    /// The store closes with its last handle, and a clean close makes the next start quick.
    pub async fn close(self) {
        drop(self.workspace);
        self.store.close().await;
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn store_place(&self) -> Result<PathBuf> {
        self.options.store_place()
    }

    /// The store's place, unless it is the default.
    pub fn chosen_store(&self) -> Result<Option<PathBuf>> {
        self.options.store.as_ref().map(|_| self.store_place()).transpose()
    }

    /// The actor, if one was given.
    pub fn actor(&self) -> Option<&str> {
        self.options.actor.as_deref()
    }

    /// The turn, if one was given.
    pub fn turn(&self) -> Option<&str> {
        self.options.turn.as_deref()
    }

    /// The message, if one was given.
    pub fn message(&self) -> Option<&str> {
        self.options.message.as_deref()
    }

    /// The chosen namespace, with the actor, turn and message applied.
    pub fn workspace(&self) -> Workspace {
        self.workspace.clone()
    }

    /// [`workspace`](Self::workspace) for a command that takes `--dry-run`.
    pub fn writer(&self, dry_run: bool) -> Workspace {
        if dry_run { self.workspace.dry_run() } else { self.workspace() }
    }

    /// Another namespace, with the actor, turn and message applied.
    pub fn workspace_in(&self, namespace: &str) -> Result<Workspace> {
        self.options.workspace(self.store(), namespace)
    }

    /// Whether `--namespace` or its variable was given.
    pub fn has_explicit_namespace(&self) -> bool {
        self.options.is_namespace_given
    }

    /// The tracked folder that holds the current directory, unless a namespace was given.
    pub fn folder(&self) -> Option<&TrackedFolder> {
        self.place.as_ref().map(|place| &place.folder)
    }

    /// The namespace in which to track `dir`: the one that was given, or else the folder's own.
    pub async fn workspace_for_folder(&self, dir: &Path) -> Result<Workspace> {
        if self.has_explicit_namespace() {
            return Ok(self.workspace());
        }
        self.workspace_in(&self.store.namespace_for_folder(dir).await?)
    }

    /// Tracks each of `dirs` if need be, as `--folder` asks.
    pub async fn track_all(&self, dirs: &[PathBuf]) -> Result<Vec<TrackedFolder>> {
        if dirs.len() > 1 && self.has_explicit_namespace() {
            return Err(Error::invalid("each --folder has a namespace of its own")
                .with_hint("leave out --namespace, and unset CAIRN_NAMESPACE"));
        }
        let mut folders = Vec::new();
        for dir in dirs {
            let dir = expand_home(dir)?;
            let namespace = self.workspace_for_folder(&dir).await?.namespace().to_owned();
            // The first save is not the work of the actor that is about to be served.
            let workspace = self.store.workspace(&namespace)?;
            workspace.track(&dir, crate::TrackOptions::new()).await?;
            folders.extend(workspace.folder().await?.filter(|folder| !folders.contains(folder)));
        }
        Ok(folders)
    }

    /// The path of the namespace that `typed` names. In a tracked folder, a relative one starts
    /// from the current directory.
    pub fn path(&self, typed: &str) -> String {
        self.place.as_ref().map_or_else(|| typed.to_owned(), |place| place.resolve(typed))
    }

    /// The files as they were at `revision`, or as they are; later changes do not show.
    pub async fn snapshot(&self, revision: Option<&str>) -> Result<Workspace> {
        match revision {
            Some(revision) => self.workspace.at(revision).await,
            None => self.workspace.snapshot().await,
        }
    }

    /// Prints a result: `value` under `--json`, and otherwise `summary`.
    pub fn report(&self, value: &impl Serialize, summary: impl Display) -> Result<()> {
        if self.json { self.out.json(value) } else { self.out.line(self.out.safe(summary)) }
    }

    /// [`report`](Self::report) with a summary of several lines.
    pub fn report_lines(
        &self,
        value: &impl Serialize,
        lines: impl IntoIterator<Item = String>,
    ) -> Result<()> {
        if self.json {
            return self.out.json(value);
        }
        lines.into_iter().try_for_each(|line| self.out.line(self.out.safe(line)))
    }

    /// [`report`](Self::report) for a command that has `--dry-run`.
    pub fn report_run(
        &self,
        value: &impl Serialize,
        dry_run: bool,
        summary: impl Display,
    ) -> Result<()> {
        #[derive(Serialize)]
        struct Run<T> {
            #[serde(flatten)]
            value: T,
            dry_run: bool,
        }
        self.report(&Run { value, dry_run }, summary)
    }

    /// Prints what an import or export did.
    pub fn report_transfer<'a, T: Serialize>(&self, report: &'a T, dry_run: bool) -> Result<()>
    where
        &'a T: Into<Transfer<'a>>,
    {
        let transfer = report.into();
        if !self.json {
            transfer.print_paths(dry_run, &self.out)?;
        }
        self.report_run(report, dry_run, transfer.totals(dry_run))
    }

    /// Makes a search that printed its empty result exit as grep does.
    pub fn mark_nothing_found(&self) {
        self.exit_with(exit::REFUSED);
    }

    /// Sets the exit code of a command that does not fail.
    pub fn exit_with(&self, code: u8) {
        self.exit_code.store(code, Ordering::Relaxed);
    }

    pub fn exit_code(&self) -> u8 {
        self.exit_code.load(Ordering::Relaxed)
    }
}
