//! The zip archive of an Office file: its parts, and the relationships between them.

use std::cell::Cell;
use std::collections::HashMap;
use std::io::{self, Read};
use std::rc::Rc;

use zip::ZipArchive;

use super::xml::{self, Element};
use crate::documents::file::File;
use crate::documents::{Source, damaged};
use crate::model::{Result, limits};

/// Where main parts are, in a file that does not say. Word on the web uses the second.
const USUAL_MAIN_PARTS: [&str; 4] =
    ["word/document.xml", "word/document2.xml", "xl/workbook.xml", "ppt/presentation.xml"];

#[derive(Clone)]
pub(in crate::documents) struct Package<'a> {
    archive: ZipArchive<File<'a>>,
    /// Each part's number, by its name in small letters.
    parts: Rc<HashMap<String, usize>>,
    /// The bytes that all its copies have unpacked. One part may be referred to many times.
    unpacked: Rc<Cell<u64>>,
    source: &'a dyn Source,
    what: &'static str,
}

/// What one part refers to.
#[derive(Default)]
pub(super) struct Relationships {
    /// Each one's kind, such as `footnotes`, and its target: a part's name or an address.
    targets: Vec<(String, String)>,
    by_id: HashMap<String, usize>,
}

impl Relationships {
    pub fn target(&self, id: Option<&str>) -> Option<&str> {
        Some(&self.targets[*self.by_id.get(id?)?].1)
    }

    pub fn of_kind<'a>(&'a self, wanted: &'a str) -> impl Iterator<Item = &'a str> {
        self.targets.iter().filter(move |(kind, _)| kind == wanted).map(|(_, to)| to.as_str())
    }
}

impl<'a> Package<'a> {
    /// `what` names the file in errors.
    pub fn open(file: File<'a>, what: &'static str) -> Result<Self> {
        let source = file.source;
        let archive = ZipArchive::new(file).map_err(|e| damaged(what, e))?;
        let names = archive.file_names().enumerate();
        let parts = names.filter_map(|(number, name)| Some((key(&name.ok()?), number))).collect();
        Ok(Self { archive, parts: Rc::new(parts), unpacked: Default::default(), source, what })
    }

    /// `piece` is in small letters.
    pub fn has_part_like(&self, piece: &str) -> bool {
        self.parts.keys().any(|name| name.contains(piece))
    }

    fn reader(&mut self, name: &str) -> Result<Option<impl Read>> {
        self.source.check_cancelled()?;
        let Some(number) = self.parts.get(&key(name)) else { return Ok(None) };
        let entry = self.archive.by_index(*number).map_err(|e| damaged(self.what, e))?;
        let size = entry.size();
        self.unpacked.set(self.unpacked.get().saturating_add(size));
        limits::UNPACKED.check(self.unpacked.get())?;
        Ok(Some(entry.take(size + 1)))
    }

    /// The type that an OpenDocument file states.
    pub fn media_type(&mut self) -> String {
        let part = self.reader("mimetype").ok().flatten();
        part.and_then(|part| io::read_to_string(part.take(200)).ok()).unwrap_or_default()
    }

    pub fn main_part(&mut self) -> Option<String> {
        let links = self.relationships("").unwrap_or_default();
        let mut names = links.of_kind("officeDocument").chain(USUAL_MAIN_PARTS);
        names.find(|name| self.parts.contains_key(&key(name))).map(str::to_owned)
    }

    pub fn root_name(&mut self, part: &str) -> Option<String> {
        xml::root_name(self.reader(part).ok()??)
    }

    /// As [`xml::each`], for a part that must be there.
    pub fn each(
        &mut self,
        part: &str,
        is_wanted: impl Fn(&[Element], &str) -> bool,
        visit: impl FnMut(&[Element], Element) -> Result<()>,
    ) -> Result<()> {
        let what = self.what;
        let reader = self.reader(part)?.ok_or_else(|| damaged(what, format!("{part} is missing")));
        xml::each(reader?, what, is_wanted, visit)
    }

    /// A whole part, if it is there.
    pub fn part(&mut self, name: &str) -> Result<Option<Element>> {
        let mut root = None;
        if self.parts.contains_key(&key(name)) {
            let keep = |_: &[Element], element| {
                root = Some(element);
                Ok(())
            };
            self.each(name, |_, _| true, keep)?;
        }
        Ok(root)
    }

    /// The first part of `kind` among `links`, or an empty element.
    pub(super) fn linked(&mut self, links: &Relationships, kind: &str) -> Result<Element> {
        let part = links.of_kind(kind).next().map(|name| self.part(name)).transpose()?;
        Ok(part.flatten().unwrap_or_default())
    }

    pub(super) fn relationships(&mut self, part: &str) -> Result<Relationships> {
        let (folder, name) = part.rsplit_once('/').unwrap_or(("", part));
        let listed = self.part(&format!("{folder}/_rels/{name}.rels"))?.unwrap_or_default();
        let mut links = Relationships::default();
        for link in listed.elements() {
            let [id, kind, target] =
                ["Id", "Type", "Target"].map(|name| link.attribute(name).unwrap_or_default());
            let is_address = link.attribute("TargetMode") == Some("External");
            let target = if is_address { target.to_owned() } else { resolve(folder, target) };
            links.by_id.insert(id.to_owned(), links.targets.len());
            links.targets.push((kind.rsplit('/').next().unwrap_or_default().to_owned(), target));
        }
        Ok(links)
    }

    /// Checks sizes by unpacking, since the workbook parser has no limits and an archive may state
    /// false ones.
    pub fn check_unpacked_size(&mut self) -> Result<()> {
        limits::ARCHIVE_ENTRIES.check(self.archive.len())?;
        let (mut total, what) = (0_u64, self.what);
        for number in 0..self.archive.len() {
            let entry = self.archive.by_index(number).map_err(|e| damaged(what, e))?;
            let stated = entry.size();
            total = total.saturating_add(stated);
            limits::UNPACKED.check(total)?;
            if !entry.name().is_ok_and(|name| name.contains("worksheets")) {
                limits::DOCUMENT_PART.check(stated)?;
            }
            let actual = io::copy(&mut entry.take(stated + 1), &mut io::sink());
            if actual.map_err(|e| damaged(what, e))? != stated {
                return Err(damaged(what, "a part does not have its stated size"));
            }
        }
        Ok(())
    }
}

fn key(name: &str) -> String {
    name.replace('\\', "/").trim_start_matches('/').to_ascii_lowercase()
}

/// The name of the part that `target` means from within `folder`.
fn resolve(folder: &str, target: &str) -> String {
    let mut names = Vec::new();
    let start = if target.starts_with('/') { "" } else { folder };
    for name in start.split('/').chain(target.split(['/', '\\'])) {
        match name {
            "" | "." => {}
            ".." => names.truncate(names.len().saturating_sub(1)),
            name => names.push(name),
        }
    }
    names.join("/")
}
