//! Clients that were written for ccbb, unchanged from its source packages, and our own example.

use std::path::Path;

use aye_testkit::{Process, Sandbox, Session, bash, isolate_network, join_wifi, tool};
use serde_json::json;

use crate::tcp::{HOME_ROUTER, start};
use crate::{fixture, sandbox};

/// On a network where this machine has the address that the README's clients name.
fn sandbox_on_a_lan() -> Sandbox {
    isolate_network();
    join_wifi(100, HOME_ROUTER);
    let mut sandbox = sandbox();
    sandbox.env.retain(|name, _| !name.starts_with("CCBB"));
    sandbox
}

fn python(sandbox: &Sandbox, script: &Path, arguments: &[&str]) -> Process {
    Process::start(sandbox.command(tool("venv/bin/python")).arg("-u").arg(script).args(arguments))
}

/// The first block of code in this language in ccbb 0.2.0's README.
fn readme_code(language: &str) -> String {
    let readme = std::fs::read_to_string(tool("ccbb-0.2.0/README.md")).unwrap();
    readme
        .split(&format!("```{language}\n"))
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap()
        .to_owned()
}

#[test]
#[ignore = "needs ccbb's source packages and a network namespace"]
fn the_example_client_discovers_pairs_and_gives_every_answer() {
    let sandbox = sandbox_on_a_lan();
    let pairing = sandbox.aye_json(&["pair", "tcp"]);
    let mut client = python(&sandbox, &tool("ccbb-0.5.0/examples/tcp_device_client.py"), &[]);
    client.wait_for_output("Enter the pairing code", 1);
    client.write(format!("{}\n", pairing["code"].as_str().unwrap().to_lowercase()).as_bytes());
    let session = Session::new(&sandbox);
    let answers = [
        ("Bash", "a"),
        ("Write", "d"),
        ("Bash-compound", "0"),
        ("mcp", "r"),
        ("AskUserQuestion", "1,2,4,5"),
    ];
    let mut asked = 0;
    let [allowed, denied, one_rule, all_rules, answered] = answers.map(|(capture, keys)| {
        let mut hook = session.ask(&fixture(&format!("hooks/PermissionRequest.{capture}")));
        asked += 1;
        client.wait_for_output("审批请求 |", asked);
        client.write(format!("{keys}\n").as_bytes());
        hook.decision()
    });
    assert_eq!((allowed, &denied["behavior"]), (json!({"behavior": "allow"}), &json!("deny")));
    assert_eq!(one_rule, fixture("outputs/allow-always")["hookSpecificOutput"]["decision"]);
    assert_eq!(
        all_rules["updatedPermissions"],
        fixture("hooks/PermissionRequest.mcp")["permission_suggestions"]
    );
    let expected = json!({"Which database?": "Postgres", "Which checks?": "Lint, Audit", "Which name?": "Alpha"});
    assert_eq!(answered["updatedInput"]["answers"], expected);
}

#[test]
#[ignore = "needs ccbb's source packages and a network namespace"]
fn the_readmes_python_client_pairs_answers_and_is_unpaired() {
    let sandbox = sandbox_on_a_lan();
    sandbox.aye(&["pair", "tcp"]);
    let script = sandbox.root().join("readme.py");
    std::fs::write(&script, readme_code("python")).unwrap();
    let mut client = python(&sandbox, &script, &[]);
    for (round, (key, behavior)) in (1..).zip([("a", "allow"), ("d", "deny")]) {
        let session = Session::new(&sandbox);
        client.wait_for_output("请输入配对码", round);
        client.write(format!("{}\n", start(&session)).as_bytes());
        let mut hook = session.ask(&bash("make it"));
        client.wait_for_output("提示: make it", round);
        client.write(format!("{key}\n").as_bytes());
        assert_eq!(hook.decision()["behavior"], behavior);
        session.send("SessionEnd", &json!({}));
        client.wait_for_output("配对已解除", round);
    }
    assert_eq!(client.stdout().matches("提示:").count(), 2, "a prompt was put to the user twice");
}

/// The sketch cannot run here, so its own line is sent as Arduino's `println` would send it.
#[test]
#[ignore = "needs ccbb's source packages and a network namespace"]
fn the_readmes_esp32_sketch_pairs() {
    use std::io::Write;
    let sandbox = sandbox_on_a_lan();
    sandbox.aye(&["pair", "tcp"]);
    let session = Session::new(&sandbox);
    let sketch = readme_code("cpp");
    let line = sketch
        .split("client.println(\"")
        .nth(1)
        .unwrap()
        .split("\");")
        .next()
        .unwrap()
        .replace('\\', "");
    let mut client = aye_testkit::TcpClient::connect("192.168.1.100:9876");
    write!(client.0.get_mut(), "{}\r\n", line.replace("456789", &start(&session))).unwrap();
    assert_eq!(client.until(|message| message["cmd"] == "paired")["session_id"], session.id);
}

#[test]
#[ignore = "needs Python"]
fn our_own_example_client_answers() {
    let sandbox = sandbox();
    let pairing = sandbox.aye_json(&["pair", "tcp"]);
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/tcp_device.py");
    let mut client = python(
        &sandbox,
        &script,
        &[pairing["code"].as_str().unwrap(), "127.0.0.1", &pairing["port"].to_string()],
    );
    let session = Session::new(&sandbox);
    for (round, (typed, behavior)) in (1..).zip([("y", "allow"), ("not today", "deny")]) {
        let mut hook = session.ask(&bash("make it"));
        client.wait_for_output("make it", round);
        client.write(format!("{typed}\n").as_bytes());
        assert_eq!(hook.decision()["behavior"], behavior);
    }
}
