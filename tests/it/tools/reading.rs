use cairnfs::{ErrorKind, Hash};
use serde_json::json;

use super::*;

/// The text of every page, joined, checking what each tells the model.
async fn read_in_pages(content: &[u8], page_bytes: usize) -> String {
    let agent = Agent::with(&[("/f", content)]).await;
    let (mut text, mut offset) = (String::new(), 0);
    loop {
        let arguments = json!({"path": "/f", "offset": offset, "maxInlineBytes": page_bytes});
        let page = agent.call(READ, arguments).await;
        let part = page.structured["content"].as_str().unwrap();
        let next = page.structured["nextOffset"].as_u64().map(|next| next as usize);
        let (end, size) = (next.unwrap_or(content.len()), content.len());
        assert!(end - offset <= page_bytes && page.structured["truncated"] == true);
        let note = page.text.strip_prefix(part).unwrap();
        assert!(note.starts_with(&format!("\n[Bytes {offset} to {end} of {size}.")), "{note}");
        text += part;
        let Some(next) = next else { return text };
        assert!(note.contains(&format!("offset {next}")));
        offset = next;
    }
}

#[tokio::test]
async fn pages_hold_every_character_once() {
    let long_line = format!("one\n{}\n\tthree\r\nfour", "€".repeat(20_000));
    assert!(read_in_pages(long_line.as_bytes(), 7001).await == long_line);
    let one_line = format!("[{}]", r#""€😀","#.repeat(200_000));
    assert!(read_in_pages(one_line.as_bytes(), 64_000).await == one_line);
}

#[tokio::test]
async fn large_files_page_in_their_own_encoding() {
    let text = "a😀é\n".repeat(120_000);
    let utf16: Vec<_> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(read_in_pages(&utf16, 300_001).await == text);

    let ascii = "plain\n".repeat(200_000);
    let latin = [ascii.as_bytes(), b"un caf\xe9 tr\xe8s chaud\n"].concat();
    assert!(read_in_pages(&latin, 500_000).await == format!("{ascii}un café très chaud\n"));

    // The only other character lies across the end of the first piece that is read.
    let across = format!("{}€{ascii}€\n", "x".repeat((1 << 20) - 1));
    assert!(read_in_pages(across.as_bytes(), 500_000).await == across);
}

#[tokio::test]
async fn append_agrees_with_read_wherever_the_first_accent_lies() {
    for ascii_lines in [0, 20_000, 200_000] {
        let ascii = "plain\n".repeat(ascii_lines);
        let cases: [(&[u8], &[u8]); 2] = [
            (b"un caf\xe9 tr\xe8s chaud\n", b"th\xe9\n"),
            ("un café très chaud\n".as_bytes(), "thé\n".as_bytes()),
        ];
        for (accents, added) in cases {
            let before = [ascii.as_bytes(), accents].concat();
            let mut agent = Agent::with(&[("/f", &before)]).await;
            let toolset = Toolset::new(agent.workspace.clone()).enable(OptIn::Append);
            agent.toolkit = Toolkit::new(toolset).unwrap();
            agent.call("appendWorkspaceFile", json!({"path": "/f", "content": "thé\n"})).await;
            assert!(agent.bytes("/f").await == [&before, added].concat(), "{ascii_lines}");
            let end = agent.call(READ, json!({"path": "/f", "offset": ascii.len()})).await;
            assert_eq!(end.structured["content"], "un café très chaud\nthé\n");
        }
    }
}

#[tokio::test]
async fn a_whole_file_is_its_bare_text_and_no_request_lifts_the_bound() {
    let large = vec![b'x'; 3 << 20];
    let files: [(_, &[u8]); 3] =
        [("/a.png", b"\xef\xbb\xbfall:\n\ttrue\n"), ("/empty", b""), ("/large", &large)];
    let agent = Agent::with(&files).await;
    let marked = agent.call(READ, json!({"path": "/a.png"})).await;
    assert_eq!(marked.structured["content"], "all:\n\ttrue\n");
    assert_eq!(marked.text, "all:\n\ttrue\n\n['/a.png' has a byte order mark.]");
    assert_eq!(agent.call(READ, json!({"path": "/empty"})).await.text, "");
    assert_eq!(agent.call(READ, json!({"path": "/large"})).await.structured["nextOffset"], 64_000);
    let greedy = agent.call(READ, json!({"path": "/large", "maxInlineBytes": u64::MAX})).await;
    assert_eq!(greedy.structured["nextOffset"], 1 << 20);
    assert_says(&agent.refused(READ, json!({"path": "/empty", "offset": 1})).await, "past the end");
    assert_eq!(agent.refused(READ, json!({"path": "/"})).await.kind(), ErrorKind::IsADirectory);
}

#[tokio::test]
async fn binary_files_are_described_and_images_shown() {
    let png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
    let agent = Agent::with(&[("/a b.txt", b"secret\0"), ("/shot.jpg", png)]).await;
    let binary = agent.call(READ, json!({"path": "/a b.txt"})).await;
    let described = json!({
        "kind": "binary", "path": "/a b.txt", "mimeType": "application/octet-stream", "size": 7,
        "uri": "cairn:///a%20b.txt", "hash": Hash::of(b"secret\0"), "version": 1,
    });
    assert_eq!((binary.text, binary.image), (described.to_string(), None));
    let image = agent.call(READ, json!({"path": "/shot.jpg"})).await.image.unwrap();
    assert_eq!((image.mime_type.as_str(), &image.data[..]), ("image/png", &png[..]));
}
