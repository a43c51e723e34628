//! The BMI270 motion sensor.

use bmi2::interface::I2cInterface;
use bmi2::types::{AccRange, AxisData, Burst, GyrRange, GyrRangeVal, OisRange, PwrCtrl};
use bmi2::{Bmi2, I2cAddr, config};
use embedded_hal::delay::DelayNs;
use embedded_hal::i2c::I2c;

use crate::Fault;

/// Bytes in each write of the chip's program.
const BURST: usize = 64;

pub struct Imu<B, D>(Bmi2<I2cInterface<B>, D, BURST>);

impl<B: I2c, D: DelayNs> Imu<B, D> {
    pub fn start(bus: B, delay: D) -> Result<Self, Fault> {
        let mut chip = Bmi2::new_i2c(bus, delay, I2cAddr::Alternative, Burst::new(BURST as u16));
        let rotation = GyrRange { range: GyrRangeVal::Range2000, ois_range: OisRange::Range250 };
        let sensors = PwrCtrl { aux_en: false, gyr_en: true, acc_en: true, temp_en: false };
        chip.init(&config::BMI270_CONFIG_FILE)
            // While it saves power, the chip drops writes that follow each other closely.
            .and_then(|()| chip.disable_power_save())
            .and_then(|()| chip.set_acc_range(AccRange::Range8g))
            .and_then(|()| chip.set_gyr_range(rotation))
            .and_then(|()| chip.set_pwr_ctrl(sensors))
            .or(Err(Fault))?;
        Ok(Imu(chip))
    }

    /// Acceleration in m/s², and rotation in degrees a second.
    pub fn read(&mut self) -> Result<([f32; 3], [f32; 3]), Fault> {
        let data = self.0.get_data().or(Err(Fault))?;
        let scaled = |AxisData { x, y, z }, range: f32| {
            [x, y, z].map(|raw| f32::from(raw) * range / 32768.0)
        };
        Ok((scaled(data.acc, 8.0 * 9.80665), scaled(data.gyr, 2000.0)))
    }
}
