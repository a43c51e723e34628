//! The two 320 by 240 panels, through mipidsi.

use embedded_hal::delay::DelayNs;
use embedded_hal::digital::OutputPin;
use embedded_hal::spi::SpiDevice;
pub use mipidsi::interface::SpiInterface;
use mipidsi::models::{ILI9342CRgb565, ST7789};
use mipidsi::options::{ColorInversion, ColorOrder, Orientation, Rotation};
use mipidsi::{Builder, Display, NoResetPin};

use crate::Fault;

pub type Ili9342c<'a, Spi, Dc> = Display<SpiInterface<'a, Spi, Dc>, ILI9342CRgb565, NoResetPin>;
pub type St7789<'a, Spi, Dc, Reset> = Display<SpiInterface<'a, Spi, Dc>, ST7789, Reset>;

/// The CoreS3's, which [`crate::power::power_up`] resets.
pub fn ili9342c<'a, Spi: SpiDevice, Dc: OutputPin>(
    interface: SpiInterface<'a, Spi, Dc>,
    delay: &mut impl DelayNs,
) -> Result<Ili9342c<'a, Spi, Dc>, Fault> {
    Builder::new(ILI9342CRgb565, interface)
        .color_order(ColorOrder::Bgr)
        .invert_colors(ColorInversion::Inverted)
        .init(delay)
        .or(Err(Fault))
}

/// The common two-inch IPS module, on its side.
pub fn st7789<'a, Spi: SpiDevice, Dc: OutputPin, Reset: OutputPin>(
    interface: SpiInterface<'a, Spi, Dc>,
    reset: Reset,
    delay: &mut impl DelayNs,
) -> Result<St7789<'a, Spi, Dc, Reset>, Fault> {
    Builder::new(ST7789, interface)
        .reset_pin(reset)
        .orientation(Orientation::new().rotate(Rotation::Deg90))
        .invert_colors(ColorInversion::Inverted)
        .init(delay)
        .or(Err(Fault))
}
