use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow};
use aye_simulator::{Model, SimulatedBoard, Simulator, page};
use clap::Parser;

/// Runs aye's robot firmware on this computer, with its screen in a browser
#[derive(Parser)]
#[command(after_help = "Examples:
  cargo run -p aye-simulator
  cargo run -p aye-simulator -- --model buttons --flash robot.bin")]
struct Arguments {
    #[arg(long, value_enum, default_value_t)]
    model: Model,
    /// Keep the pairing, key included, in this file between runs
    #[arg(long, value_name = "FILE")]
    flash: Option<PathBuf>,
}

fn main() -> anyhow::Result<()> {
    let Arguments { model, flash } = Arguments::parse();
    let mut board = SimulatedBoard::new(model);
    if let Some(path) = &flash {
        match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            read => {
                let bytes = read.with_context(|| format!("could not read {}", path.display()))?;
                board = SimulatedBoard::with_memory(model, &bytes).ok_or_else(|| {
                    anyhow!("{} is not a simulator's flash. Name another file", path.display())
                })?;
            }
        }
    }
    let mut saved = board.memory();
    let simulator = Simulator::start(board);
    let port = plug_in(&simulator)?;
    println!("See it at {}", page::serve(simulator.clone())?);
    println!("Pair it, in another terminal, with: aye pair robot --usb {port}");
    loop {
        std::thread::sleep(Duration::from_millis(200));
        let memory = simulator.machine().board.memory();
        if let Some(path) = flash.as_ref().filter(|_| memory != saved) {
            aye_os::write_atomically(path, &memory)
                .with_context(|| format!("could not write {}", path.display()))?;
            saved = memory;
        }
    }
}

#[cfg(unix)]
fn plug_in(simulator: &Simulator) -> anyhow::Result<String> {
    simulator.plug_in().context("could not make a pseudo-terminal")
}

#[cfg(not(unix))]
fn plug_in(_: &Simulator) -> anyhow::Result<String> {
    Err(anyhow!("the simulator's USB port is a pseudo-terminal. On Windows, run it in WSL"))
}
