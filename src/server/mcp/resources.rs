//! The manifest and the files as resources.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use rmcp::model::{ListResourcesResult, Resource, ResourceContents, ResourceTemplate};

use crate::ListOptions;
use crate::backend::FilesystemBackend;
use crate::model::{Error, ErrorKind, FileInfo, FileKind, Hash, Result, limits, quoted};
use crate::text;
use crate::tools::{Context, Exposure, Toolkit, binary_type, text_type, uri};
use crate::workspace::blocking;

/// The manifest's URI. It has no path part, so it cannot collide with a file's.
const MANIFEST: &str = "cairn://manifest";
const MARKDOWN: &str = "text/markdown";
const PAGE_ENTRIES: usize = 500;

pub(super) struct Resources {
    toolkit: Toolkit,
    /// The workspaces whose files may be read without approval.
    pub workspaces: Vec<Exposure>,
}

/// A value that changes whenever the resource's content does.
#[derive(PartialEq)]
pub(super) enum Stamp {
    Manifest(Hash),
    File(Box<FileInfo>),
}

impl Resources {
    pub fn new(toolkit: Toolkit) -> Self {
        let workspaces = toolkit.exposures().into_iter().filter(|open| open.contents).collect();
        Self { toolkit, workspaces }
    }

    pub fn templates(&self) -> Vec<ResourceTemplate> {
        let template = |Exposure { base, .. }: &Exposure| {
            ResourceTemplate::new(format!("{base}/{{+path}}"), format!("Files of {base}/"))
        };
        self.workspaces.iter().map(template).collect()
    }

    /// A cursor is a workspace's number, a colon, and the cursor of its listing.
    pub async fn list(
        &self,
        cursor: Option<&str>,
        context: &Context,
    ) -> Result<ListResourcesResult> {
        let listed: Vec<_> = self.workspaces.iter().filter(|open| open.names).collect();
        let mut page = ListResourcesResult::default();
        let (first, mut after) = match cursor {
            None => {
                page.resources.push(Resource::new(MANIFEST, "manifest").with_mime_type(MARKDOWN));
                (0, None)
            }
            Some(cursor) => (cursor.split_once(':'))
                .and_then(|(number, after)| Some((number.parse::<usize>().ok()?, Some(after))))
                .filter(|(number, _)| *number < listed.len())
                .ok_or_else(|| Error::invalid("the cursor is not one that a listing returned"))?,
        };
        for (number, open) in listed.into_iter().enumerate().skip(first) {
            let mut options = ListOptions::new().recursive(true).limit(PAGE_ENTRIES);
            if let Some(after) = after.take() {
                options = options.after(after);
            }
            let listing =
                open.toolset.backend(None, context)?.0.list("/", options, context).await?;
            for file in listing.entries.iter().filter(|entry| entry.kind == FileKind::File) {
                let address = uri::of(&open.base, &file.path);
                let mut resource = Resource::new(address, text::one_line(&file.path));
                resource.mime_type = Some(text_type(file).to_owned());
                resource.size = Some(file.size);
                page.resources.push(resource);
            }
            if let Some(cursor) = listing.cursor {
                page.next_cursor = Some(format!("{number}:{cursor}"));
                break;
            }
        }
        Ok(page)
    }

    pub async fn read(&self, uri: String, context: &Context) -> Result<ResourceContents> {
        if uri == MANIFEST {
            let manifest = self.toolkit.manifest(context).await?;
            return Ok(ResourceContents::text(manifest, uri).with_mime_type(MARKDOWN));
        }
        let (files, path) = self.locate(&uri, context)?;
        let files = files.snapshot(context).await?.unwrap_or(files);
        let file = files.stat(&path, context).await?;
        let too_large = move |error: Error| {
            error.with_hint("read it in pages with the read tool").in_file(&path)
        };
        limits::RESOURCE.check(file.size).map_err(&too_large)?;
        let content = files.read(&file.path, limits::RESOURCE.most, context).await?;
        blocking(move || {
            let contents = match text::decode(&content) {
                Some(text) => ResourceContents::text(text, uri).with_mime_type(text_type(&file)),
                None => ResourceContents::blob(BASE64_STANDARD.encode(&content), uri)
                    .with_mime_type(binary_type(&file, None)),
            };
            let encoded = serde_json::to_vec(&contents).map_or(usize::MAX, |json| json.len());
            limits::RESOURCE_ANSWER.check(encoded).map(|()| contents).map_err(too_large)
        })
        .await
    }

    /// Refuses an address that could never name a resource. The file need not exist.
    pub fn check(&self, uri: &str, context: &Context) -> Result<()> {
        if uri == MANIFEST { Ok(()) } else { self.locate(uri, context).map(drop) }
    }

    /// None if the resource cannot be read.
    pub async fn stamp(&self, uri: &str, context: &Context) -> Option<Stamp> {
        if uri == MANIFEST {
            let manifest = self.toolkit.manifest(context).await.ok()?;
            return Some(Stamp::Manifest(Hash::of(manifest.as_bytes())));
        }
        let (files, path) = self.locate(uri, context).ok()?;
        Some(Stamp::File(Box::new(files.stat(&path, context).await.ok()?)))
    }

    fn locate(&self, uri: &str, context: &Context) -> Result<(Arc<dyn FilesystemBackend>, String)> {
        let found = self.workspaces.iter().find_map(|o| Some((o, uri::path(&o.base, uri)?)));
        let (open, path) = found.ok_or_else(|| {
            let message = format!("there is no resource {}; see the templates", quoted(uri));
            Error::new(ErrorKind::NotFound, message)
        })?;
        Ok((open.toolset.backend(None, context)?.0, context.resolve(&path)?))
    }
}
