//! A fake BlueZ, on the private bus that a sandbox's programs take for the system's.

use std::os::fd::BorrowedFd;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use dbus::channel::Channel;
use dbus::{Message, MessageType};
use rustix::event::{PollFd, PollFlags, Timespec};

use super::gatt::{Device, World};
use super::{Repeating, Stick, lock};
use crate::{Process, Sandbox};

/// What every stick shows while it bonds.
pub const PASSKEY: &str = "042917";
const CONFIG: &str = r#"<busconfig><listen>ADDRESS</listen><policy context="default">
<allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"#;

/// A `dbus-daemon`, and what BlueZ keeps across its restarts.
pub struct Bus {
    address: String,
    world: Arc<Mutex<World>>,
    config: std::path::PathBuf,
    daemon: Process,
}

/// Dropping it is BlueZ crashing: links go down, and nobody is told.
pub struct Bluez {
    channel: Arc<Channel>,
    world: Arc<Mutex<World>>,
    server: Repeating,
}

#[derive(Clone, Copy)]
pub struct Advert {
    pub name: &'static str,
    pub mtu: u16,
    /// Whether it can bond, and insists on it.
    pub secure: bool,
}

impl Advert {
    pub const STOCK: Advert = Advert { name: "Claude-1A2B", mtu: 185, secure: true };
}

impl Bus {
    pub fn start(sandbox: &Sandbox) -> Bus {
        let address = sandbox.env["DBUS_SYSTEM_BUS_ADDRESS"].to_str().unwrap().to_owned();
        let config = sandbox.root().join("bus.conf");
        std::fs::write(&config, CONFIG.replace("ADDRESS", &address)).unwrap();
        let mut command = sandbox.command("dbus-daemon");
        command.args(["--nofork", "--print-address", "--config-file"]).arg(&config);
        let daemon = Process::start(&mut command);
        daemon.wait_for_output("unix:", 1);
        let world = World { powered: true, ..World::default() };
        Bus { address, world: Arc::new(Mutex::new(world)), config, daemon }
    }

    /// As a system does that keeps BlueZ for the members of a group.
    pub fn forbid_bluez(&self) {
        let denial = r#"<deny send_destination="org.bluez"/></policy>"#;
        let config = CONFIG.replace("ADDRESS", &self.address).replace("</policy>", denial);
        std::fs::write(&self.config, config).unwrap();
        self.daemon.signal("HUP");
    }

    pub fn start_bluez(&self) -> Bluez {
        let mut channel = Channel::open_private(&self.address).unwrap();
        channel.register().unwrap();
        channel.set_watch_enabled(true);
        let bus = "org.freedesktop.DBus";
        let own = Message::call_with_args(bus, "/", bus, "RequestName", ("org.bluez", 0u32));
        channel.send_with_reply_and_block(own, crate::PATIENCE).unwrap();
        let (channel, world) = (Arc::new(channel), self.world.clone());
        let server = Repeating::start({
            let (channel, world) = (channel.clone(), world.clone());
            move || serve(&channel, &world)
        });
        Bluez { channel, world, server }
    }
}

impl Bluez {
    /// Puts a stick in range, and returns its address. A scan will find it.
    pub fn add(&self, stick: &Stick, advert: Advert) -> String {
        let devices = &mut lock(&self.world).devices;
        let address = format!("24:0A:C4:00:1A:{:02X}", devices.len());
        devices.push(Device::new(&address, stick, advert));
        address
    }

    /// Adds a stick and pairs it, under its address as its name.
    pub fn pair(&self, sandbox: &Sandbox, stick: &Stick, advert: Advert) -> String {
        let address = self.add(stick, advert);
        let arguments = ["pair", "ble", &address, "--name", &address];
        let mut aye = sandbox.type_into_aye(&arguments, &format!("{PASSKEY}\n"));
        assert_eq!(aye.wait(), Some(0), "{}", aye.stderr());
        address
    }

    pub fn set_in_range(&self, address: &str, in_range: bool) {
        let mut world = lock(&self.world);
        let device = world.device(address);
        device.in_range = in_range;
        if !in_range {
            device.disconnect(&self.channel);
        }
    }

    pub fn set_powered(&self, powered: bool) {
        let mut world = lock(&self.world);
        world.powered = powered;
        if !powered {
            world.devices.iter_mut().for_each(|device| device.disconnect(&self.channel));
        }
    }

    pub fn is_powered(&self) -> bool {
        lock(&self.world).powered
    }

    /// Whether this computer has the device's key.
    pub fn is_bonded(&self, address: &str) -> bool {
        lock(&self.world).device(address).paired
    }

    /// From its next connection on, the stick talks in the clear, though the bond remains.
    pub fn stop_encrypting(&self, address: &str) {
        lock(&self.world).device(address).advert.secure = false;
    }

    /// Puts a device with no key and no security at this address, and drops this computer's key.
    pub fn impersonate(&self, address: &str, stick: &Stick) {
        let mut world = lock(&self.world);
        let device = world.device(address);
        device.disconnect(&self.channel);
        *device = Device::new(address, stick, Advert { secure: false, ..device.advert });
    }

    /// How many calls it has had.
    pub fn calls(&self) -> usize {
        lock(&self.world).calls
    }
}

impl Drop for Bluez {
    fn drop(&mut self) {
        self.server.stop();
        lock(&self.world).devices.iter_mut().for_each(Device::drop_link);
    }
}

/// Waits outside libdbus, which would hold up another thread's notifications meanwhile.
#[allow(unsafe_code)]
fn serve(channel: &Arc<Channel>, world: &Mutex<World>) {
    // SAFETY: the channel keeps its socket open for as long as it lives.
    let socket = unsafe { BorrowedFd::borrow_raw(channel.watch().fd) };
    let pause = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
    let _ = rustix::event::poll(&mut [PollFd::new(&socket, PollFlags::IN)], Some(&pause));
    let _ = channel.read_write(Some(Duration::ZERO));
    while let Some(call) = channel.pop_message() {
        if call.msg_type() == MessageType::MethodCall {
            let reply = lock(world).answer(&call, channel).unwrap_or_else(|name| {
                call.error(&format!("org.bluez.Error.{name}").into(), c"refused by the fake BlueZ")
            });
            let _ = channel.send(reply);
        }
    }
    channel.flush();
}
