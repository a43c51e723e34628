//! macOS asks for the passkey by itself at the first use, and Windows bonds in its Settings.
//! Neither lets btleplug see or remove a bond.

use btleplug::platform::PeripheralId;

pub const REPAIR: &str = if cfg!(windows) {
    "add it in Settings, under Bluetooth & devices (remove it first if it is there), and pair again"
} else {
    "choose Forget This Device in the Bluetooth settings, and pair again"
};

pub fn is_bonded(_device: &PeripheralId) -> anyhow::Result<Option<bool>> {
    Ok(None)
}

pub fn bond(
    _device: &PeripheralId,
    _passkey: &mut dyn FnMut() -> anyhow::Result<u32>,
) -> anyhow::Result<()> {
    Ok(())
}

pub fn forget(_devices: &[PeripheralId]) -> anyhow::Result<()> {
    anyhow::bail!("only you can remove it")
}
