//! Glob and grep. One test compares grep with ripgrep, which must be installed.

use std::process::Command;

use cairnfs::{ErrorKind, GlobOptions, GrepOptions, Store, Workspace};

async fn holding(contents: &[(&str, &[u8])]) -> Workspace {
    let files = Store::memory().workspace("t").unwrap();
    for (path, content) in contents {
        files.write(path, content).await.unwrap();
    }
    files
}

async fn globbed(files: &Workspace, pattern: &str, options: GlobOptions) -> String {
    let entries = files.glob_with(pattern, options).await.unwrap().entries;
    entries.into_iter().map(|info| info.path).collect::<Vec<_>>().join(" ")
}

async fn grepped(files: &Workspace, pattern: &str, options: GrepOptions) -> (Vec<String>, bool) {
    let result = files.grep_with(pattern, options).await.unwrap();
    let lines = result.matches.iter().map(|m| format!("{}:{}:{}", m.path, m.line, m.text));
    (lines.collect(), result.truncated)
}

#[tokio::test]
async fn globs_follow_ripgreps_rules() {
    let paths = ["/a.rs", "/src/b.rs", "/src/x/c.rs", "/.cfg/n.md", "/app/[id]/p.tsx"];
    let files = holding(&paths.map(|path| (path, &b""[..]))).await;
    for (pattern, expected) in [
        ("*.rs", "/a.rs /src/b.rs /src/x/c.rs"),
        ("**/*.rs", "/a.rs /src/b.rs /src/x/c.rs"),
        ("src/**/*.rs", "/src/b.rs /src/x/c.rs"),
        ("src/*.rs", "/src/b.rs"),
        ("./src/b.rs", "/src/b.rs"),
        ("/*.rs", "/a.rs"),
        ("**/n.md", "/.cfg/n.md"),
        ("*.{md,tsx}", "/.cfg/n.md /app/[id]/p.tsx"),
        (r"app/\[id\]/*", "/app/[id]/p.tsx"),
        ("!src", "/.cfg/n.md /a.rs /app/[id]/p.tsx"),
        ("missing/*", ""),
        ("a.rs/*", ""),
    ] {
        assert_eq!(globbed(&files, pattern, GlobOptions::new()).await, expected, "{pattern}");
    }
    let top_of_src = GlobOptions::new().path("/src").anchored(true);
    assert_eq!(globbed(&files, "*.rs", top_of_src).await, "/src/b.rs");
    assert_eq!(globbed(&files, "*", GlobOptions::new().path("/app/[id]")).await, "/app/[id]/p.tsx");

    let first = files.glob_with("*.rs", GlobOptions::new().limit(2)).await.unwrap();
    let next = GlobOptions::new().limit(1).after(first.cursor.unwrap());
    let last = files.glob_with("*.rs", next).await.unwrap();
    assert_eq!((first.entries.len(), last.entries[0].name(), last.cursor), (2, "c.rs", None));
}

#[ignore = "needs ripgrep, which CI installs"]
#[tokio::test]
async fn grep_finds_the_lines_that_ripgrep_finds() {
    let contents: [(&str, &[u8]); 8] = [
        ("/.hidden", b"key\n"),
        ("/binary.txt", b"key\n\0"),
        ("/bom", b"\xef\xbb\xbfkey one\n"),
        ("/crlf", b"key\r\n\r\n a key \r\nlone\rkey\n"),
        ("/empty", b""),
        ("/plain.png", b"\nfn f(key) {\n\n\tKEY = 12;\n}\nmonkey\nkey"),
        ("/src/greek.rs", "ΚΛΕΙΔΊ κλειδί\nékey\né key\n".as_bytes()),
        ("/utf16", b"\xff\xfea\0\n\0k\0e\0y\0\n\0"),
    ];
    let (files, dir) = (holding(&contents).await, tempfile::tempdir().unwrap());
    std::fs::create_dir(dir.path().join("src")).unwrap();
    for (path, content) in contents {
        std::fs::write(dir.path().join(&path[1..]), content).unwrap();
    }
    let patterns = r"key ^key key$ ^$ ^ $ x* \bkey\b \Bkey \s+$ \{\s*KEY [^a-z]+key (?s)f.*\} (?i)κλειδί
        \w+\( \d{2} ^\s*$ one|two \p{Greek}+ ^.{3}$ (?-u:\W)key";
    for pattern in patterns.split_whitespace() {
        let mut rg = Command::new("rg");
        rg.args([
            "--no-config",
            "--hidden",
            "--no-ignore",
            "--sort=path",
            "-n",
            "-e",
            pattern,
            ".",
        ]);
        let output = rg.current_dir(&dir).output().expect("this test needs ripgrep (`rg`)");
        let printed = String::from_utf8(output.stdout).unwrap();
        let expected: Vec<_> = printed.lines().map(|line| &line[1..]).collect();
        assert_eq!(grepped(&files, pattern, GrepOptions::new()).await.0, expected, "{pattern}");
    }
}

#[tokio::test]
async fn options_narrow_a_grep() {
    let contents: [(&str, &[u8]); 3] =
        [("/a.md", b"f(\nF(\n"), ("/d/b.rs", b"f(\n"), ("/d/c.md", b"un caf\xe9 tr\xe8s chaud")];
    let files = holding(&contents).await;
    let literal = || GrepOptions::new().literal(true);
    for (options, expected) in [
        (literal(), "/a.md:1:f( /d/b.rs:1:f("),
        (literal().ignore_case(true).glob("*.md"), "/a.md:1:f( /a.md:2:F("),
        (literal().ignore_case(true).files_only(true), "/a.md:1:f( /d/b.rs:1:f("),
        (literal().path("/d"), "/d/b.rs:1:f("),
        (literal().path("/a.md"), "/a.md:1:f("),
    ] {
        assert_eq!(grepped(&files, "f(", options).await.0.join(" "), expected);
    }
    assert_eq!(grepped(&files, "café", literal()).await.0, ["/d/c.md:1:un café très chaud"]);
}

#[tokio::test]
async fn pages_hold_every_match_once() {
    let files = holding(&[]).await;
    for n in 0..60 {
        files.write(&format!("/{n}"), "k\n".repeat(n % 4)).await.unwrap();
    }
    let (all, _) = grepped(&files, "k", GrepOptions::new()).await;
    assert_eq!(all.len(), 90);
    for (number, expected) in all.chunks(9).enumerate() {
        let page = grepped(&files, "k", GrepOptions::new().offset(number * 9).limit(9)).await;
        assert_eq!(page, (expected.to_vec(), number < 9));
    }
}

#[tokio::test]
async fn a_long_line_is_clipped_around_its_match() {
    let side = "€".repeat(170_000);
    let files =
        holding(&[("/f", format!("{side}\n🦀{side}key{side}key\r\nend\n").as_bytes())]).await;
    let result =
        files.grep_with("key", GrepOptions::new().max_line_chars(7).context(2)).await.unwrap();
    let [found] = &result.matches[..] else { panic!("one line matches") };
    assert_eq!((found.text.as_str(), found.clipped, result.truncated), ("€€key€€", true, false));
    assert_eq!(found.columns, [170_003, 340_006]);
    assert_eq!([&found.before, &found.after], [&["€€€€€€€…"], &["end"]]);
}

#[tokio::test]
async fn a_file_too_large_to_hold_is_searched_in_pieces() {
    let text = format!("key\n{}last key", format!("{}\n", "x".repeat(999)).repeat(9000));
    let files =
        holding(&[("/big", text.as_bytes()), ("/bin", format!("{text}\0").as_bytes())]).await;
    let (lines, _) = grepped(&files, "key", GrepOptions::new()).await;
    assert_eq!(lines, ["/big:1:key", "/big:9002:last key"]);
}

#[tokio::test]
async fn bad_searches_say_what_is_wrong() {
    let files = holding(&[]).await;
    assert_eq!(files.grep("k").await.unwrap().matches, []);
    let in_typo = files.grep_with("k", GrepOptions::new().path("/typo")).await;
    let nested = |open: &str, close: &str| open.repeat(4000) + &close.repeat(4000);
    for (error, kind, says) in [
        (in_typo.err(), ErrorKind::NotFound, "/typo"),
        (files.grep("f(").await.err(), ErrorKind::InvalidInput, "literal mode"),
        (files.grep(r"a\nb").await.err(), ErrorKind::InvalidInput, "newline"),
        (files.grep(&nested("(", ")")).await.err(), ErrorKind::InvalidInput, "nested"),
        (files.grep(&"a".repeat(16_385)).await.err(), ErrorKind::LimitExceeded, "pattern"),
        (files.grep("((a{999}){999}){99}").await.err(), ErrorKind::LimitExceeded, "32 MiB"),
        (files.glob("[a").await.err(), ErrorKind::InvalidInput, "glob"),
        (files.glob("").await.err(), ErrorKind::InvalidInput, "empty"),
        (files.glob(&nested("{a,", "}")).await.err(), ErrorKind::LimitExceeded, "braces"),
    ] {
        let error = error.expect(says);
        assert!(error.kind() == kind && error.to_string().contains(says), "{error}");
    }
}
