use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use aye_usage::{Day, Follower, Host, Tally};

use crate::*;

struct TestHost {
    clock: Arc<Mutex<ZonedDateTime>>,
    days: Sender<Day>,
}

impl Host for TestHost {
    fn now(&self) -> ZonedDateTime {
        self.clock.lock().unwrap().clone()
    }
    fn prices(&self) -> Prices {
        Prices::default()
    }
    fn transcript_changed(&self, _: &Path) {}
    fn changed(&self, tally: &Tally) {
        let _ = self.days.send(tally.today.clone());
    }
    fn read_backlog(&self) {}
    fn complain(&self, _: String) {}
    fn set_aside(&self, _: &Path) {}
}

struct Following {
    follower: Follower,
    clock: Arc<Mutex<ZonedDateTime>>,
    days: Receiver<Day>,
}

impl Following {
    /// The clock stands still, so no periodic scan can stand in for a missed notification.
    fn start(scratch: &Scratch, folders: &[&PathBuf], now: &str) -> Self {
        let clock = Arc::new(Mutex::new(now.parse().unwrap()));
        let (sender, days) = mpsc::channel();
        let host = TestHost { clock: Arc::clone(&clock), days: sender };
        Self {
            follower: Follower::start(
                scratch.database(),
                folders.iter().copied().cloned().collect(),
                host,
            ),
            clock,
            days,
        }
    }

    #[track_caller]
    fn shows(&self, day: i8, output: i64) {
        let mut days = std::iter::from_fn(|| self.days.recv_timeout(Duration::from_secs(60)).ok());
        assert!(days.any(|today| (today.date.day(), today.sum.tokens.output) == (day, output)));
    }
}

#[test]
fn new_folders_files_and_lines_are_noticed() {
    let scratch = Scratch::new();
    let following = Following::start(&scratch, &[&scratch.projects], "2027-01-02T13:00[UTC]");
    following.shows(2, 0);
    let mut output = 0;
    let mut write = |name| {
        output += 1;
        scratch.append(name, reply(&format!("m{output}"), 1));
        following.shows(2, output);
    };
    for name in ["app/a.jsonl", "app/a.jsonl", "app/a/subagents/agent-1.jsonl", "other/b.jsonl"] {
        write(name);
    }
    fs::remove_dir_all(&scratch.projects).unwrap();
    write("app/c.jsonl");
    write("app/c.jsonl");
}

#[test]
fn a_folder_learned_later_is_remembered() {
    let scratch = Scratch::new();
    scratch.append("a.jsonl", reply("m1", 1));
    let following = Following::start(&scratch, &[], "2027-01-02T13:00[UTC]");
    following.follower.add_folder(scratch.projects.clone());
    following.shows(2, 1);
    drop(following);
    scratch.append("a.jsonl", reply("m2", 2));
    Following::start(&scratch, &[], "2027-01-02T13:00[UTC]").shows(2, 3);
}

#[test]
fn today_starts_afresh_after_midnight_and_after_sleep() {
    for (asleep, awake, day) in
        [("23:59:59.9", "2027-01-03T00:00[UTC]", 3), ("13:00", "2027-01-05T08:00[UTC]", 5)]
    {
        let scratch = Scratch::new();
        scratch.append("a.jsonl", reply("m1", 20));
        let following =
            Following::start(&scratch, &[&scratch.projects], &format!("2027-01-02T{asleep}[UTC]"));
        following.shows(2, 20);
        *following.clock.lock().unwrap() = awake.parse().unwrap();
        following.shows(day, 0);
    }
}
