//! Tells the kinds of documents apart by their content.

use super::Source;
use crate::model::Result;

const OLD_OFFICE: [u8; 8] = [0xd0, 0xcf, 0x11, 0xe0, 0xa1, 0xb1, 0x1a, 0xe1];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(feature = "documents"), expect(dead_code))]
pub(crate) enum Kind {
    Pdf,
    Docx,
    Pptx,
    Xlsx,
    Xlsb,
    Xls,
    Ods,
    /// An archive that is no document.
    Zip,
    /// A document that has no reader: its kind's name, and why it cannot be read.
    Unreadable(&'static str, &'static str),
}

impl Kind {
    /// `None` for text, and for binary content of any other kind. It reads little of the content.
    pub fn of(source: &dyn Source) -> Result<Option<Self>> {
        let start = source.read(0..64)?;
        let unmarked = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&start);
        match &start[..] {
            _ if unmarked.trim_ascii_start().starts_with(b"%PDF-") => Ok(Some(Self::Pdf)),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => containers::zip(source, &start),
            start if start.starts_with(&OLD_OFFICE) => containers::old_office(source),
            _ => Ok(None),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Pdf => "pdf",
            Self::Docx => "docx",
            Self::Pptx => "pptx",
            Self::Xlsx => "xlsx",
            Self::Xlsb => "xlsb",
            Self::Xls => "xls",
            Self::Ods => "ods",
            Self::Zip => "zip",
            Self::Unreadable(name, _) => name,
        }
    }
}

#[cfg(not(feature = "documents"))]
mod containers {
    use crate::documents::Source;
    use crate::documents::kind::Kind;
    use crate::model::Result;

    pub fn zip(_: &dyn Source, _: &[u8]) -> Result<Option<Kind>> {
        Ok(Some(Kind::Zip))
    }

    pub fn old_office(_: &dyn Source) -> Result<Option<Kind>> {
        Ok(Some(Kind::Xls))
    }
}

#[cfg(feature = "documents")]
mod containers {
    use crate::documents::Source;
    use crate::documents::file::with_file;
    use crate::documents::kind::Kind;
    use crate::documents::office::Package;
    use crate::model::Result;

    const CUT_SHORT: Kind =
        Kind::Unreadable("damaged", "this Office file is damaged; ask for it to be saved again");
    const OLD_AND_DAMAGED: Kind = Kind::Unreadable(
        "damaged",
        "this is an old Office file (XLS, DOC or PPT) or one with a password, and it is damaged; \
         ask for an XLSX, DOCX or PPTX copy without a password",
    );
    const LOCKED: Kind = Kind::Unreadable(
        "encrypted",
        "this Office file needs a password; ask for a copy without one",
    );
    const DOC: Kind =
        Kind::Unreadable("doc", "old Word files (DOC) are not supported; ask for DOCX or PDF");
    const PPT: Kind = Kind::Unreadable(
        "ppt",
        "old PowerPoint files (PPT) are not supported; ask for PPTX or PDF",
    );
    const ODT: Kind =
        Kind::Unreadable("odt", "OpenDocument texts (ODT) are not supported; ask for DOCX or PDF");
    const ODP: Kind = Kind::Unreadable(
        "odp",
        "OpenDocument presentations (ODP) are not supported; ask for PPTX or PDF",
    );
    const IWORK: Kind = Kind::Unreadable(
        "iwork",
        "Pages, Numbers and Keynote files are not supported; ask for DOCX, XLSX, PPTX or PDF",
    );

    pub fn zip(source: &dyn Source, start: &[u8]) -> Result<Option<Kind>> {
        with_file(source, |file| {
            let Ok(mut package) = Package::open(file, "archive") else {
                let first_name = String::from_utf8_lossy(start.get(30..).unwrap_or_default());
                let names = ["[Content_Types]", "_rels/", "docProps/", "word/", "xl/", "ppt/"];
                let is_office = names.iter().any(|name| first_name.starts_with(name));
                return Ok(Some(if is_office { CUT_SHORT } else { Kind::Zip }));
            };
            let media_type = package.media_type();
            let open_document = media_type.strip_prefix("application/vnd.oasis.opendocument.");
            let main = package.main_part().unwrap_or_default().to_ascii_lowercase();
            let folder = main.split('/').next().unwrap_or_default();
            Ok(Some(match (open_document.and_then(|kind| kind.split('-').next()), folder) {
                (Some("spreadsheet"), _) => Kind::Ods,
                (Some("text"), _) => ODT,
                (Some("presentation"), _) => ODP,
                (_, "word") => Kind::Docx,
                (_, "ppt") => Kind::Pptx,
                (_, "xl") if main.ends_with(".bin") => Kind::Xlsb,
                (_, "xl") => Kind::Xlsx,
                _ if package.has_part_like("index/document.iwa") => IWORK,
                _ => match package.root_name(&main).as_deref() {
                    Some("document") => Kind::Docx,
                    Some("presentation") => Kind::Pptx,
                    Some("workbook") => Kind::Xlsx,
                    _ => Kind::Zip,
                },
            }))
        })
    }

    pub fn old_office(source: &dyn Source) -> Result<Option<Kind>> {
        with_file(source, |file| {
            let Ok(file) = cfb::CompoundFile::open(file) else { return Ok(Some(OLD_AND_DAMAGED)) };
            let kinds = [
                ("EncryptedPackage", LOCKED),
                ("WordDocument", DOC),
                ("PowerPoint Document", PPT),
                ("Workbook", Kind::Xls),
                ("Book", Kind::Xls),
            ];
            Ok(kinds.into_iter().find(|(stream, _)| file.exists(stream)).map(|(_, kind)| kind))
        })
    }
}
