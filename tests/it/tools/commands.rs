//! Commands through the tools.

use std::sync::Arc;

use cairnfs::backend::{Host, LocalExec};
use cairnfs::tools::{Commands, Context, Guardrail, Mount, Profile, Toolkit, Toolset};
use cairnfs::{ErrorKind, Store};
use serde_json::json;

use super::Agent;
use super::policy::asking;

const EXECUTE: &str = "execute_command";

fn on_host() -> Commands {
    Commands::new().launcher(Arc::new(Host::new()))
}

async fn agent(
    profile: Profile,
    commands: Commands,
    configure: impl FnOnce(Toolset) -> Toolset,
) -> Agent {
    let mut agent =
        Agent::with(&[("/work/a", b"one\n"), ("/docs/b", b"two\n"), ("/hidden/c", b"three\n")])
            .await;
    let toolset = Toolset::new(agent.workspace.clone()).profile(profile).commands(commands);
    agent.toolkit = Toolkit::new(configure(toolset)).unwrap();
    agent
}

#[test]
fn commands_are_opt_in_in_every_profile() {
    for (profile, tool) in [
        (Profile::Crux, "executeWorkspaceCommand"),
        (Profile::VoltAgent, EXECUTE),
        (Profile::Astro, EXECUTE),
        (Profile::Dawn, "runBash"),
    ] {
        let toolset = Toolset::new(Store::memory().workspace("n").unwrap()).profile(profile);
        let offers = |toolset| Toolkit::new(toolset).unwrap().names().any(|name| name == tool);
        assert!(!offers(toolset.clone()) && offers(toolset.clone().commands(on_host())));
        assert!(!offers(toolset.commands(on_host()).read_only(true)));
    }
}

#[tokio::test]
async fn run_bash_and_the_file_tools_see_the_same_files() {
    let agent = agent(Profile::Dawn, on_host(), |tools| tools).await;
    agent.call("writeFile", json!({"path": "n.txt", "content": "old"})).await;
    let ran = agent
        .call(
            "runBash",
            json!({"command": "cat n.txt; sed -i s/old/new/ n.txt; echo oops >&2; exit 3"}),
        )
        .await;
    assert_eq!(ran.structured, json!({"stdout": "old", "stderr": "oops\n", "exitCode": 3}));
    assert_eq!(agent.call("readFile", json!({"path": "n.txt"})).await.text, "new");
    assert!(
        agent
            .call("runBash", json!({"command": "seq 100000"}))
            .await
            .text
            .starts_with("[Tool output offloaded")
    );
    agent.workspace.undo().await.unwrap();
    assert_eq!(agent.bytes("/n.txt").await, b"old");
}

#[tokio::test]
async fn execute_command_keeps_arguments_input_and_long_output_whole() {
    let agent = agent(Profile::VoltAgent, on_host(), |tools| tools).await;
    let script = r#"cat a -; printf '%s|' "$0" "$X""#;
    let arguments = json!({"command": "sh -c", "args": [script, "a 'b' $c"], "cwd": "work", "env": {"X": 1}, "stdin": "in\n"});
    let result = agent.call(EXECUTE, arguments).await.structured;
    assert_eq!(
        (&result["stdout"], &result["success"]),
        (&json!("one\nin\na 'b' $c|1|"), &json!(true))
    );
    assert!(
        result["summary"]
            .as_str()
            .unwrap()
            .ends_with("STDOUT: captured inline (18 bytes)\nSTDERR: (empty)")
    );

    let long = agent.call(EXECUTE, json!({"command": "seq 30000"})).await.structured;
    assert!(
        agent.bytes(long["stdout_evicted_path"].as_str().unwrap()).await.ends_with(b"\n30000\n")
    );
    let mut slow = json!(null);
    // On a loaded machine, a short timeout can pass before the command prints.
    for timeout in [1_500, 6_000, 24_000, 96_000] {
        let args = ["-c", "echo x > made; echo so far; sleep 600"];
        let arguments = json!({"command": "sh", "args": args, "timeout_ms": timeout});
        slow = agent.call(EXECUTE, arguments).await.structured;
        if slow["stdout"] == "so far\n" {
            break;
        }
    }
    assert_eq!(
        (&slow["timed_out"], &slow["stdout"], agent.bytes("/made").await),
        (&json!(true), &json!("so far\n"), b"x\n".to_vec())
    );
    assert!(
        agent
            .refused(EXECUTE, json!({"command": "ls > out"}))
            .await
            .to_string()
            .contains("needs a shell")
    );
}

#[tokio::test]
async fn mounts_and_guardrails_hold_for_what_a_command_writes() {
    let confine = |tools: Toolset| {
        let tools =
            tools.mount(Mount::read_write("/work").unwrap()).mount(Mount::read("/docs").unwrap());
        tools
            .guardrail(Guardrail::no_binary())
            .guardrail(Guardrail::approval_under("/work/out").unwrap())
    };
    let mut agent = agent(Profile::Dawn, on_host(), confine).await;
    assert_eq!(
        agent.call("runBash", json!({"command": "cat */*"})).await.structured["stdout"],
        "two\none\n"
    );
    for script in
        ["rm docs/b", "echo x > elsewhere", "printf '\\0' > work/bin", "echo x > work/out"]
    {
        let ran =
            agent.call("runBash", json!({"command": format!("echo x >> work/a; {script}")})).await;
        assert!(ran.text.contains("were discarded"), "{script}: {}", ran.text);
        assert_eq!(agent.workspace.head().await.unwrap(), 3);
    }
    asking(&mut agent, true);
    agent.call("runBash", json!({"command": "echo once >> work/out"})).await;
    assert_eq!(
        (agent.bytes("/work/out").await, agent.bytes("/work/a").await),
        (b"once\n".to_vec(), b"one\n".to_vec())
    );
}

#[tokio::test]
async fn rules_stop_a_command_before_it_runs() {
    let agent =
        agent(Profile::Dawn, on_host().allow("cat").allow("rm").deny("rm -r"), |tools| tools).await;
    agent.call("runBash", json!({"command": "cat work/a"})).await;
    for script in ["cat work/a; touch x", "rm -r work", "> work/a", "cat docs/b > work/a"] {
        assert_eq!(
            agent.refused("runBash", json!({"command": script})).await.kind(),
            ErrorKind::PermissionDenied
        );
    }
    let toolset = || Toolset::new(agent.workspace.clone());
    assert!(Toolkit::new(toolset().commands(on_host().deny("a; b"))).is_err());
    let elsewhere = Commands::new().backend(Arc::new(LocalExec::new(std::env::temp_dir())));
    assert!(Toolkit::new(toolset().commands(elsewhere).guardrail(Guardrail::no_binary())).is_err());
}

#[tokio::test]
async fn a_command_runs_in_the_namespace_of_its_call() {
    let store = Store::memory();
    let toolset =
        Toolset::per_call(store.clone(), |_| Ok("resolved".into())).profile(Profile::Dawn);
    let toolkit = Toolkit::new(toolset.commands(on_host())).unwrap();
    toolkit
        .call_in("chosen", "runBash", json!({"command": "touch x"}), &Context::new())
        .await
        .unwrap();
    assert_eq!(store.namespaces().await.unwrap(), ["chosen"]);
}

#[tokio::test]
async fn the_permission_gate_rules_on_commands() {
    use cairnfs::tools::{Permission, PermissionMode, Permissions};
    let gate = Permissions::new(PermissionMode::Interactive)
        .allow(Permission::Bash, "cat")
        .deny(Permission::Bash, "rm");
    let mut agent = agent(Profile::Dawn, on_host(), |tools| tools.permissions(gate)).await;
    let (chained, denied) =
        (json!({"command": "cat work/a; touch x"}), json!({"command": "rm work/a"}));
    agent.call("runBash", json!({"command": "cat work/a"})).await;
    assert!(
        agent
            .refused("runBash", chained.clone())
            .await
            .to_string()
            .starts_with("Permission denied (fail-closed)")
    );
    asking(&mut agent, true);
    agent.call("runBash", chained).await;
    assert_eq!(
        agent.refused("runBash", denied).await.to_string(),
        "Permission denied by user: rm work/a"
    );
}
