//! An ESP32-C3 with its own USB port, an ST7789 LCD and two buttons to ground. The pins are those
//! in docs/firmware.md, and avoid the ones that choose how the chip boots.

use aye_firmware_hardware::lcd::{self, SpiInterface};
use aye_firmware_services::{Board, Part};
use embedded_hal_bus::spi::{ExclusiveDevice, NoDelay};
use esp_hal::Blocking;
use esp_hal::delay::Delay;
use esp_hal::gpio::{AnyPin, Input, InputConfig, Level, Output, OutputConfig, Pull};
use esp_hal::peripherals::SPI2;
use esp_hal::spi::master::{Config, Spi};
use esp_hal::time::Rate;
use static_cell::ConstStaticCell;

use crate::chip::{Chip, common_methods, failed};

macro_rules! pins {
    ($chip:ident) => {
        $crate::board::Pins {
            spi: $chip.SPI2,
            clock: $chip.GPIO6.into(),
            data: $chip.GPIO7.into(),
            select: $chip.GPIO10.into(),
            command: $chip.GPIO4.into(),
            reset: $chip.GPIO5.into(),
            buttons: [$chip.GPIO0.into(), $chip.GPIO1.into()],
        }
    };
}
pub(crate) use pins;

pub struct Pins {
    pub spi: SPI2<'static>,
    pub clock: AnyPin<'static>,
    pub data: AnyPin<'static>,
    pub select: AnyPin<'static>,
    pub command: AnyPin<'static>,
    pub reset: AnyPin<'static>,
    pub buttons: [AnyPin<'static>; 2],
}

type Pin = Output<'static>;
type Lcd = lcd::St7789<'static, ExclusiveDevice<Spi<'static, Blocking>, Pin, NoDelay>, Pin, Pin>;

pub struct Wired {
    chip: Chip,
    lcd: Part<Lcd>,
    buttons: [Input<'static>; 2],
}

impl Wired {
    pub fn new(chip: Chip, pins: Pins) -> Wired {
        static PIXELS: ConstStaticCell<[u8; 512]> = ConstStaticCell::new([0; 512]);
        let high = |pin| Output::new(pin, Level::High, OutputConfig::default());
        let config = Config::default().with_frequency(Rate::from_mhz(40));
        let spi = Spi::new(pins.spi, config).expect("40 MHz is in range");
        let spi = spi.with_sck(pins.clock).with_mosi(pins.data);
        let Ok(device) = ExclusiveDevice::new_no_delay(spi, high(pins.select));
        let interface = SpiInterface::new(device, high(pins.command), PIXELS.take());
        let lcd = lcd::st7789(interface, high(pins.reset), &mut Delay::new()).map_err(failed);
        let pulled_up = InputConfig::default().with_pull(Pull::Up);
        Wired { chip, lcd, buttons: pins.buttons.map(|pin| Input::new(pin, pulled_up)) }
    }
}

impl Board for Wired {
    type Display = Lcd;

    common_methods!();

    fn name(&self) -> &'static str {
        "ESP32-C3"
    }

    fn display(&mut self) -> Part<&mut Lcd> {
        self.lcd.as_mut().map_err(failed)
    }

    fn buttons(&mut self) -> Part<[bool; 2]> {
        Ok(self.buttons.each_ref().map(Input::is_low))
    }
}
