//! What `aye-os` promises alike on every system. These are here so that they run under Wine too.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::process::Stdio;
use std::time::Duration;

use aye_daemon::Request;
use aye_os::{Home, ProcessGroup, Stream};
use aye_testkit::{PATIENCE, wait_for, wait_until};

use crate::sandbox;

/// A parked hook reads with a timeout again and again.
#[test]
fn a_read_that_times_out_loses_nothing() {
    let sandbox = sandbox();
    let _daemon = sandbox.start_daemon();
    let stream = Stream::connect(&Home::at(&sandbox.data()).control_socket(), PATIENCE);
    let (mut reader, mut reply) = (BufReader::with_capacity(4, stream.unwrap()), String::new());
    reader.get_mut().set_read_timeout(Some(Duration::from_millis(20))).unwrap();
    for _ in 0..3 {
        let error = reader.read_line(&mut reply).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock), "{error}");
    }
    reader.get_mut().set_read_timeout(Some(PATIENCE)).unwrap();
    reader.get_mut().write_all(&aye_hook::wire::encode(&Request::Away(true))).unwrap();
    reader.read_line(&mut reply).unwrap();
    assert_eq!(reply, "{\"Ok\":null}\n");
}

/// Waiting hooks read the file that names the pipe just when a new daemon replaces it.
#[test]
fn a_file_is_replaced_though_someone_is_reading_it() {
    let sandbox = sandbox();
    let path = sandbox.home.join("shared");
    std::fs::write(&path, "old").unwrap();
    // The reader lets go after the first try.
    let mut readers = vec![Some(std::fs::File::open(&path).unwrap()), None];
    let replaced = aye_os::write_atomically_if(&path, b"new", || readers.pop().is_some());
    assert!(replaced.unwrap());
    assert_eq!(std::fs::read(&path).unwrap(), b"new");
}

#[tokio::test]
async fn a_command_line_runs_as_typed_and_ends_with_all_that_it_started() {
    let sandbox = sandbox();
    let line = format!(r#""{}" "daemon" && exit"#, sandbox.program("aye").display());
    let words = aye_os::shell_command(&line);
    let mut command = aye_os::command_of(&words[0], &words[1..]);
    command.env_clear().envs(&sandbox.env).current_dir(&sandbox.project).stderr(Stdio::null());
    let (shell, group) = ProcessGroup::spawn(&mut command).unwrap();
    assert_ne!(wait_for("the daemon", || sandbox.status())["pid"], shell.id().unwrap());
    drop((group, shell));
    wait_until("the shell's child to end", || sandbox.status().is_none());
}
