//! The time of day, which can jump.

use std::time::{Duration, Instant, SystemTime};

use aye_core::Time;

/// Less than this delays nothing that a person would notice.
const LEAST_JUMP: Duration = Duration::from_millis(500);

pub fn now() -> Time {
    SystemTime::now().into()
}

/// Notices when the clock is set back. A jump forward cannot be told from a machine that slept, and
/// is taken as that.
pub struct Clock(Time, Instant);

impl Clock {
    pub fn start() -> Clock {
        Clock(now(), Instant::now())
    }

    /// By how much, since the last call.
    pub fn set_back(&mut self) -> Option<Duration> {
        // In this order, so that a pause between two readings cannot look like a jump.
        let expected = self.0 + self.1.elapsed();
        *self = Clock::start();
        Some(expected.since(self.0)).filter(|gap| *gap >= LEAST_JUMP)
    }
}
