//! Golden pictures of each screen. `AYE_BLESS=1` writes them anew: look at them before committing.

use std::io::Cursor;
use std::path::Path;

use aye_simulator::{Model, SimulatedBoard};
use serde_json::{Value, json};

use crate::desk::{CONFIRM, Desk, card};

fn check(name: &str, desk: &Desk) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("pictures/{name}.png"));
    if std::env::var_os("AYE_BLESS").is_some() {
        std::fs::write(&path, desk.board.picture.png()).unwrap();
    }
    let mut golden = vec![0; desk.board.picture.bytes.len()];
    let decoder = png::Decoder::new(Cursor::new(std::fs::read(&path).unwrap()));
    decoder.read_info().unwrap().next_frame(&mut golden).unwrap();
    assert!(golden == desk.board.picture.bytes, "the screen is no longer {}", path.display());
}

fn showing(language: &str, card: Value) -> Desk {
    let mut desk = Desk::paired(Model::Stackchan, language);
    desk.link();
    assert_eq!(desk.command(card), "accepted");
    desk.wait(600);
    desk
}

#[test]
fn before_the_link() {
    let mut desk = Desk::start(SimulatedBoard::new(Model::Buttons));
    desk.wait(10);
    check("unpaired", &desk);
    let mut desk = Desk::paired(Model::Stackchan, "en");
    check("searching", &desk);
    desk.air.out_of_range = true;
    desk.wait(10);
    check("joining", &desk);
    desk.serial("selftest");
    desk.tap([160, 180]);
    check("self-test", &desk);
}

#[test]
fn faces() {
    let mut desk = Desk::linked(Model::Stackchan);
    for emotion in
        "neutral happy laughing love sad crying angry thinking surprised sleepy doubtful".split(' ')
    {
        desk.command(json!({"kind": "react", "emotion": emotion, "durationMs": 100}));
        check(&format!("face-{emotion}"), &desk);
    }
    desk.command(json!({"kind": "say", "text": "shop: 测试全部通过。 ".repeat(7)}));
    desk.wait(3_900 - desk.now);
    check("speech-and-blink", &desk);
}

#[test]
fn dialogs() {
    let risky = json!({"risks": "deletes build/, recursively: rm -rf build", "destructive": true, "waiting": 2, "timeoutMs": 60_000});
    check(
        "dialog-risky",
        &showing(
            "en",
            card(
                "cargo clean && rm -rf build &&\ncargo build --release --locked --workspace",
                risky,
            ),
        ),
    );

    let plain = json!({"kind": "showConfirm", "requestId": "1", "title": "Bash", "message": "cargo test", "timeoutMs": 9000});
    let mut desk = Desk::linked(Model::Buttons);
    desk.command(plain);
    check("dialog-just-opened", &desk);

    let names = json!({"project": "商店", "risks": "publishes commits: git push"});
    check(
        "dialog-simplified",
        &showing(
            "zh-Hans",
            card("git commit -m \"修复：删除重复的订单记录，并补充测试\" && git push", names),
        ),
    );
    let scripts = "echo \"確認刪除這個資料夾嗎？\"\n# Grüße, Привет, こんにちは, 안녕\n\tno glyph: 😀 שלום \u{202e}";
    check("dialog-traditional", &showing("zh-Hant", card(scripts, json!({}))));

    let tool = json!({"tool": "mcp__tracker__delete_everything_in_the_workspace", "canConfirm": false, "waiting": 120});
    check(
        "dialog-deny-only",
        &showing("en", card("{\"ids\": [1, 2,\n[... 90210 bytes cut ...]\n9999]}", tool)),
    );
}

#[test]
fn a_long_diff() {
    let diff = "src/cart.rs\n@@ -8,9 +8,10 @@\n pub fn total(cart: &Cart) -> u64 {\n-    let mut sum = 0;\n-    for item in &cart.items {\n\
                -        sum += item.price * item.count;\n-    }\n-    sum\n+    cart.items\n+        .iter()\n+        .map(Item::cost)\n+        .sum()\n }";
    let mut desk = showing("en", card(diff, json!({"tool": "Edit", "diff": true})));
    check("dialog-first-page", &desk);
    desk.tap(CONFIRM);
    desk.wait(600);
    desk.touch(Some(CONFIRM), 20);
    check("dialog-last-page-pressed", &desk);
}
