use cairnfs::{LogOptions, Store, Timestamp};

use crate::support::directory_with;

#[tokio::test]
async fn filters_combine_and_come_before_the_limit() {
    let files = Store::memory().workspace("n").unwrap();
    for (n, (actor, turn)) in
        [("ann", "1"), ("bob", "1"), ("ann", "2"), ("bob", "2")].iter().enumerate()
    {
        files.with_actor(*actor).with_turn(*turn).write("/d/a", n.to_string()).await.unwrap();
        tokio::time::sleep(std::time::Duration::from_millis(2)).await;
    }
    let third = files.record(3).await.unwrap().time;
    for path in ["/", "/d", "/d/a"] {
        let all = || LogOptions::new().path(path);
        for (options, expected) in [
            (all().actor("ann"), &[3, 1][..]),
            (all().turn("1").limit(1), &[2]),
            (all().actor("bob").turn("2"), &[4]),
            (all().since(third), &[4, 3]),
            (all().until(third), &[2, 1]),
            (all().since(Timestamp::from_millis(u64::MAX)), &[]),
        ] {
            let records = files.log(options.clone()).await.unwrap();
            assert_eq!(records.iter().map(|r| r.seq).collect::<Vec<_>>(), expected, "{options:?}");
        }
    }
}

#[tokio::test]
async fn a_cap_lists_the_first_changes_and_counts_the_rest() {
    let names: Vec<_> = (0..100).map(|n| format!("{}/{n:02}", n % 2)).collect();
    let dir = directory_with(&names.iter().map(|name| (name.as_str(), "")).collect::<Vec<_>>());
    let files = Store::memory().workspace("n").unwrap();
    files.import(dir.path(), "/").await.unwrap();
    files.write("/1/01", "changed").await.unwrap();
    for (path, most) in [("/", 0), ("/", 3), ("/", 500), ("/1", 0), ("/1", 3), ("/1/01", 0)] {
        let whole = files.log(LogOptions::new().path(path)).await.unwrap();
        let capped = files.log(LogOptions::new().path(path).max_changes(most)).await.unwrap();
        assert_eq!((whole.len(), capped.len()), (2, 2));
        for (whole, capped) in whole.iter().zip(capped) {
            let (listed, rest) = whole.changes.split_at(most.min(whole.changes.len()));
            assert_eq!((&capped.changes[..], capped.changes_omitted), (listed, rest.len() as u64));
        }
    }
}

#[cfg(feature = "cli")]
#[test]
fn the_command_filters_by_actor_turn_and_age() {
    let cairn = crate::support::Cairn::new();
    cairn.ok(&["write", "/a", "--actor", "ann", "--turn", "1"]);
    cairn.ok(&["write", "/b", "--actor", "bob", "--turn", "2"]);
    assert_eq!(cairn.json(&["log", "--actor", "ann", "--since", "1h"])[0]["seq"], 1);
    assert_eq!(cairn.json(&["log", "--turn", "1", "--max-paths", "0"])[0]["paths_omitted"], 1);
    assert_eq!(cairn.ok(&["log", "--until", "2 days ago"]), "");
    assert_eq!(cairn.run(&["log", "--since", "soon"], "").status.code(), Some(2));
}
