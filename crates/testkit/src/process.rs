//! A child process that cannot outlive its test.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use serde_json::Value;

use crate::poll;

pub struct Process {
    child: Child,
    stdout: Collected,
    stderr: Collected,
}

struct Collected {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: Option<JoinHandle<()>>,
}

impl Process {
    /// Its input stays open until [`Process::close_input`].
    pub fn start(command: &mut Command) -> Process {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child =
            command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let stdout = Collected::from(child.stdout.take().unwrap());
        let stderr = Collected::from(child.stderr.take().unwrap());
        Process { child, stdout, stderr }
    }

    pub fn with_input(command: &mut Command, input: &[u8]) -> Process {
        let mut process = Process::start(command);
        process.write(input);
        process.close_input();
        process
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn write(&mut self, input: &[u8]) {
        self.child.stdin.as_mut().unwrap().write_all(input).unwrap();
    }

    pub fn close_input(&mut self) {
        self.child.stdin = None;
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        self.stdout.text()
    }

    pub fn stderr(&self) -> String {
        self.stderr.text()
    }

    /// Waits until it has printed `text` this many times.
    #[track_caller]
    pub fn wait_for_output(&self, text: &str, times: usize) {
        let printed = poll(|| (self.stdout().matches(text).count() >= times).then_some(()));
        assert!(printed.is_some(), "no {text:?} in:\n{}{}", self.stdout(), self.stderr());
    }

    /// Waits for its exit code.
    #[track_caller]
    pub fn wait(&mut self) -> Option<i32> {
        let status = poll(|| self.child.try_wait().unwrap());
        let status = status
            .unwrap_or_else(|| panic!("it did not exit:\n{}{}", self.stdout(), self.stderr()));
        for stream in [&mut self.stdout, &mut self.stderr] {
            stream.reader.take().map(JoinHandle::join);
        }
        status.code()
    }

    /// Waits for a hook to exit as it must, with status 0 and no complaint, and returns what it
    /// printed: `Null` for no opinion.
    #[track_caller]
    pub fn reply(&mut self) -> Value {
        assert_eq!((self.wait(), self.stderr().as_str()), (Some(0), ""));
        let printed = self.stdout();
        if printed.is_empty() { Value::Null } else { serde_json::from_str(&printed).unwrap() }
    }

    /// The `decision` of a hook's reply.
    #[track_caller]
    pub fn decision(&mut self) -> Value {
        self.reply()["hookSpecificOutput"]["decision"].take()
    }

    /// As `kill -9` does.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    pub fn signal(&self, name: &str) {
        signal(self.id(), name);
    }
}

pub fn signal(pid: u32, name: &str) {
    let script = format!("kill -s {name} {pid}");
    assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Collected {
    fn from(mut stream: impl Read + Send + 'static) -> Collected {
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let (sink, mut buffer) = (bytes.clone(), [0; 8192]);
        let reader = std::thread::spawn(move || {
            while let Ok(count @ 1..) = stream.read(&mut buffer) {
                sink.lock().unwrap().extend(&buffer[..count]);
            }
        });
        Collected { bytes, reader: Some(reader) }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }
}

/// The processes that `pid`'s main thread has started. Linux only.
pub fn children(pid: u32) -> Vec<u32> {
    let listed = std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap();
    listed.split_whitespace().map(|child| child.parse().unwrap()).collect()
}
