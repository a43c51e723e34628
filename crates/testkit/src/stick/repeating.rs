use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

/// Repeats a step on a thread.
pub struct Repeating {
    stopped: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Repeating {
    pub fn start(mut step: impl FnMut() + Send + 'static) -> Repeating {
        let stopped = Arc::<AtomicBool>::default();
        let flag = stopped.clone();
        let thread = std::thread::spawn(move || {
            while !flag.load(Ordering::Relaxed) {
                step();
            }
        });
        Repeating { stopped, thread: Some(thread) }
    }

    /// Returns once the last step is over.
    pub fn stop(&mut self) {
        self.stopped.store(true, Ordering::Relaxed);
        self.thread.take().map(JoinHandle::join);
    }
}
