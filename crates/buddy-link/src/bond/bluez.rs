//! Bonds through BlueZ, which btleplug does not do.

use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use btleplug::platform::PeripheralId;
use dbus::blocking::Connection;
use dbus::blocking::stdintf::org_freedesktop_dbus::Properties;
use dbus::{Message, MessageType, Path};

pub const REPAIR: &str = "remove it with `bluetoothctl remove ADDRESS`, and pair again";
const BLUEZ: &str = "org.bluez";
const DEVICE: &str = "org.bluez.Device1";
const AGENT: &str = "/aye/agent";
const CALL_WITHIN: Duration = Duration::from_secs(10);
const PAIR_WITHIN: Duration = Duration::from_secs(90);

pub fn is_bonded(device: &PeripheralId) -> anyhow::Result<Option<bool>> {
    let bus = Connection::new_system()?;
    Ok(Some(bus.with_proxy(BLUEZ, path(device), CALL_WITHIN).get(DEVICE, "Paired")?))
}

/// BlueZ asks the agent that is on the same connection as the call to `Pair`. With none, it would
/// pair as a computer that has no keyboard.
pub fn bond(
    device: &PeripheralId,
    passkey: &mut dyn FnMut() -> anyhow::Result<u32>,
) -> anyhow::Result<()> {
    if is_bonded(device)? == Some(true) {
        return Ok(());
    }
    let bus = Connection::new_system()?;
    let manager = bus.with_proxy(BLUEZ, "/org/bluez", CALL_WITHIN);
    let agent = (Path::from(AGENT), "KeyboardOnly");
    () = manager.method_call("org.bluez.AgentManager1", "RegisterAgent", agent)?;

    let send = |message| bus.channel().send(message).ok().context("the bus has gone");
    let call =
        send(Message::method_call(&BLUEZ.into(), &path(device), &DEVICE.into(), &"Pair".into()))?;
    let end = Instant::now() + PAIR_WITHIN;
    while let Some(left) = end.checked_duration_since(Instant::now()) {
        let Some(mut message) = bus.channel().blocking_pop_message(left)? else { continue };
        if message.get_reply_serial() == Some(call) {
            return message.as_result().map(drop).context("bonding failed; was the passkey right?");
        }
        if message.msg_type() == MessageType::MethodCall {
            let asks = message.member().as_deref() == Some("RequestPasskey");
            send(if asks && message.get1() == Some(path(device)) {
                message.method_return().append1(passkey()?)
            } else {
                message.error(&"org.bluez.Error.Rejected".into(), c"only a passkey is offered")
            })?;
        }
    }
    bail!("bonding took too long")
}

pub fn forget(devices: &[PeripheralId]) -> anyhow::Result<()> {
    let bus = Connection::new_system()?;
    for device in devices.iter().map(path) {
        let (adapter, _) = device.rsplit_once('/').unwrap_or_default();
        let adapter = bus.with_proxy(BLUEZ, adapter.to_owned(), CALL_WITHIN);
        () = adapter.method_call("org.bluez.Adapter1", "RemoveDevice", (device,))?;
    }
    Ok(())
}

fn path(device: &PeripheralId) -> Path<'static> {
    format!("/org/bluez/{device}").into()
}
