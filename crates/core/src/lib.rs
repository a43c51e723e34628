//! Sessions, prompts and devices. An event and the time go in, and effects come out.
//!
//! Nothing here owns a socket, a clock or a source of randomness, and nothing knows an agent's or
//! a device's wire format.
#![forbid(unsafe_code)]

mod answer;
mod broker;
mod card;
mod device;
mod guesses;
mod id;
mod outcome;
mod report;
mod script;
mod secrets;
mod text;
mod time;
mod view;

pub use answer::{Answer, Choice, MAX_ANSWER_TEXT, Refusal};
pub use broker::{Broker, Effect, Event, HookReply, MAX_OPEN_PROMPTS, MAX_SESSIONS, Watch};
pub use card::{Card, Detail, MAX_DETAIL, MAX_SUMMARY, Question, QuestionOption, Risk, RiskLevel};
pub use device::{Device, DeviceKind, DeviceListing};
pub use guesses::{Guess, GuessBudget, Guesser};
pub use id::{DeviceId, HookId, LinkId, PromptId, SessionId};
pub use outcome::{By, Entry, LogLine, Outcome, Verdict};
pub use report::{Ask, Call, Dialog, Local, Observation, Origin, Seat, Signal, Wait};
pub use script::ScriptPrompt;
pub use secrets::mask_secrets;
pub use text::{Visible, cut_line, cut_middle};
pub use time::Time;
pub use view::{
    Activity, ActivityKind, Ended, Presence, Prompt, PromptState, Session, SessionState, Snapshot,
};
