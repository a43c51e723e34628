//! Sessions, prompts and devices. An event and the time go in, and effects come out.
//!
//! Nothing here owns a socket, a clock or a source of randomness, and nothing knows an agent's or
//! a device's wire format.
#![forbid(unsafe_code)]

mod alert;
mod answer;
mod broker;
mod card;
mod device;
mod guesses;
mod id;
mod lock;
mod outcome;
mod quiet;
mod report;
mod script;
mod secrets;
mod supervision;
pub mod supervisor;
mod text;
mod time;
mod view;

pub use alert::{Alert, AlertKind, Cause, Delivery, Progress};
pub use answer::{Answer, Choice, MAX_ANSWER_TEXT, Refusal};
pub use broker::{Broker, Effect, Event, HookReply, MAX_OPEN_PROMPTS, MAX_SESSIONS, Watch};
pub use card::{
    Card, Detail, MAX_DETAIL, MAX_RISKS, MAX_SUMMARY, Question, QuestionOption, Risk, RiskLevel,
    changed_lines,
};
pub use device::{Device, DeviceKind, DeviceListing};
pub use guesses::{Guess, GuessBudget, Guesser};
pub use id::{AlertId, DeviceId, HookId, LinkId, PromptId, SessionId};
pub use lock::lock;
pub use outcome::{By, Entry, LogLine, Outcome, Verdict};
pub use quiet::QuietHours;
pub use report::{
    Ask, Call, Dialog, Failure, Local, Observation, Origin, Pane, Seat, Signal, Wait,
};
pub use script::ScriptPrompt;
pub use secrets::{mask_secrets, masks_only_tokens};
pub use supervision::{Brief, MAX_MESSAGE, Moment, MomentKind, Order, Stage, Supervision, Wanted};
pub use text::{Visible, cut_line, cut_middle, last_lines, last_name};
pub use time::Time;
pub use view::{
    Activity, ActivityKind, Ended, Presence, Prompt, PromptState, Session, SessionState, Snapshot,
    Usage,
};
