//! The soak and fault run: 100,000 prompts through a daemon that is killed, starved and damaged
//! meanwhile. It fails if anything that aye promises was broken.

mod devices;
mod faults;
mod hooks;
mod ledger;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use aye_os::Home;
use aye_store::Store;
use aye_testkit::faults::SmallDisk;
use aye_testkit::{Sandbox, Session, TcpClient, poll};
use serde_json::json;

use self::devices::Devices;
use self::faults::Daemon;
use self::hooks::Hooks;
use self::ledger::Ledger;
use crate::measure::{at_most, memory};

const SESSIONS: usize = 200;
const OPEN_PROMPTS: usize = 1000;
const PROMPTS: usize = 100_000;
const SECONDS: usize = 220;
const DISK_MB: usize = 256;
/// In percent of the prompts: faults end at the first, and memory must be flat from the second on.
const FAULTS_UNTIL: usize = 60;
const FLAT_FROM: usize = 75;
/// Longer than a device may take to read, on any link.
const STALL: Duration = Duration::from_secs(20);
/// Past the time limit, a run that has not ended is hung.
const WINDING_DOWN: Duration = Duration::from_secs(120);
const GROWTH_MB: f64 = 2.0;

/// What every thread of the run shares.
struct Run<'a> {
    sandbox: &'a Sandbox,
    home: Home,
    seed: u64,
    ledger: Ledger,
    /// Hooks that wait just now.
    waiting: AtomicUsize,
    /// Devices answer only while more hooks than this wait.
    keep_open: AtomicUsize,
    /// Some devices read nothing while this is set.
    stalling: AtomicBool,
    raising: AtomicBool,
    over: AtomicBool,
    deadline: Instant,
}

/// Lets every thread go, after a panic too.
struct Ending<'a>(&'a Run<'a>);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.raising.store(false, Relaxed);
        self.0.over.store(true, Relaxed);
    }
}

pub fn run() {
    let (seed, percent) = (option("AYE_SOAK_SEED", 1), option("AYE_SOAK_PERCENT", 100));
    let [sessions, open, prompts] = [SESSIONS, OPEN_PROMPTS, PROMPTS].map(|it| it * percent / 100);
    println!("seed {seed}: {sessions} sessions, {open} open prompts, {prompts} in all");
    let mut sandbox = crate::sandbox();
    // Devices must find each new daemon where the last one was.
    sandbox.env.retain(|name, _| !name.ends_with("_PORT"));
    let disk = SmallDisk::mount(&sandbox, DISK_MB);
    let began = Instant::now();
    let run = &Run {
        sandbox: &sandbox,
        home: Home::at(&sandbox.data()),
        seed: seed as u64,
        ledger: Ledger::default(),
        waiting: AtomicUsize::new(0),
        // A waiting hook's prompt may not be open yet, or no longer.
        keep_open: AtomicUsize::new(open * 11 / 10),
        stalling: AtomicBool::new(false),
        raising: AtomicBool::new(true),
        over: AtomicBool::new(false),
        deadline: began + Duration::from_secs(option("AYE_SOAK_SECONDS", SECONDS) as u64),
    };
    let daemon = Daemon::start(run, &disk);
    let sessions: Vec<Session> = (0..sessions.max(2)).map(|_| Session::new(&sandbox)).collect();
    sessions.iter().for_each(|session| drop(session.send("SessionStart", &json!({}))));
    let (probed, sessions) = sessions.split_first().unwrap();
    let probe = sandbox.aye_json(&["pair", "tcp", "--session", &probed.id]);
    let (devices, hooks) =
        (Devices::pair(run, sessions), Hooks::new(run, sessions, open * 12 / 10));

    // The scope below would wait for a hung hook for ever.
    let (_running, ended) = mpsc::channel::<()>();
    let patience = run.deadline - began + WINDING_DOWN;
    thread::spawn(move || {
        if ended.recv_timeout(patience) == Err(mpsc::RecvTimeoutError::Timeout) {
            eprintln!("with seed {seed}, something hangs");
            std::process::exit(1);
        }
    });
    thread::scope(|scope| {
        let (mut daemon, _ending) = (daemon, Ending(run));
        devices.connect(scope);
        hooks.start(scope);
        daemon.suffer(prompts * FAULTS_UNTIL / 100, &hooks);
        println!("Stalled devices after {} answers", run.ledger.answered());
        let stall = scope.spawn(|| {
            run.stalling.store(true, Relaxed);
            thread::sleep(STALL);
            run.stalling.store(false, Relaxed);
        });
        let own_data = |share: usize| {
            run.await_answers(prompts * share / 100);
            memory(daemon.pid(), "RssAnon")
        };
        let (early, late) = (own_data(FLAT_FROM), own_data(100));
        let answered = run.ledger.answered();
        run.ledger.require(answered >= prompts, || format!("only {answered} answers came in time"));
        println!("{answered} prompts answered in {} s", began.elapsed().as_secs());

        run.keep_open.store(usize::MAX, Relaxed);
        stall.join().unwrap();
        let mut probe = TcpClient::paired_with(&probe);
        let loaded = poll(|| {
            let status = sandbox.status()?;
            let count = |field: &str| status[field].as_u64().unwrap() as usize;
            (count("prompts") >= open && count("connected") > devices.linked()).then_some(status)
        });
        let status = loaded.clone().or_else(|| sandbox.status()).unwrap_or_default();
        let load = ["sessions", "devices", "connected", "prompts"]
            .map(|it| format!("{} {it}", status[it]));
        run.ledger.require(loaded.is_some(), || format!("not all came back: {}", load.join(", ")));
        println!("then, with {}:", load.join(", "));
        let samples = crate::load::time_to_device(&sandbox, probed, &mut probe);
        samples.print("hook's start to device");

        run.raising.store(false, Relaxed);
        run.keep_open.store(0, Relaxed);
        hooks.require_all_to_end("with every prompt answered");
        devices.check();
        println!(
            "the daemon's own data: {early:.1} MB at {FLAT_FROM}% of the prompts, {late:.1} MB at the end"
        );
        // A part of the run is over before memory has settled, and a debug build is large and slow.
        let (is_whole, is_release) = (percent >= 100, !cfg!(debug_assertions));
        for (what, value, goal, counts) in [
            ("growth, in MB", late - early, GROWTH_MB, is_whole),
            ("peak memory, in MB", daemon.peak_memory(), 64.0, is_release),
            ("p99, in ms", samples.percentile(99), 10.0, is_release),
        ] {
            at_most(what, value, goal);
            run.ledger.require(value <= goal || !counts, || format!("{what} is over {goal}"));
        }
    });
    let broken = run.ledger.settle(&Store::open(&run.home.database()).unwrap());
    assert!(broken.is_empty(), "with seed {seed}:\n{}", broken.join("\n"));
    println!("nothing was broken, in {} s", began.elapsed().as_secs());
}

impl Run<'_> {
    /// Or until the time is up.
    fn await_answers(&self, count: usize) {
        while self.ledger.answered() < count && Instant::now() < self.deadline {
            thread::sleep(Duration::from_millis(5));
        }
    }

    fn may_answer(&self) -> bool {
        self.waiting.load(Relaxed) > self.keep_open.load(Relaxed)
    }

    /// Numbers that depend only on the seed and on `subject`.
    fn random(&self, subject: usize) -> fastrand::Rng {
        fastrand::Rng::with_seed(
            (self.seed << 32) ^ (subject as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15),
        )
    }
}

fn option(name: &str, default: usize) -> usize {
    let given = std::env::var(name).ok();
    given.map_or(default, |it| it.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}
