//! The `astro` profile, on documents that the tests generate.

use cairnfs::tools::{Attachment, Context, Profile, Toolkit, Toolset, attachment_note};
use cairnfs::{ErrorKind, Result, Store};
use serde_json::{Value, json};

struct Upload(Toolkit);

impl Upload {
    async fn of(content: impl AsRef<[u8]>) -> Self {
        let workspace = Store::memory().workspace("test").unwrap();
        workspace.write("/f", content.as_ref()).await.unwrap();
        Self(Toolkit::new(Toolset::new(workspace).profile(Profile::Astro)).unwrap())
    }

    async fn call(&self, tool: &str, mut arguments: Value) -> Result<Value> {
        arguments["path"] = "f".into();
        Ok(self.0.call(tool, arguments, &Context::new()).await?.structured)
    }

    async fn get(&self, tool: &str) -> Value {
        self.call(tool, json!({})).await.unwrap()
    }

    async fn refusal(&self, tool: &str) -> String {
        self.call(tool, json!({})).await.unwrap_err().to_string()
    }

    async fn pages(&self, tool: &str, field: &str, mut arguments: Value) -> Vec<Value> {
        let mut pages = Vec::new();
        loop {
            let page = self.call(tool, arguments.clone()).await.unwrap();
            pages.push(page[field].clone());
            arguments["offset"] = page["nextOffset"].clone();
            if arguments["offset"].is_null() {
                return pages;
            }
        }
    }
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[tokio::test]
async fn pages_rebuild_the_text_and_never_split_a_pair() {
    let text = format!("PK {}", "😀".repeat(35_000));
    for content in [text.clone().into_bytes(), utf16(&text)] {
        let file = Upload::of(&content).await;
        let facts = file.get("inspect_file").await;
        let facts = ["kind", "bytes", "totalChars", "pages"].map(|field| facts[field].clone());
        assert_eq!(json!(facts), json!(["text", content.len(), 70_003, 4]));
        let pages = file.pages("read_file", "text", json!({})).await;
        assert_eq!(pages.iter().map(|page| page.as_str().unwrap()).collect::<String>(), text);
        assert_eq!(file.call("read_file", json!({"offset": 80_000})).await.unwrap()["text"], "");
    }
}

#[tokio::test]
async fn tables_as_people_save_them_give_the_clean_result() {
    let clean = "city,kind,price\nZürich,café,\"1,5\"\nKöln,Bäckerei,2\n";
    let semicolons = "city;kind;price\r\nZürich;café;1,5\r\nKöln;Bäckerei;2";
    let variants = [
        clean.into(),
        semicolons.chars().map(|c| c as u8).collect(),
        utf16(&semicolons.replace(';', "\t")),
        format!("\u{feff}sep=;\r\n{semicolons}").into_bytes(),
        clean.replace('\n', "\n\n,,\n").into_bytes(),
        format!("Prices,,\nYear,2024\n\n{clean}").into_bytes(),
        semicolons.replace(';', "; ").replace("café", "\"café\"").into_bytes(),
        clean.replace('\n', ",\n").into_bytes(),
    ];
    for content in variants {
        let page = Upload::of(&content).await.get("read_table").await;
        assert_eq!(page["columns"], json!(["city", "kind", "price"]), "{page}");
        assert_eq!(page["rows"], json!([["Zürich", "café", "1,5"], ["Köln", "Bäckerei", "2"]]));
    }
    let prose = Upload::of("Hello, world\nThis is prose.\nSo is this.\n").await;
    assert_eq!(prose.get("inspect_file").await.get("tables"), None);
    assert!(
        Upload::of("a,b\n1,2\n3,\"4\n5,6").await.refusal("read_table").await.contains("line 3")
    );
    assert!(Upload::of("\n\n").await.refusal("read_table").await.contains("no rows"));
}

#[tokio::test]
async fn table_pages_are_bounded_in_bytes_and_hold_every_row_once() {
    let note = "é\n".repeat(100);
    let rows: String = (0..700).map(|n| format!("{n},\"{note}\"\r\n")).collect();
    let file = Upload::of(format!("n,note\r\n{rows}")).await;
    assert_eq!(file.get("inspect_file").await["tables"][0]["rows"], 700);
    let pages = file.pages("read_table", "rows", json!({"limit": 500})).await;
    assert!(pages.iter().all(|page| page.to_string().len() < 65_000));
    let rows: Vec<_> = pages.iter().flat_map(|page| page.as_array().unwrap().clone()).collect();
    assert_eq!(rows, (0..700).map(|n| json!([n.to_string(), note])).collect::<Vec<_>>());
}

#[tokio::test]
async fn each_thread_creates_its_own_files_and_replaces_none() {
    let toolset = Toolset::per_call(Store::memory(), |call| Ok(call.value("thread")?.to_owned()));
    let toolkit = Toolkit::new(toolset.profile(Profile::Astro)).unwrap();
    for thread in ["a", "b"] {
        let context = Context::new().with_value("thread", thread);
        let create =
            |name| toolkit.call("create_file", json!({"name": name, "content": thread}), &context);
        assert_eq!(create("r.md").await.unwrap().text, r#"{"attached":"r.md"}"#);
        assert_eq!(create("r.md").await.unwrap_err().kind(), ErrorKind::AlreadyExists);
        for name in ["..", "a/b", "a\\b", "a.tmp"] {
            assert_eq!(create(name).await.unwrap_err().kind(), ErrorKind::InvalidInput);
        }
        let read = toolkit.call("read_file", json!({"path": "r.md"}), &context).await.unwrap();
        assert_eq!(read.structured["text"], thread);
    }
}

#[test]
fn the_note_lists_unseen_files_on_one_line() {
    let image = Attachment::new("a.png", "/1").shown_as_image(true);
    assert_eq!(attachment_note(std::slice::from_ref(&image)), "");
    let note = attachment_note(&[image, Attachment::new("b\n", "/2"), Attachment::new("c", "/3")]);
    assert!(note.ends_with(r": b\n (/2), c (/3)"), "{note}");
}

#[cfg(feature = "documents")]
mod documents {
    use std::io::{Cursor, Write};

    use lopdf::{Document, Stream, dictionary};

    use super::*;

    fn zip(entries: &[(&str, &str)]) -> Vec<u8> {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, text) in entries {
            zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        }
        zip.finish().unwrap().into_inner()
    }

    fn pdf(content: Stream) -> Vec<u8> {
        let mut pdf = Document::with_version("1.5");
        let (pages, content) = (pdf.new_object_id(), pdf.add_object(content));
        let font = dictionary! {"Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Courier"};
        let page = pdf.add_object(dictionary! {
            "Type" => "Page", "Parent" => pages, "Contents" => content,
            "Resources" => dictionary! {"Font" => dictionary! {"F" => font}},
        });
        let tree = dictionary! {"Type" => "Pages", "Kids" => vec![page.into()], "Count" => 1};
        pdf.objects.insert(pages, tree.into());
        let root = pdf.add_object(dictionary! {"Type" => "Catalog", "Pages" => pages});
        pdf.trailer.set("Root", root);
        let mut bytes = Vec::new();
        pdf.save_to(&mut bytes).unwrap();
        bytes
    }

    fn drawing(operators: &str) -> Vec<u8> {
        pdf(Stream::new(dictionary! {}, operators.into()))
    }

    #[tokio::test]
    async fn a_pdf_gives_words_and_lines_or_says_why_not() {
        let text = drawing("BT /F 10 Tf [(T) 20 (wo) -300 (words)] TJ 0 -12 Td (below) Tj ET");
        assert_eq!(
            Upload::of(&text).await.get("read_file").await["text"],
            "[Page 1]\nTwo words\nbelow"
        );
        assert!(Upload::of(&text[..40]).await.refusal("read_file").await.contains("damaged"));
        let scan = Upload::of(drawing("0 0 9 9 re f")).await;
        assert_eq!(scan.get("inspect_file").await["scanned"], true);
        assert!(scan.refusal("read_file").await.contains("OCR"));
        let runs = b"\x81 ".repeat(33 << 13);
        let bomb = pdf(Stream::new(dictionary! {"Filter" => "RunLengthDecode"}, runs));
        assert!(Upload::of(bomb).await.refusal("read_file").await.contains("32 MiB"));
    }

    #[tokio::test]
    async fn an_archive_is_judged_by_its_entries() {
        let body = "<w:body><w:p><w:t>R&amp;D xl/</w:t><w:tab/><w:del><w:t>no</w:t></w:del></w:p>\
                    <w:p><w:t>&#233;</w:t></w:p></w:body>";
        let docx = zip(&[("word/document.xml", body), ("word/xl/a", "")]);
        let text = "R&D xl/\t\n\né\n\n[Left out: tracked deletions (1).]";
        assert_eq!(Upload::of(&docx).await.get("read_file").await["text"], text);
        assert!(Upload::of(&docx[..60]).await.refusal("inspect_file").await.contains("damaged"));
        let other = Upload::of(zip(&[("xl/notes.txt", "hi")])).await;
        assert_eq!(other.get("inspect_file").await["kind"], "zip");
    }
}
