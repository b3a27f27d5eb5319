use cairnfs::{DiffOptions, Edit, ErrorKind, FileDiff, LineKind, Selection, Store, Workspace};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const TEXT: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

/// Handles for ann and bob on a namespace that holds `/f`.
async fn two_actors() -> (Workspace, Workspace) {
    let files = Store::memory().workspace("n").unwrap();
    files.write("/f", TEXT).await.unwrap();
    (files.with_actor("ann").with_turn("1"), files.with_actor("bob").with_turn("1"))
}

fn by(actor: &str) -> DiffOptions {
    DiffOptions::new().select(Selection::Actor(actor.into()))
}

/// Each file as its names and its changed lines.
fn summary(files: &[FileDiff]) -> Vec<String> {
    let describe = |file: &FileDiff| {
        let from = file.change.moved_from.iter().map(|from| format!("{from}>"));
        let lines = file.hunks.iter().flat_map(|hunk| &hunk.lines);
        let changed = lines.filter(|line| line.kind != LineKind::Context);
        let changed = changed.map(|line| format!(" {}{}", line.kind.sign(), line.text));
        from.chain([file.change.path.clone()]).chain(changed).collect()
    };
    files.iter().map(describe).collect()
}

#[tokio::test]
async fn another_actors_change_in_between_is_taken_out_or_named() {
    let whole = |expected: &'static str| (vec![expected], None);
    for ([first, between, last], (expected, overlap)) in [
        ([("1", "a"), ("5", "b"), ("9", "c")], whole("/f -1 +a -9 +c")),
        // Ann builds on bob's line, so his change goes into the older side.
        ([("1", "a"), ("9", "b"), ("b", "c")], whole("/f -1 +a -b +c")),
        ([("1", "a"), ("a", "b"), ("9", "c")], whole("/f -1 +a -9 +c")),
        ([("1", "a"), ("a", "b"), ("b", "c")], (vec!["/f -1 +a", "/f -b +c"], Some(3))),
    ] {
        let (ann, bob) = two_actors().await;
        for (actor, (old, new)) in [(&ann, first), (&bob, between), (&ann, last)] {
            actor.edit("/f", Edit::new(old, new)).await.unwrap();
        }
        let shown = ann.show(by("ann")).await.unwrap();
        assert_eq!(summary(&shown.files), expected);
        assert_eq!(shown.steps.iter().map(|step| step.seq).collect::<Vec<_>>(), [2, 4]);
        let overlaps = shown.overlaps.iter().map(|o| (&*o.path, o.seq, o.actor.as_deref()));
        let expected = overlap.map(|seq| ("/f", seq, Some("bob")));
        assert_eq!(Vec::from_iter(overlaps), Vec::from_iter(expected));
        assert_eq!(ann.diff(by("ann")).await.unwrap(), shown.files);
    }
}

#[tokio::test]
async fn a_rename_does_not_carry_in_another_actors_lines() {
    let (ann, bob) = two_actors().await;
    ann.edit("/f", Edit::new("1", "a")).await.unwrap();
    ann.write("/d/new", "x\n").await.unwrap();
    ann.write("/scratch", "x\n").await.unwrap();
    bob.edit("/f", Edit::new("5", "b")).await.unwrap();
    bob.append("/d/new", "b\n").await.unwrap();
    ann.rename("/f", "/g").await.unwrap();
    ann.rename("/d", "/e").await.unwrap();
    ann.delete("/scratch").await.unwrap();
    let shown = ann.diff(by("ann")).await.unwrap();
    assert_eq!(summary(&shown), ["/d/new +x", "/d/new>/e/new", "/f>/g -1 +a"]);
}

#[tokio::test]
async fn paths_exclusions_and_revisions_narrow_a_diff() {
    let (ann, _) = two_actors().await;
    for path in ["/a", "/d/b", "/d/c.lock", "/e/vendor/x"] {
        ann.write(path, "").await.unwrap();
    }
    for all in [by("ann"), DiffOptions::new().from(1)] {
        for (options, expected) in [
            (all.clone().paths(["/a", "d", "/d/b"]), &["/a", "/d/b", "/d/c.lock"][..]),
            (all.clone().exclude(["*.lock", "vendor"]), &["/a", "/d/b"]),
            (all.clone().path("/d").exclude(["/d/b"]), &["/d/c.lock"]),
            (all.clone().from(2).to(3), &["/d/b"]),
        ] {
            assert_eq!(summary(&ann.diff(options.clone()).await.unwrap()), expected);
            assert_eq!(summary(&ann.show(options).await.unwrap().files), expected);
        }
        for wrong in [all.clone().paths(["/a", "/typo"]), all.to(99)] {
            assert_eq!(ann.diff(wrong.clone()).await.unwrap_err().kind(), ErrorKind::NotFound);
            assert_eq!(ann.show(wrong).await.unwrap_err().kind(), ErrorKind::NotFound);
        }
    }
}

#[tokio::test]
async fn a_fork_compares_with_its_start_and_with_other_namespaces() {
    let store = Store::memory();
    let main = store.workspace("main").unwrap();
    main.write("/f", "1\n").await.unwrap();
    let (left, right) = (main.fork("left").await.unwrap(), main.fork("right").await.unwrap());
    left.write("/f", "left\n").await.unwrap();
    right.rename("/f", "/g").await.unwrap();
    main.write("/later", "").await.unwrap();
    let all = DiffOptions::new;
    assert_eq!(summary(&left.diff(all().from(1)).await.unwrap()), ["/f -1 +left"]);
    assert_eq!(left.at(1).await.unwrap().read_text("/f").await.unwrap(), "1\n");
    assert_eq!(summary(&right.diff_against(&left, all()).await.unwrap()), ["/f>/g -left +1"]);
    assert_eq!(summary(&left.diff_against(&main, all()).await.unwrap()), ["/f -1 +left", "/later"]);
    assert_eq!(left.diff_against(&main, all().from(1).to(1)).await.unwrap(), []);
    let typo = left.diff_against(&store.workspace("typo").unwrap(), all()).await;
    assert_eq!(typo.unwrap_err().kind(), ErrorKind::NotFound);
    left.restore(1).await.unwrap();
    assert_eq!(left.read_text("/f").await.unwrap(), "1\n");
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

    /// Every line is unique and names its author, so a line in the wrong actor's patch shows.
    #[test]
    fn a_net_change_holds_only_its_actors_lines(
        steps in prop::collection::vec((any::<bool>(), 0..3_usize, 0..12_usize, 0..8_u8), 1..14)
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(async {
            let (ann, bob) = two_actors().await;
            let (mut written, mut erased) = (Vec::new(), Vec::new());
            ann.write("/own", "").await.unwrap();
            for (number, (is_ann, file, at, action)) in steps.into_iter().enumerate() {
                let (actor, name) = if is_ann { (&ann, "ann") } else { (&bob, "bob") };
                let [path, other] = [file, file + 1].map(|n| ["/f", "/g", "/h"][n % 3]);
                let text = actor.read_text(path).await.ok();
                if action == 0 && text.is_some() && !actor.exists(other).await.unwrap() {
                    actor.rename(path, other).await.unwrap();
                    continue;
                }
                let mut lines: Vec<_> = text.iter().flat_map(|t| t.lines()).map(String::from).collect();
                if action < 3 && at < lines.len() {
                    erased.extend(Some(lines.remove(at)).filter(|_| is_ann));
                }
                lines.insert(at.min(lines.len()), format!("{name} {number}"));
                written.extend(is_ann.then(|| format!("{name} {number}")));
                actor.write(path, lines.join("\n") + "\n").await.unwrap();
            }
            let files = ann.diff(by("ann")).await.unwrap();
            let lines = || files.iter().flat_map(|file| &file.hunks).flat_map(|hunk| &hunk.lines);
            let count = |kind, text: &str| {
                lines().filter(|line| line.kind == kind && line.text == text).count()
            };
            let all = lines().map(|line| &line.text).chain(&written).chain(&erased);
            for text in all {
                let net = count(LineKind::Add, text) as i32 - count(LineKind::Remove, text) as i32;
                let expected = i32::from(written.contains(text)) - i32::from(erased.contains(text));
                assert_eq!(net, expected, "{text}: {:?}", summary(&files));
            }
        });
    }
}
