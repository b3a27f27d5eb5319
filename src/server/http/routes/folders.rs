//! Real folders of the server's host, for the program that started the server.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::server::http::admission::RequestClass;
use crate::server::http::call::Call;
use crate::server::http::failure::{Answer, Failure};
use crate::server::http::route::{Access, Nothing, Route};
use crate::server::http::wire::Record;
use crate::{
    ExportOptions, ExportReport, FolderStatus, ImportOptions, ImportReport, SaveReport, Skipped,
    TrackOptions, TrackedFolder,
};

pub(super) fn routes() -> Vec<Route> {
    const AUTHOR: &[&str] = &["actor", "turn", "message"];
    let about_import = ("importFolder", "Copy a real directory into the namespace, as one step");
    let about_export = ("exportFolder", "Write the files to a real directory");
    let about_track = ("track", "Start keeping a real folder and the namespace in step");
    let routes = [
        Route::post("import", about_import, import).common(AUTHOR),
        Route::post("export", about_export, export).common(&["at"]),
        Route::post("track", about_track, track).common(AUTHOR),
        Route::post("save", ("save", "Save the tracked folder's changes"), save).common(AUTHOR),
        Route::read("status", ("status", "Show the tracked folder's unsaved changes"), status),
        Route::post("untrack", ("untrack", "Stop tracking the folder"), untrack),
    ];
    routes.map(|route| route.access(Access::Folders).class(RequestClass::Slow)).into()
}

/// The server's working directory need not be the client's.
fn absolute(dir: &str) -> Answer<&Path> {
    let dir = Some(Path::new(dir)).filter(|dir| dir.is_absolute());
    dir.ok_or_else(|| Failure::invalid("dir must be an absolute path"))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ImportRequest {
    /// An absolute path of the server's host.
    dir: String,
    /// Where its files go. Default: the root.
    path: Option<String>,
    /// Also import what `.gitignore` covers.
    #[serde(default)]
    no_ignore: bool,
    /// Also delete what `path` has and the directory lacks.
    #[serde(default)]
    delete: bool,
    /// Also read the files that have not changed since the last import.
    #[serde(default)]
    reread: bool,
    /// Name what would be written and deleted, and change nothing.
    #[serde(default)]
    dry_run: bool,
}

async fn import(call: Call, request: ImportRequest) -> Answer<ImportReport> {
    let ImportRequest { dir, path, no_ignore, delete, reread, dry_run } = request;
    let options =
        ImportOptions::new().no_ignore(no_ignore).delete(delete).reread(reread).dry_run(dry_run);
    let path = path.as_deref().unwrap_or("/");
    call.live()?.sync_folder_or_warn().await;
    Ok(call.writer()?.import_with(absolute(&dir)?, path, options).await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ExportRequest {
    /// An absolute path of the server's host. It is created if it is missing.
    dir: String,
    /// Delete the files that the namespace lacks, if it has ever held that content at that path.
    #[serde(default)]
    delete: bool,
    /// Also overwrite, or delete, content that the namespace has never held.
    #[serde(default)]
    force: bool,
    /// Name what would be written and deleted, and change nothing.
    #[serde(default)]
    dry_run: bool,
}

async fn export(call: Call, request: ExportRequest) -> Answer<ExportReport> {
    let ExportRequest { dir, delete, force, dry_run } = request;
    let options = ExportOptions::new().delete(delete).force(force).dry_run(dry_run);
    call.live()?.sync_folder_or_warn().await;
    Ok(call.files().await?.export_with(absolute(&dir)?, options).await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TrackRequest {
    /// An absolute path of the server's host.
    dir: String,
    /// Also track `/` or a home directory, and save an empty folder's files as deleted.
    #[serde(default)]
    force: bool,
}

/// What it took to bring a tracked folder and its namespace together.
#[derive(Serialize, JsonSchema)]
struct Saved {
    /// The steps that saved the folder's changes; none if it had none.
    records: Vec<Record>,
    /// How many real files were written or removed.
    written: u64,
    /// What was left out, and so cannot be brought back.
    skipped: Vec<Skipped>,
    /// The paths that both sides had changed, each with where the folder's version was kept.
    conflicts: BTreeMap<String, Option<String>>,
    /// The paths at which the folder is behind, because they could not be written.
    unwritten: Vec<String>,
}

impl Saved {
    fn new(call: &Call, report: SaveReport) -> Self {
        let SaveReport { steps, written, skipped, conflicts, unwritten, .. } = report;
        let records = steps.into_iter().map(|step| call.record(step)).collect();
        Self { records, written, skipped, conflicts, unwritten }
    }
}

async fn track(call: Call, request: TrackRequest) -> Answer<Saved> {
    let options = TrackOptions::new().force(request.force);
    let report = call.writer()?.track(absolute(&request.dir)?, options).await?;
    Ok(Saved::new(&call, report))
}

async fn save(call: Call, _: Nothing) -> Answer<Saved> {
    let report = call.writer()?.save().await?;
    Ok(Saved::new(&call, report))
}

async fn status(call: Call, _: Nothing) -> Answer<FolderStatus> {
    Ok(call.live()?.status().await?)
}

async fn untrack(call: Call, _: Nothing) -> Answer<TrackedFolder> {
    Ok(call.live()?.untrack().await?)
}
