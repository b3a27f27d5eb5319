//! An edit changes the matched text and no other byte.

use cairnfs::{Edit, Error, ErrorKind, Store, WriteOptions};
use encoding_rs::{BIG5, EUC_KR, GBK, SHIFT_JIS, WINDOWS_1251};

/// The stored bytes afterwards. A refusal must have changed nothing.
async fn edited(content: impl AsRef<[u8]>, edits: &[Edit]) -> Result<Vec<u8>, Error> {
    let files = Store::memory().workspace("t").unwrap();
    let written = files.write("/f", &content).await.unwrap();
    let outcome = files.edit_with("/f", edits.to_vec(), WriteOptions::new()).await;
    if outcome.is_err() {
        assert_eq!(files.stat("/f").await.unwrap(), written);
    }
    outcome?;
    Ok(files.read("/f").await.unwrap().to_vec())
}

async fn check(rows: &[(&[u8], &str, &str, &[u8])]) {
    for &(content, find, replace, expected) in rows {
        let result = edited(content, &[Edit::new(find, replace)]).await.unwrap();
        let [result, expected] = [&result[..], expected].map(|b| b.escape_ascii().to_string());
        assert_eq!(result, expected, "{find:?} to {replace:?}");
    }
}

async fn refusal(content: impl AsRef<[u8]>, edit: Edit, kind: ErrorKind, says: &str) {
    let error = edited(content, &[edit]).await.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(says) && error.to_string().len() < 1000, "{error}");
}

#[tokio::test]
async fn line_endings_follow_the_file() {
    check(&[
        (b"a\r\nb\r\nc\r\n", "a\nb", "x\ny", b"x\r\ny\r\nc\r\n"),
        (b"a\r\nb\r\nc\r\n", "a\r\nb", "x\r\ny", b"x\r\ny\r\nc\r\n"),
        (b"a\r\nb\r\n", "a\nb", "x\r\nb", b"x\r\nb\r\n"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb", "b", "x\ny", b"a\r\nx\r\ny"),
        (b"a\nb\n", "a\r\nb", "x\r\ny", b"x\ny\n"),
        (b"a\r\nb\nc\r\n", "c", "z", b"a\r\nb\nz\r\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "x\ny\nz", b"x\r\ny\nz\r\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "n\na\nb\nc", b"n\r\na\r\nb\nc\r\n"),
        (b"a\r\nb\r\n", "a\r\n", "a\n", b"a\nb\r\n"),
        (b"a\r\nb\r\n", "a\r", "x", b"x\nb\r\n"),
        (b"a\rb\r", "a", "x", b"x\rb\r"),
        (b"a\nb", "a", "x", b"x\nb"),
        (b"a\nb\n\n", "a", "x", b"x\nb\n\n"),
    ])
    .await;
}

#[tokio::test]
async fn the_replacement_is_stored_as_typed() {
    check(&[
        (b"all:\n\ttrue\n", "all", "top", b"top:\n\ttrue\n"),
        (b"<k>", "k", "$& $$ $1", b"<$& $$ $1>"),
        (b"it's", "'", "\u{2019}", "it\u{2019}s".as_bytes()),
    ])
    .await;
    let rest = "filler line\n".repeat(420_000);
    let result = edited(format!("word\n{rest}"), &[Edit::new("word", "term")]).await.unwrap();
    assert!(result == format!("term\n{rest}").as_bytes());
}

#[tokio::test]
async fn encodings_and_stray_bytes_survive() {
    check(&[
        (b"\xef\xbb\xbfk=1\n", "k=1", "j=2", b"\xef\xbb\xbfj=2\n"),
        (b"n=1\n\xe9\xa9\n", "n=1", "n=2", b"n=2\n\xe9\xa9\n"),
        (b"un caf\xe9 tr\xe8s chaud", "café", "thé glacé", b"un th\xe9 glac\xe9 tr\xe8s chaud"),
        (b"\xff\xfeh\0i\0", "hi", "ho", b"\xff\xfeh\0o\0"),
        (b"\xfe\xff\xd8\0\0a\0\r\0\n!", "a", "x\ny", b"\xfe\xff\xd8\0\0x\0\r\0\n\0y\0\r\0\n!"),
        (b"\xe2\x82\xac \xff k\n", "k", "j", b"\xe2\x82\xac \xff j\n"),
        // After a byte order mark, a stray byte does not put the encoding in doubt.
        (b"\xef\xbb\xbf \xff k\n", "k", "é", b"\xef\xbb\xbf \xff \xc3\xa9\n"),
        (b"\xef\xbb\xbf \xff k\n", "\u{fffd} k", "\u{fffd} j", b"\xef\xbb\xbf \xff j\n"),
        (b"\xef\xbb\xbf\xef\xbf\xbd\xf0\x9fk!", "k", "j", b"\xef\xbb\xbf\xef\xbf\xbd\xf0\x9fj!"),
    ])
    .await;
    let joining = b"\xef\xbb\xbf \xc3k\xa9";
    refusal(joining, Edit::new("k", ""), ErrorKind::InvalidInput, "malformed").await;
    refusal(b"n=1\n\xe9\xa9\n", Edit::new("1", "🦀"), ErrorKind::InvalidInput, "'🦀'").await;
    refusal(b"k\0", Edit::new("k", "j"), ErrorKind::NotText, "binary").await;
}

#[tokio::test]
async fn half_of_a_character_never_matches() {
    // In the first three, some characters end in the byte of a backslash.
    for (encoding, prose) in [
        (SHIFT_JIS, "このソフトは日本語の表示ができます。"),
        (BIG5, "這個功能可以讓許多使用者閱讀中文。"),
        (GBK, "这个功能可以让许多用户阅读中文。乗"),
        (EUC_KR, "이 프로그램은 한국어를 표시합니다."),
        (WINDOWS_1251, "Эта программа показывает русский текст."),
    ] {
        let word: String = prose.chars().take(3).collect();
        let (before, after) = (format!("{prose}\\{prose}\n"), format!("{prose}{word}{prose}\n"));
        let result = edited(encoding.encode(&before).0, &[Edit::new("\\", word).all()]).await;
        assert_eq!(result.unwrap(), *encoding.encode(&after).0, "{}", encoding.name());
    }
}

#[tokio::test]
async fn several_matches_need_a_choice() {
    let edit = || Edit::new("k\nk\n", "x\n");
    refusal("k\nk\nk\n", edit(), ErrorKind::AmbiguousMatch, "2 times, on lines 1 and 2").await;
    refusal("k\n".repeat(9999), edit(), ErrorKind::AmbiguousMatch, "9998 times").await;
    assert_eq!(edited("k\nk\nk\n", &[edit().all()]).await.unwrap(), b"x\nk\n");
    assert_eq!(edited("k\nk\nk\n", &[edit().occurrence(2)]).await.unwrap(), b"k\nx\n");
    refusal("k\nk\nk\n", edit().occurrence(3), ErrorKind::NoMatch, "holds 2").await;
    refusal("k\nk\nk\n", edit().occurrence(0), ErrorKind::InvalidInput, "from 1").await;
    let long_run = Edit::new("a".repeat(500_000), "");
    refusal("a".repeat(1_000_000), long_run, ErrorKind::AmbiguousMatch, "500001 times").await;
}

#[tokio::test]
async fn a_miss_names_the_nearest_line() {
    let file = "start\n\tset(a, 1)\nend\n";
    for (find, says) in [
        ("set(c, 1)", r"line 2: '\tset(a, 1)'"),
        ("start\n    set(a, 1)", r"line 2: '\tset(a, 1)', which differs in whitespace"),
        ("zzz", "not found; read"),
    ] {
        refusal(file, Edit::new(find, "x"), ErrorKind::NoMatch, says).await;
    }
    refusal("hi", Edit::new("", "-"), ErrorKind::InvalidInput, "empty").await;
}

#[tokio::test]
async fn several_edits_apply_in_order_or_not_at_all() {
    let (first, second) = (Edit::new("a", "b"), Edit::new("b", "c"));
    assert_eq!(edited("a", &[first.clone(), second]).await.unwrap(), b"c");
    let error = edited("a", &[first.clone(), first]).await.unwrap_err();
    assert!(error.to_string().contains("edit 2 of 2"), "{error}");
}

#[tokio::test]
async fn a_result_past_the_limit_is_refused_before_it_is_built() {
    let edit = Edit::new("a", "b".repeat(1 << 20)).all();
    refusal("a".repeat(1 << 20), edit, ErrorKind::LimitExceeded, "256 MiB").await;
}

#[tokio::test]
async fn random_edits_agree_with_plain_replacement_in_every_form() {
    for seed in 0..200 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut text = |len| -> String {
            (0..len).map(|_| ['a', 'b', '\n', 'é', '🦀'][rng.usize(..5)]).collect()
        };
        let (find, replace) = (text(1 + seed % 3), text(seed % 5));
        let before = format!("{}{find}{}\n", text(20), text(20));
        let store = |text: &str| -> Vec<u8> {
            let text = text.replace('\n', if seed % 2 == 0 { "\n" } else { "\r\n" });
            match seed % 7 {
                0 | 1 => {
                    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect()
                }
                2 | 3 => ["\u{feff}".as_bytes(), b"\xff", text.as_bytes()].concat(),
                _ => text.into(),
            }
        };
        let result = edited(store(&before), &[Edit::new(&find, &replace).all()]).await;
        assert_eq!(result, Ok(store(&before.replace(&find, &replace))), "seed {seed}");
    }
}
