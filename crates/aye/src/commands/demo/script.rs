//! What the pretend agent does. None of its commands is ever run.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

const PAUSE: Duration = Duration::from_millis(700);

const CART: &str = "\
export function total(items) {
  let sum = 0;
  for (const item of items) {
    sum += item.price;
  }
  return sum;
}
";

const PLAN: &str = "\
# Fix the cart total

The total ignores quantities, so two of anything cost the same as one.

1. Multiply each price by its **quantity** in `cart.js`
2. Rebuild from a clean folder
3. Run the tests
";

pub fn play(scratch: &Path, hook: impl Fn(&Value) -> anyhow::Result<Value>) -> anyhow::Result<()> {
    let project = scratch.join("webshop");
    std::fs::create_dir_all(project.join(".git"))?;
    std::fs::write(project.join(".git/HEAD"), "ref: refs/heads/fix-cart\n")?;
    std::fs::write(project.join("cart.js"), CART)?;
    let send = |name: &str, fields: &Value| {
        let mut event = fields.clone();
        event["hook_event_name"] = name.into();
        event["session_id"] = "demo0000-0000-4000-8000-000000000000".into();
        event["cwd"] = json!(project);
        event["permission_mode"] = "default".into();
        hook(&event)
    };
    send("SessionStart", &json!({}))?;
    send("UserPromptSubmit", &json!({"prompt": "The cart total is wrong. Please fix it."}))?;
    for (index, mut call) in calls(&project).into_iter().enumerate() {
        std::thread::sleep(PAUSE);
        let id = json!(format!("demo-{index}"));
        call["tool_use_id"] = id.clone();
        send("PreToolUse", &call)?;
        let reply = send("PermissionRequest", &call)?;
        if reply["hookSpecificOutput"]["decision"]["behavior"] == "allow" {
            send("PostToolUse", &call)?;
        }
        send("PostToolBatch", &json!({"tool_calls": [call]}))?;
    }
    send(
        "Stop",
        &json!({"last_assistant_message": "That was the demo. Run `aye setup` to use aye with Claude Code."}),
    )?;
    Ok(())
}

fn calls(project: &Path) -> [Value; 5] {
    let option =
        |label: &str, description: &str| json!({"label": label, "description": description});
    let rule = json!({"toolName": "Bash", "ruleContent": "npm test *"});
    [
        json!({"tool_name": "ExitPlanMode", "tool_input": {"plan": PLAN}}),
        json!({"tool_name": "Edit", "tool_input": {
            "file_path": project.join("cart.js"),
            "old_string": "sum += item.price;",
            "new_string": "sum += item.price * item.quantity;",
        }}),
        json!({"tool_name": "Bash", "tool_input": {
            "command": "rm -rf build src/legacy && npm run build",
            "description": "Rebuild from a clean folder",
        }}),
        json!({
            "tool_name": "Bash",
            "tool_input": {"command": "npm test -- cart", "description": "Run the cart's tests"},
            "permission_suggestions": [
                {"type": "addRules", "rules": [rule], "behavior": "allow", "destination": "localSettings"},
            ],
        }),
        json!({"tool_name": "AskUserQuestion", "tool_input": {"questions": [{
            "question": "The tests pass. What next?",
            "header": "Next",
            "multiSelect": false,
            "options": [option("Commit", "Keep it on this branch"), option("Stop", "Leave the changes as they are")],
        }]}}),
    ]
}
