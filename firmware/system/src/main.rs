//! Wiring only. What the robot does is in `../services`, and its drivers are in `../hardware`.
#![no_std]
#![no_main]
#![deny(unsafe_code)]

#[cfg(feature = "c3")]
#[path = "board/c3.rs"]
mod board;
#[cfg(feature = "cores3")]
#[path = "board/cores3.rs"]
mod board;
mod chip;
mod wifi;

#[cfg(not(any(feature = "c3", feature = "cores3")))]
compile_error!("choose a board, with `--features c3` or `--features cores3`");

use aye_firmware_services::Firmware;
use embassy_executor::Spawner;
use embassy_time::{Instant, Timer};
use esp_backtrace as _;
use esp_hal::clock::CpuClock;
use esp_hal::timer::timg::TimerGroup;
use static_cell::ConstStaticCell;

esp_bootloader_esp_idf::esp_app_desc!();

static FIRMWARE: ConstStaticCell<Firmware> = ConstStaticCell::new(Firmware::new());

#[esp_rtos::main]
async fn main(spawner: Spawner) -> ! {
    let peripherals = esp_hal::init(esp_hal::Config::default().with_cpu_clock(CpuClock::max()));
    // For Wi-Fi. The first part is memory that the bootloader has finished with.
    esp_alloc::heap_allocator!(#[esp_hal::ram(reclaimed)] size: 64 * 1024);
    esp_alloc::heap_allocator!(size: 36 * 1024);
    esp_rtos::start(TimerGroup::new(peripherals.TIMG0).timer0, peripherals.FROM_CPU_INTR0);

    let chip = chip::Chip::new(peripherals.USB_DEVICE, peripherals.FLASH);
    let mut board = board::Wired::new(chip, board::pins!(peripherals));
    let mut network = wifi::Wifi::start(spawner, peripherals.WIFI);
    let firmware = FIRMWARE.take();
    firmware.start(&mut board, &mut network);
    loop {
        firmware.step(Instant::now().as_millis(), &mut board, &mut network);
        Timer::after_millis(10).await;
    }
}

/// After a panic has been printed. A frozen dialog would look as if it could still be answered.
#[expect(unsafe_code, reason = "esp-backtrace finds it by name")]
#[unsafe(no_mangle)]
fn custom_halt() -> ! {
    esp_hal::system::software_reset()
}
