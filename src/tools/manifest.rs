//! A short account of a workspace for a system prompt, in Crux's format.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::common::output::{PAGE_BYTES, clipped, counted};
use super::common::reading::{self, Reading};
use super::profiles::crux::text_type;
use super::{Context, Mount, Toolkit, Toolset};
use crate::backend::FilesystemBackend;
use crate::model::{ArtifactStatus, ErrorKind, FileInfo, FilePath, Result};
use crate::text::one_line;
use crate::{ArtifactOptions, ListOptions, Listing, Workspace};

const MAX_LINES: usize = 100;
const SECTION_BYTES: usize = 16 << 10;
/// How many entries of a mount, directories included, are looked at to find its first files.
const MAX_ENTRIES: usize = 500;
const GUIDANCE: &str = "Use the workspace tools to list, search and read these files.";
/// Some clients keep only the first 2,048 characters of a server's instructions. With more files
/// than this, the guidance and the layout therefore come before the files.
const FEW_FILES: usize = 12;
const LAYOUT_BYTES: usize = 1200;
const SUBDIRECTORIES_NAMED: usize = 6;

/// A workspace whose files a toolset shows at `root`.
pub(crate) struct Origin {
    pub workspace: Workspace,
    /// The mount that it is the source of, or else it is the toolset's own.
    pub root: Option<FilePath>,
}

impl Toolset {
    /// Markdown for a system prompt: the mounts, the first files, the final artifacts and any
    /// [included](Self::include) files. Its size is bounded however many files there are.
    pub async fn manifest(&self, context: &Context) -> Result<String> {
        self.check()?;
        self.describe(true, true, context).await
    }

    async fn describe(&self, names: bool, contents: bool, context: &Context) -> Result<String> {
        let (files, _) = self.backend(None, context)?;
        let files = files.snapshot(context).await?.unwrap_or(files);
        let origins = self.origins(context)?;
        let whole = [Mount::read_write("/")?];
        let mounts = if self.mounts.is_empty() { &whole[..] } else { &self.mounts };

        let id = one_line(self.prefix.as_deref().unwrap_or("default"));
        let mut lines = vec![format!("## Workspace ({id})")];
        let own = origins.iter().find(|origin| origin.root.is_none());
        lines.extend(own.map(|own| format!("Namespace: {}", one_line(own.workspace.namespace()))));
        let (found, more) = if names {
            first_files(files.as_ref(), mounts, context).await?
        } else {
            Default::default()
        };
        let guidance = self.profile.guidance();
        let is_short = guidance.is_none() && found.len() <= FEW_FILES && !more;
        lines.extend((!is_short).then(|| format!("\n{}", guidance.unwrap_or(GUIDANCE))));
        if guidance.is_none() || !self.mounts.is_empty() || self.is_read_only() {
            lines.extend(section(
                "Mounted roots:",
                mounts.iter().map(|m| self.mount_line(m)),
                false,
            ));
        }
        // The layout's paths are not the real ones that this profile's tools take.
        if names && !is_short && self.profile != super::Profile::Filesystem {
            lines.extend(layout(files.as_ref(), mounts, context).await?);
        }
        if names && guidance.is_none() {
            let roots = mounts.iter().map(|mount| one_line(&mount.path.dir_prefix()));
            lines.extend(section("Files:", roots, false));
            lines.extend(bounded(found.values().map(file_line), more));
        }
        if names {
            let artifacts = self.final_artifacts(&origins, mounts).await?;
            if !artifacts.is_empty() {
                lines.extend(section("Final artifacts:", artifacts.into_values(), false));
            }
        }
        lines.extend(is_short.then(|| format!("\n{GUIDANCE}")));
        if contents && !self.included.is_empty() {
            lines.push("\nIncluded workspace files:".to_owned());
            let share = PAGE_BYTES / self.included.len();
            for path in &self.included {
                let content = included(&files, path, share, context).await?;
                lines.push(format!("### {}\n{content}", one_line(path)));
            }
        }
        Ok(lines.join("\n"))
    }

    fn mount_line(&self, mount: &Mount) -> String {
        let access = if mount.writable && !self.is_read_only() { "readwrite" } else { "read" };
        let description = mount.description.as_ref().map(|text| format!(": {text}"));
        one_line(&format!("{} ({access}){}", mount.path.as_str(), description.unwrap_or_default()))
    }

    async fn final_artifacts(
        &self,
        origins: &[Origin],
        mounts: &[Mount],
    ) -> Result<BTreeMap<String, String>> {
        let mut lines = BTreeMap::new();
        for mount in mounts {
            let root = mount.source.as_ref().map(|_| &mount.path);
            let Some(origin) = origins.iter().find(|origin| origin.root.as_ref() == root) else {
                continue;
            };
            let within = if root.is_some() { "/" } else { mount.path.as_str() };
            let options = ArtifactOptions::new().status(ArtifactStatus::Final).path(within);
            for mut file in origin.workspace.artifacts(options.limit(MAX_LINES + 1)).await? {
                if let Some(path) = self.shown_path(origin, &file.path) {
                    file.path.clone_from(&path);
                    lines.insert(path, artifact_line(&file));
                }
            }
        }
        Ok(lines)
    }

    /// The workspaces behind the toolset's files. Other kinds of backend are left out.
    pub(crate) fn origins(&self, context: &Context) -> Result<Vec<Origin>> {
        let own = self.workspace(context)?.map(|workspace| Origin { workspace, root: None });
        let mounted = self.mounts.iter().filter_map(|mount| {
            let workspace = mount.source.as_ref()?.as_workspace()?.clone();
            Some(Origin { workspace, root: Some(mount.path.clone()) })
        });
        Ok(own.into_iter().chain(mounted).collect())
    }

    /// Where the tools see the `path` of `origin`, unless the mounts hide it.
    pub(crate) fn shown_path(&self, origin: &Origin, path: &str) -> Option<String> {
        let path = match &origin.root {
            Some(root) => root.join(path.trim_start_matches('/')).ok()?,
            None => FilePath::from_key(path),
        };
        let is_shown = self.mounts.is_empty() || {
            let mount = Mount::covering(&self.mounts, &path)?;
            mount.source.as_ref().map(|_| &mount.path) == origin.root.as_ref()
        };
        is_shown.then(|| path.as_str().to_owned())
    }
}

impl Toolkit {
    /// Each toolset's [manifest](Toolset::manifest). It shows no file names or content that the
    /// tools would refuse, or give only with approval.
    pub async fn manifest(&self, context: &Context) -> Result<String> {
        let mut manifests = Vec::new();
        for open in self.exposures() {
            manifests.push(open.toolset.describe(open.names, open.contents, context).await?);
        }
        Ok(manifests.join("\n\n"))
    }
}

/// The first files of the mounts by path, and whether there may be more.
async fn first_files(
    files: &dyn FilesystemBackend,
    mounts: &[Mount],
    context: &Context,
) -> Result<(BTreeMap<String, FileInfo>, bool)> {
    let (mut found, mut more) = (BTreeMap::new(), false);
    for mount in mounts {
        let options = ListOptions::new().recursive(true).limit(MAX_ENTRIES);
        let listing = match files.list(mount.path.as_str(), options, context).await {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            listing => listing?,
        };
        more |= listing.cursor.is_some();
        let entries = listing.entries.into_iter().filter(|entry| !entry.is_dir());
        found.extend(entries.map(|file| (file.path.clone(), file)));
    }
    Ok((found, more))
}

/// The top of each mount: its directories with their first subdirectories, and then its files.
async fn layout(
    files: &dyn FilesystemBackend,
    mounts: &[Mount],
    context: &Context,
) -> Result<Vec<String>> {
    let children = async |path: &str| match files
        .list(path, ListOptions::new().limit(MAX_ENTRIES), context)
        .await
    {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Default::default()),
        listing => listing,
    };
    let mut entries = Vec::new();
    for mount in mounts {
        entries.extend(children(mount.path.as_str()).await?.entries);
    }
    entries.sort_by(|a, b| (!a.is_dir(), &a.path).cmp(&(!b.is_dir(), &b.path)));
    entries.dedup_by(|a, b| a.path == b.path);
    // Every directory should get its name in, so with many of them none gets details.
    let has_room = entries.iter().filter(|entry| entry.is_dir()).count() <= 16;
    let (mut lines, mut bytes) = (vec!["\nLayout:".to_owned()], 0);
    for entry in &entries {
        let mut line = format!("- {}", one_line(&Listing::sort_key(entry)));
        if entry.is_dir() && has_room {
            let Listing { entries, cursor } = children(&entry.path).await?;
            let (directories, own): (Vec<_>, Vec<_>) = entries.iter().partition(|e| e.is_dir());
            let names = directories.iter().take(SUBDIRECTORIES_NAMED).map(|e| one_line(e.name()));
            let mut parts: Vec<_> = names.map(|name| clipped(&name, 24) + "/").collect();
            parts.extend((directories.len() > SUBDIRECTORIES_NAMED).then(|| "…".to_owned()));
            let more = if cursor.is_some() { " or more" } else { "" };
            parts.extend((!own.is_empty()).then(|| counted(own.len(), "file") + more));
            line += &format!(" ({})", parts.join(", "));
        }
        bytes += line.len() + 1;
        if bytes > LAYOUT_BYTES {
            lines.push("- ... and more".to_owned());
            break;
        }
        lines.push(line);
    }
    Ok(if entries.is_empty() { vec!["\nThere are no files yet.".to_owned()] } else { lines })
}

fn file_line(file: &FileInfo) -> String {
    one_line(&format!("{} ({}, {} bytes)", file.path, text_type(file), file.size))
}

fn artifact_line(file: &FileInfo) -> String {
    let artifact = file.artifact.as_ref();
    let kind = artifact.and_then(|artifact| artifact.kind.as_deref()).unwrap_or("artifact");
    let size = artifact.and_then(|artifact| artifact.pinned.as_ref()).map_or(file.size, |p| p.size);
    one_line(&format!("{} ({kind}, {}, {size} bytes)", file.path, text_type(file)))
}

fn section(title: &str, items: impl Iterator<Item = String>, more: bool) -> Vec<String> {
    [vec![format!("\n{title}")], bounded(items, more)].concat()
}

/// A list of as many `items` as fit, which says so if some are left out.
fn bounded(items: impl Iterator<Item = String>, mut more: bool) -> Vec<String> {
    let (mut lines, mut bytes) = (Vec::new(), 0);
    for item in items {
        bytes += item.len();
        if lines.len() == MAX_LINES || bytes > SECTION_BYTES {
            more = true;
            break;
        }
        lines.push(format!("- {item}"));
    }
    lines.extend(more.then(|| "- ... more are omitted".to_owned()));
    lines
}

async fn included(
    files: &Arc<dyn FilesystemBackend>,
    path: &str,
    max_bytes: usize,
    context: &Context,
) -> Result<String> {
    let file = match files.stat(&context.resolve(path)?, context).await {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Ok("[The file does not exist.]".to_owned());
        }
        file => file?,
    };
    Ok(match reading::read(files, &file, 0, max_bytes, None, context).await? {
        Reading::Text(page) if page.range.end < file.size => {
            format!("{}\n[The first {} of {} bytes.]", page.text, page.range.end, file.size)
        }
        Reading::Text(page) => page.text,
        Reading::Binary(_) => format!("[Binary, {} bytes.]", file.size),
    })
}
