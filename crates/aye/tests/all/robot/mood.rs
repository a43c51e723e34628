use aye_testkit::robot::{AMBER, Firmware};
use aye_testkit::{Session, bash, wait_until};
use serde_json::json;

use super::desk;
use crate::{fixture, sandbox};

const CHIME: &[u8] = include_bytes!("../../../../robot/sounds/chime.opus");

fn looks(emotion: &str, light: &str) -> impl Fn(&Firmware) -> bool {
    move |it| it.emotion == emotion && it.light.as_deref() == Some(light)
}

#[test]
fn face_lights_and_head_follow_the_sessions_and_it_chimes_only_when_it_needs_you() {
    let sandbox = sandbox();
    let (paired, _) = desk(&sandbox);
    let (robot, session) = (&paired.robot, Session::new(&sandbox));
    session.send("UserPromptSubmit", &json!({"prompt": "go"}));
    robot.wait_until("working", looks("thinking", "#0040FF"));
    session.send("Stop", &json!({"last_assistant_message": "Done."}));
    robot.wait_until("done", looks("happy", "#00C840"));
    assert_eq!(robot.state().firmware.clips.len(), 0);

    let mut question = session.ask(&fixture("hooks/PermissionRequest.AskUserQuestion"));
    robot.wait_until("waiting", |it| looks("surprised", AMBER)(it) && it.head == (0.0, 450.0));
    robot.wait_until("the chime", |it| it.clips == [CHIME]);
    question.kill();
    session.send("StopFailure", &fixture("hooks/StopFailure.401"));
    robot.wait_until("failed", |it| looks("sad", "#FF0000")(it) && it.head == (0.0, 60.0));
    // A reading wakes nothing, so it is passed on at the robot's next deadline.
    wait_until("its battery", || sandbox.aye(&["statusline", "--ascii"]).contains("64%"));
}

#[test]
#[cfg(unix)]
fn the_users_speech_command_gets_the_words_as_text_and_its_clip_is_played() {
    let mut sandbox = sandbox();
    sandbox.project = sandbox.home.join("$(touch injected)");
    std::fs::create_dir(&sandbox.project).unwrap();
    let clip = [CHIME, &[0; 20_000]].concat();
    std::fs::write(sandbox.home.join("clip"), &clip).unwrap();
    sandbox.write_config("[robot]\nspeech = 'cat > ~/words && cat ~/clip'");
    let (paired, api) = desk(&sandbox);
    let session = Session::new(&sandbox);
    session.send("UserPromptSubmit", &json!({"prompt": "go"}));
    session.send("Stop", &json!({"last_assistant_message": "Done."}));
    paired.robot.wait_until("the speech", |it| it.clips == [clip.clone()]);
    let words = std::fs::read_to_string(sandbox.home.join("words")).unwrap();
    assert_eq!(words, "$(touch injected) has finished.\n");

    std::fs::write(sandbox.home.join("clip"), "RIFF").unwrap();
    assert_eq!(api.post("/api/completion-tts-test", json!({})).1["ok"], true);
    let problems = || sandbox.status().unwrap()["problems"].to_string();
    wait_until("the problem", || problems().contains("robot.speech must print mono Ogg Opus"));
}

#[test]
fn in_quiet_hours_it_sleeps_and_asks_without_a_sound() {
    let sandbox = sandbox().at_noon();
    sandbox.write_config("[supervisor]\nquiet_hours = '09:00-15:00'");
    let (paired, _) = desk(&sandbox);
    let session = Session::new(&sandbox);
    session.send("UserPromptSubmit", &json!({"prompt": "go"}));
    let mut hook = session.ask(&bash("make"));
    paired.robot.answer(true);
    assert_eq!(hook.decision()["behavior"], "allow");
    paired.robot.wait_until("sleep", |it| it.mode == "sleeping" && it.light.is_none());
    let firmware = &paired.robot.state().firmware;
    assert!(firmware.sent("playAudioStart").is_empty() && firmware.sent("moveHead").is_empty());
}
