//! The daemon, and what is done to it.

use std::thread::sleep;
use std::time::Duration;

use aye_store::{Filter, Store};
use aye_testkit::faults::{
    FakeClock, SmallDisk, damage_first_page, damaged_copies, exhaust_descriptors,
};
use aye_testkit::{Process, poll};

use super::Run;
use super::hooks::Hooks;
use crate::measure::memory;

const KILLS: usize = 12;
const A_WHILE: Duration = Duration::from_secs(2);
const ANSWERS_AT_EACH_TIME: usize = 100;
const YEAR: i64 = 365 * 24;

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill,
    /// For longer than hooks wait for a restart.
    Outage,
    Freeze,
    FullDisk,
    NoDescriptors,
    ClockJumps,
    DamageAtRest,
    DamageInUse,
}

pub struct Daemon<'a> {
    run: &'a Run<'a>,
    disk: &'a SmallDisk,
    process: Process,
    /// Of those that have been killed, in MB.
    peak: f64,
}

impl<'a> Daemon<'a> {
    pub fn start(run: &'a Run<'a>, disk: &'a SmallDisk) -> Daemon<'a> {
        Daemon { run, disk, process: run.sandbox.start_daemon(), peak: 0.0 }
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn peak_memory(&self) -> f64 {
        self.peak.max(memory(self.pid(), "VmHWM"))
    }

    /// Every fault, in the seed's order, spread at random over about this many answers.
    pub fn suffer(&mut self, answers: usize, hooks: &Hooks) {
        use Fault::*;
        let mut faults = vec![Outage, Freeze, ClockJumps, DamageAtRest, DamageInUse];
        faults.extend([FullDisk, NoDescriptors].repeat(2).into_iter().chain([Kill; KILLS]));
        let mut random = self.run.random(0);
        random.shuffle(&mut faults);
        let step = answers / faults.len();
        for fault in faults {
            self.run
                .await_answers(self.run.ledger.answered() + random.usize(step / 2..=step * 5 / 4));
            println!("{fault:?} after {} answers", self.run.ledger.answered());
            self.inflict(fault, hooks);
        }
    }

    fn inflict(&mut self, fault: Fault, hooks: &Hooks) {
        let (run, sandbox) = (self.run, self.run.sandbox);
        match fault {
            Fault::Kill => self.restart(|| ()),
            Fault::Outage => self.restart(|| hooks.require_all_to_end("with no daemon")),
            Fault::Freeze => {
                self.process.signal("STOP");
                hooks.require_all_to_end("with a frozen daemon");
                self.process.signal("CONT");
            }
            Fault::FullDisk => {
                let _ballast = self.disk.fill();
                self.require_warning("disk is full");
                sleep(A_WHILE);
            }
            Fault::NoDescriptors => {
                let _exhausted = exhaust_descriptors(self.pid(), 0);
                sleep(A_WHILE);
            }
            Fault::ClockJumps => {
                let clock = FakeClock::new(sandbox);
                self.kill();
                self.process = clock.start_daemon(sandbox);
                for hours in [YEAR, -YEAR, 1, 0] {
                    clock.set(hours);
                    run.await_answers(run.ledger.answered() + ANSWERS_AT_EACH_TIME);
                }
                self.restart(|| ());
            }
            Fault::DamageAtRest => {
                let copies = damaged_copies(sandbox).len();
                self.restart(|| {
                    damage_first_page(&run.home.database(), "supervisor");
                    damage_first_page(&run.home.usage_database(), "folders");
                });
                self.require_copies(copies + 2);
            }
            Fault::DamageInUse => {
                let copies = damaged_copies(sandbox).len();
                let oldest = Filter { before_number: Some(100), ..Filter::default() };
                let mut rows =
                    Store::open(&run.home.database()).unwrap().read_log(&oldest).unwrap();
                rows.truncate(damage_first_page(&run.home.database(), "log"));
                run.ledger.excuse(rows);
                sandbox.aye(&["log", "--search", "in no row"]);
                self.require_copies(copies + 1);
            }
        }
    }

    fn kill(&mut self) {
        assert!(self.process.is_running(), "the daemon died: {}", self.process.stderr());
        self.peak = self.peak_memory();
        self.process.kill();
        let said = self.process.stderr();
        self.run.ledger.require(!said.contains("panicked"), || said);
    }

    fn restart(&mut self, meanwhile: impl FnOnce()) {
        self.kill();
        meanwhile();
        self.process = self.run.sandbox.start_daemon();
    }

    fn require_copies(&self, count: usize) {
        let kept = poll(|| Some(damaged_copies(self.run.sandbox)).filter(|all| all.len() == count));
        self.run
            .ledger
            .require(kept.is_some(), || "a damaged database was not set aside".to_owned());
        kept.iter().flatten().for_each(|copy| self.require_warning(copy.to_str().unwrap()));
    }

    fn require_warning(&self, text: &str) {
        let told = poll(|| {
            self.run.sandbox.status().filter(|it| it["problems"].to_string().contains(text))
        });
        self.run.ledger.require(told.is_some(), || format!("`aye status` did not say {text:?}"));
    }
}
