//! The M5Stack StackChan: a CoreS3 on a body with two servos and twelve LEDs.

use core::cell::RefCell;

use aye_firmware_hardware::imu::Imu;
use aye_firmware_hardware::lcd::{self, SpiInterface};
use aye_firmware_hardware::servos::{self, Servos};
use aye_firmware_hardware::{body, power, touch};
use aye_firmware_services::{Battery, Board, Motion, Part, Pose, Trouble};
use aye_robot_protocol::Color;
use embedded_graphics::prelude::Point;
use embedded_hal_bus::i2c::RefCellDevice;
use embedded_hal_bus::spi::{ExclusiveDevice, NoDelay};
use esp_hal::Blocking;
use esp_hal::delay::Delay;
use esp_hal::gpio::{AnyPin, Level, Output, OutputConfig};
use esp_hal::i2c::master::{self as i2c, I2c};
use esp_hal::peripherals::{I2C0, SPI2, UART1};
use esp_hal::spi::master::{self as spi, Spi};
use esp_hal::time::Rate;
use esp_hal::uart::{self, Uart};
use static_cell::{ConstStaticCell, StaticCell};

use crate::chip::{Chip, common_methods, failed};

macro_rules! pins {
    ($chip:ident) => {
        $crate::board::Pins {
            i2c: ($chip.I2C0, $chip.GPIO12.into(), $chip.GPIO11.into()),
            spi: ($chip.SPI2, $chip.GPIO36.into(), $chip.GPIO37.into()),
            lcd_select: $chip.GPIO3.into(),
            lcd_command: $chip.GPIO35.into(),
            card_select: $chip.GPIO4.into(),
            servos: ($chip.UART1, $chip.GPIO6.into(), $chip.GPIO7.into()),
        }
    };
}
pub(crate) use pins;

pub struct Pins {
    /// With SDA and SCL.
    pub i2c: (I2C0<'static>, AnyPin<'static>, AnyPin<'static>),
    /// With SCK and MOSI.
    pub spi: (SPI2<'static>, AnyPin<'static>, AnyPin<'static>),
    pub lcd_select: AnyPin<'static>,
    pub lcd_command: AnyPin<'static>,
    pub card_select: AnyPin<'static>,
    /// With TX and RX.
    pub servos: (UART1<'static>, AnyPin<'static>, AnyPin<'static>),
}

type Pin = Output<'static>;
type Bus = RefCellDevice<'static, I2c<'static, Blocking>>;
type Lcd = lcd::Ili9342c<'static, ExclusiveDevice<Spi<'static, Blocking>, Pin, NoDelay>, Pin>;

pub struct Wired {
    chip: Chip,
    bus: Bus,
    lcd: Part<Lcd>,
    imu: Part<Imu<Bus, Delay>>,
    body: Part<()>,
    servos: Servos<Uart<'static, Blocking>, Delay>,
    /// Held high, or an SD card would drive the LCD's command pin.
    _card_select: Pin,
}

impl Wired {
    pub fn new(chip: Chip, pins: Pins) -> Wired {
        static I2C: StaticCell<RefCell<I2c<'static, Blocking>>> = StaticCell::new();
        static PIXELS: ConstStaticCell<[u8; 512]> = ConstStaticCell::new([0; 512]);
        let high = |pin| Output::new(pin, Level::High, OutputConfig::default());
        let (_card_select, mut delay) = (high(pins.card_select), Delay::new());

        // Several of the chips are said to fail at 400 kHz.
        let config = i2c::Config::default().with_frequency(Rate::from_khz(100));
        let i2c = I2c::new(pins.i2c.0, config).expect("100 kHz is in range");
        let i2c = &*I2C.init(RefCell::new(i2c.with_sda(pins.i2c.1).with_scl(pins.i2c.2)));
        let mut bus = RefCellDevice::new(i2c);

        let config = spi::Config::default().with_frequency(Rate::from_mhz(40));
        let spi = Spi::new(pins.spi.0, config).expect("40 MHz is in range");
        let spi = spi.with_sck(pins.spi.1).with_mosi(pins.spi.2);
        let Ok(device) = ExclusiveDevice::new_no_delay(spi, high(pins.lcd_select));
        let interface = SpiInterface::new(device, high(pins.lcd_command), PIXELS.take());
        let lcd = power::power_up(&mut bus, &mut delay)
            .and_then(|()| lcd::ili9342c(interface, &mut delay))
            .and_then(|lcd| power::light_screen(&mut bus, 75).map(|()| lcd));

        let config = uart::Config::default().with_baudrate(servos::BAUD);
        let uart = Uart::new(pins.servos.0, config).expect("1 Mbaud is in range");
        Wired {
            chip,
            lcd: lcd.map_err(failed),
            imu: Imu::start(RefCellDevice::new(i2c), delay).map_err(failed),
            body: body::start(&mut bus, &mut delay).map_err(failed),
            servos: Servos::new(uart.with_tx(pins.servos.1).with_rx(pins.servos.2), delay),
            bus,
            _card_select,
        }
    }
}

impl Board for Wired {
    type Display = Lcd;

    common_methods!();

    fn name(&self) -> &'static str {
        "StackChan"
    }

    fn display(&mut self) -> Part<&mut Lcd> {
        self.lcd.as_mut().map_err(failed)
    }

    fn touch(&mut self) -> Part<Option<(Point, u8)>> {
        let touch = touch::read(&mut self.bus).map_err(failed)?;
        Ok(touch.map(|([x, y], fingers)| (Point::new(x.into(), y.into()), fingers)))
    }

    fn battery(&mut self) -> Part<Battery> {
        let battery = power::battery(&mut self.bus).map_err(failed)?;
        battery.map(|(percent, charging)| Battery { percent, charging }).ok_or(Trouble::Absent)
    }

    fn motion(&mut self) -> Part<Motion> {
        let (acceleration, rotation) = self.imu.as_mut().map_err(failed)?.read().map_err(failed)?;
        Ok(Motion { acceleration, rotation })
    }

    fn head(&mut self) -> Part<Pose> {
        self.body?;
        self.servos.angles().map(|[yaw, pitch]| Pose { yaw, pitch }).map_err(failed)
    }

    fn turn_head(&mut self, to: Pose, milliseconds: u16) -> Part<()> {
        self.body?;
        self.servos.turn([to.yaw, to.pitch], milliseconds).map_err(failed)
    }

    fn light(&mut self, colors: [Color; 2]) -> Part<()> {
        self.body?;
        body::light(&mut self.bus, colors.map(|it| it.0)).map_err(failed)
    }
}
