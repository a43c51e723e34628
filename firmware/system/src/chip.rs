//! What every board has: the chip's own USB port, flash, address and randomness.

use aye_firmware_services::{Page, Part, Trouble};
use esp_hal::Blocking;
use esp_hal::peripherals::{FLASH, USB_DEVICE};
use esp_hal::usb::usb_serial_jtag::UsbSerialJtag;
use esp_storage::FlashStorage;

/// See partitions.csv.
const SETTINGS: u32 = 0x3F_0000;

pub struct Chip {
    usb: UsbSerialJtag<'static, Blocking>,
    flash: FlashStorage<'static>,
}

impl Chip {
    pub fn new(usb: USB_DEVICE<'static>, flash: FLASH<'static>) -> Chip {
        Chip { usb: UsbSerialJtag::new(usb), flash: FlashStorage::new(flash) }
    }

    pub fn load(&mut self, page: &mut Page) -> Part<()> {
        self.flash.read(SETTINGS, page).map_err(failed)
    }

    pub fn save(&mut self, page: &Page) -> Part<()> {
        self.flash.write(SETTINGS, page).map_err(failed)
    }

    pub fn read_serial(&mut self) -> Option<u8> {
        self.usb.read_byte().ok()
    }
}

pub fn failed<E>(_: E) -> Trouble {
    Trouble::Failed
}

/// The methods of `Board` that are the same for any board with a field `chip`.
macro_rules! common_methods {
    () => {
        fn mac(&self) -> [u8; 6] {
            let mut mac = [0; 6];
            mac.copy_from_slice(esp_hal::efuse::base_mac_address().as_bytes());
            mac
        }

        /// True randomness while the radio is on.
        fn random(&mut self) -> [u8; 32] {
            let mut bytes = [0; 32];
            esp_hal::rng::Rng::new().read(&mut bytes);
            bytes
        }

        fn load(&mut self, page: &mut aye_firmware_services::Page) -> Part<()> {
            self.chip.load(page)
        }

        fn save(&mut self, page: &aye_firmware_services::Page) -> Part<()> {
            self.chip.save(page)
        }

        fn read_serial(&mut self) -> Option<u8> {
            self.chip.read_serial()
        }

        /// Unlike the driver's own writes, this gives up when no host reads.
        fn write_serial(&mut self, text: &str) {
            esp_println::Printer::write_bytes(text.as_bytes());
        }
    };
}
pub(crate) use common_methods;
