use std::fs;

use super::*;

fn rule_on(script: &str, allow: &[&str], deny: &[&str]) -> Option<bool> {
    let owned = |rules: &[&str]| rules.iter().map(|rule| (*rule).to_owned()).collect::<Vec<_>>();
    ruling(&Command::shell(script), &owned(allow), &owned(deny))
}

/// Those of `scripts` on which the rules do not give `expected`.
fn misjudged<'a>(
    scripts: &[&'a str],
    allow: &[&str],
    deny: &[&str],
    expected: Option<bool>,
) -> Vec<&'a str> {
    scripts.iter().copied().filter(|script| rule_on(script, allow, deny) != expected).collect()
}

const ALLOW: &[&str] = &["git status", "wc"];
const DENY: &[&str] = &["rm", "git push"];

#[test]
fn allowed_commands_may_be_combined() {
    let scripts = [
        "git status",
        "git  'status' -s | wc -l 2>&1",
        "git status 'a; rm b' # ; rm c",
        "# first\ngit status\n\nwc a\n",
        "wc \"$(git status)\" > /dev/null",
        "wc \"a `wc` $x ${y} $(wc)\" <(wc)",
        "wc < a.txt 2>/dev/null >&2",
        "git >/dev/null status",
        "if wc; then wc *; fi",
        "time git status && ! wc || { wc; (wc); }",
        "git \\\n  status é\\ 𝄞 {𝄞",
    ];
    assert_eq!(misjudged(&scripts, ALLOW, &[], Some(true)), [""; 0]);
}

#[test]
fn every_command_of_a_script_must_be_allowed() {
    let scripts = [
        "git status; rm x",
        "git status && rm x",
        "git status\nrm x",
        "git status\n\\rm x",
        "git status \\\r\nrm x",
        "git status \\ #; rm x",
        "git status & rm x",
        "git statusx",
        "git status\\\nx",
        "git push",
        "wc $(rm x)",
        "wc \"`rm x`\"",
        "wc \"$\\\n(rm x)\"",
        "wc `wc '`; rm x; `'`",
        "wc <(rm x)",
        "(rm x)",
        "PATH=. wc",
        "./wc",
        "$X",
        "wc <<E\n$(rm x)\nE",
        "wc 'open",
        "wc ${x@P}",
        "wc a#; rm x",
        "wc $'\\''; rm x #'",
        "wc >; rm",
    ];
    assert_eq!(misjudged(&scripts, ALLOW, &[], None), [""; 0]);
}

#[test]
fn an_allow_rule_does_not_let_the_shell_write_files_or_set_variables() {
    let scripts = [
        "> keep.md",
        "git status > keep.md",
        "git status 2>> keep.md",
        "git status &> keep.md",
        "git status >| keep.md",
        "git status >& keep.md",
        "git status <> keep.md",
        "git status > $x",
        "> keep.md git status",
        "{ git status; } > keep.md",
        "wc $(> keep.md)",
        "wc $(< secret)",
        "wc < /dev/tcp/localhost/1",
        "wc {PATH}>/dev/null",
        "PATH=.; wc",
        "for PATH in .; do wc; done",
        "wc $((PATH=1))",
        "((PATH=1)); wc",
        "wc() { git status; }",
    ];
    assert_eq!(misjudged(&scripts, ALLOW, &[], None), [""; 0]);
}

#[test]
fn a_denied_command_is_found_however_it_is_spelled() {
    let denied = [
        "rm x",
        "/bin/rm x",
        "r''m x",
        "\\rm x",
        "r\\\nm x",
        "ls; rm x",
        "A=1 rm x",
        "> f rm x",
        "git > f push",
        "git 0</dev/null push",
        "env rm x",
        "ls | xargs rm",
        "sh -c 'ls; rm x'",
        "sh -c '$X'",
        "bash -ec 'rm>x'",
        "eval 'rm>x'",
        "echo $(rm x)",
        "$X x",
        "/bin/r? x",
        "git $X",
        "git push -f",
        "if true; then rm x; fi",
        "case a in a) rm x;; esac",
        "[ '' || rm -f x ]",
        "f() { rm x; }",
        "time -p rm x",
    ];
    assert_eq!(misjudged(&denied, &["rm"], DENY, Some(false)), [""; 0]);
    let others = [
        "rmdir x",
        "echo rm $HOME > out",
        "git pull",
        "git",
        "grep 'rm -rf' *.sh",
        "sh -c ls",
        "find . '(' -name a ')' -exec wc -c a +",
        "[ -f x ] && ls",
        "[[ -f x && $a == b* ]] && ls",
        "for f in *.md; do wc \"$f\"; done",
        "export A=1 B=; a=(1 2); echo $((1 + 2)) $? {1..3}",
        "case $a in b|c) ls;; *) pwd;; esac",
    ];
    assert_eq!(misjudged(&others, &[], DENY, None), [""; 0]);
}

#[test]
fn a_command_line_splits_into_the_words_that_bash_sees() {
    let lines: [(&str, &[&str]); 7] = [
        (r#"a 'b c' "d \"e\" \f"g h\ i '' é"#, &["a", "b c", r#"d "e" \fg"#, "h i", "", "é"]),
        (r"find . -exec wc {} \;", &["find", ".", "-exec", "wc", "{}", ";"]),
        (r#"grep a$ "b$" " $c d" *.md"#, &["grep", "a$", "b$", " $c d", "*.md"]),
        ("test 1 == 1", &["test", "1", "==", "1"]),
        ("[ -f a ]", &["[", "-f", "a", "]"]),
        ("make A=b --c=d,e a#b [x] ~/y", &["make", "A=b", "--c=d,e", "a#b", "[x]", "~/y"]),
        ("echo \"a\nb\" \" \"", &["echo", "a\nb", " "]),
    ];
    for (line, expected) in lines {
        let script = Script::parse(line);
        let words: Vec<_> = script.commands.concat().into_iter().map(|word| word.text).collect();
        assert!(!script.is_unclear && words == expected, "{line}: {script:?}");
    }
}

#[test]
fn a_suggestion_is_a_rule_and_deep_nesting_is_survived() {
    assert_eq!(suggestion(&Command::shell("git status -s")), "git status");
    assert_eq!(suggestion(&Command::shell("echo 'a; b'")), "echo");
    assert!(is_rule("git status") && !is_rule("a; b") && !is_rule("git *") && !is_rule(""));
    for closing in ["", ")"] {
        let script = "a $(".repeat(20_000) + "a" + &closing.repeat(20_000);
        assert_eq!(rule_on(&script, &[], &["rm"]), Some(false));
    }
}

/// Bash runs random scripts in an empty directory, with no programs but two functions.
#[test]
fn bash_does_no_more_than_the_rules_saw() {
    const PIECES: &[&str] = &[
        "ok",
        "ok",
        "ok ",
        " ok",
        "bad",
        " bad",
        " ",
        " ",
        "\t",
        "\n",
        "\r",
        ";",
        "; ",
        "&&",
        "||",
        "|",
        "#",
        " #",
        "\\",
        "\\\n",
        "'",
        "''",
        "\"",
        "\"\"",
        "`",
        "$",
        "$(",
        "$x",
        "${",
        "(",
        ")",
        "{ ",
        "}",
        "[",
        " ]",
        "<",
        ">",
        ">&",
        "2",
        "0",
        "-",
        ">/dev/null ",
        "=",
        " == ",
        "!",
        "*",
    ];
    const PRELUDE: &str = r#"PATH=/none; ok() { :; }; bad() { echo >> ran; }; eval "$0"; wait"#;
    let mut random = fastrand::Rng::with_seed(15);
    let (mut allowed, mut not_denied) = (0, 0);
    while allowed < 400 {
        let pieces = (0..random.usize(2..9)).map(|_| PIECES[random.usize(..PIECES.len())]);
        let script = format!("ok {}", pieces.collect::<String>());
        // Only a script that names `bad` or redirects could do harm.
        if !script.contains("bad") && !script.contains('>') {
            continue;
        }
        let is_allowed = rule_on(&script, &["ok"], &[]) == Some(true);
        if !is_allowed && rule_on(&script, &[], &["bad"]).is_some() {
            continue;
        }
        let directory = tempfile::tempdir().unwrap();
        let mut bash = std::process::Command::new("bash");
        bash.args(["-c", PRELUDE, &script]).current_dir(directory.path()).output().unwrap();
        assert!(!directory.path().join("ran").exists(), "{script:?} ran the denied command");
        if is_allowed {
            assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 0, "{script:?} wrote");
            allowed += 1;
        } else {
            not_denied += 1;
        }
    }
    assert!(not_denied > 20, "only {not_denied} other scripts were tried");
}
