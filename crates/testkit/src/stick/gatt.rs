//! The fake BlueZ's objects: one adapter, and a Nordic UART service on each device.

use std::collections::HashMap;
use std::sync::Arc;

use dbus::arg::{PropMap, RefArg, Variant, prop_cast};
use dbus::channel::Channel;
use dbus::{Message, Path};

use super::{Advert, PASSKEY, Stick};

const ADAPTER: &str = "/org/bluez/hci0";
const SERVICE: &str = "/service0001";
const TO_STICK: &str = "/service0001/char0002";
const FROM_STICK: &str = "/service0001/char0003";
const MAX_NOTIFICATION: usize = 180;

/// The error is the end of a BlueZ error's name.
type Reply = Result<Message, &'static str>;

macro_rules! properties {
    ($($name:literal: $value:expr),* $(,)?) => {
        PropMap::from([$(($name.to_owned(), Variant(Box::new($value) as Box<dyn RefArg>))),*])
    };
}

#[derive(Default)]
pub struct World {
    pub powered: bool,
    pub devices: Vec<Device>,
    /// Each agent's connection and path.
    pub agents: HashMap<String, String>,
    pub calls: usize,
}

pub struct Device {
    address: String,
    stick: Stick,
    pub advert: Advert,
    pub in_range: bool,
    pub paired: bool,
    /// Once a scan has found it.
    known: bool,
    connected: bool,
}

impl World {
    pub fn device(&mut self, address: &str) -> &mut Device {
        self.devices.iter_mut().find(|device| device.address == address).unwrap()
    }

    pub fn answer(&mut self, call: &Message, channel: &Arc<Channel>) -> Reply {
        self.calls += 1;
        let (path, member) = (call.path().unwrap().to_string(), call.member().unwrap().to_string());
        let (reply, caller) = (call.method_return(), call.sender().unwrap().to_string());
        let index = self.devices.iter().position(|it| it.known && path.starts_with(&it.path()));
        let properties = || match index.map(|index| &self.devices[index]) {
            Some(device) => Ok(device.properties(&path[device.path().len()..])),
            None if path == ADAPTER => Ok(self.adapter()),
            None => Err("DoesNotExist"),
        };
        match (member.as_str(), index) {
            ("GetManagedObjects", _) => return Ok(reply.append1(self.objects())),
            ("GetAll", _) => return Ok(reply.append1(properties()?)),
            ("Get", _) => {
                let (_, name): (&str, &str) = call.read2().unwrap();
                return Ok(reply.append1(properties()?.remove(name).ok_or("InvalidArguments")?));
            }
            ("Set", None) => self.powered = call.read3::<&str, &str, Variant<bool>>().unwrap().2.0,
            ("RegisterAgent", None) => {
                let (agent, capability): (Path, &str) = call.read2().unwrap();
                self.agents
                    .extend((capability == "KeyboardOnly").then(|| (caller, agent.to_string())));
            }
            _ if !self.powered => return Err("NotReady"),
            ("SetDiscoveryFilter" | "StopDiscovery", None) => {}
            ("StartDiscovery", None) => {
                self.devices.iter_mut().for_each(|it| it.known |= it.in_range)
            }
            ("RemoveDevice", None) => {
                let removed: Path = call.read1().unwrap();
                for device in self.devices.iter_mut().filter(|it| it.path() == *removed) {
                    device.disconnect(channel);
                    (device.known, device.paired) = (false, false);
                }
            }
            ("Pair", Some(index)) => {
                let agent = self.agents.get(&caller).ok_or("AuthenticationFailed")?;
                self.devices[index].pair(&caller, agent, channel)?;
            }
            (_, Some(index)) => return self.devices[index].answer(call, channel),
            _ => return Err("NotSupported"),
        }
        Ok(reply)
    }

    fn adapter(&self) -> PropMap {
        let text = str::to_owned;
        properties! {
            "Address": text("00:11:22:33:44:55"), "AddressType": text("public"),
            "Name": text("desk"), "Alias": text("desk"), "Modalias": text("usb:v1D6Bp0246d0542"),
            "Powered": self.powered, "Discovering": false,
        }
    }

    fn objects(&self) -> HashMap<Path<'static>, HashMap<&'static str, PropMap>> {
        let known = self.devices.iter().filter(|device| device.known);
        let devices =
            known.map(|it| (it.path().into(), [("org.bluez.Device1", it.properties(""))].into()));
        devices.chain([(ADAPTER.into(), [("org.bluez.Adapter1", self.adapter())].into())]).collect()
    }
}

impl Device {
    pub fn new(address: &str, stick: &Stick, advert: Advert) -> Device {
        let (address, stick) = (address.to_owned(), stick.clone());
        Device {
            address,
            stick,
            advert,
            in_range: true,
            paired: false,
            known: false,
            connected: false,
        }
    }

    pub fn drop_link(&mut self) {
        self.connected = false;
        self.stick.set_host(None);
    }

    pub fn disconnect(&mut self, channel: &Channel) {
        if self.connected {
            self.drop_link();
            announce(channel, &self.path(), "org.bluez.Device1", properties! {"Connected": false});
        }
    }

    fn path(&self) -> String {
        format!("{ADAPTER}/dev_{}", self.address.replace(':', "_"))
    }

    /// Of the device itself, or of an object below it.
    fn properties(&self, below: &str) -> PropMap {
        let uuid = |number| format!("6e40000{number}-b5a3-f393-e0a9-e50e24dcca9e");
        let characteristic = |number, flags: &[&str]| {
            let flags: Vec<String> = flags.iter().map(ToString::to_string).collect();
            properties! {"UUID": uuid(number), "Flags": flags, "MTU": self.advert.mtu}
        };
        match below {
            SERVICE => properties! {"UUID": uuid(1), "Primary": true},
            TO_STICK => characteristic(2, &["write", "write-without-response"]),
            FROM_STICK => characteristic(3, &["notify"]),
            _ => properties! {
                "Address": self.address.clone(), "AddressType": "public".to_owned(),
                "Name": self.advert.name.to_owned(), "UUIDs": vec![uuid(1)], "RSSI": -60i16,
                "Paired": self.paired, "Connected": self.connected, "ServicesResolved": self.connected,
                "Trusted": false, "Blocked": false, "LegacyPairing": false,
            },
        }
    }

    fn pair(&mut self, caller: &str, agent: &str, channel: &Channel) -> Result<(), &'static str> {
        if !self.advert.secure || !self.in_range {
            return Err("AuthenticationRejected");
        }
        let device = (Path::from(self.path()),);
        let ask =
            Message::call_with_args(caller, agent, "org.bluez.Agent1", "RequestPasskey", device);
        let typed = channel.send_with_reply_and_block(ask, crate::PATIENCE).ok();
        if typed.and_then(|reply| reply.get1::<u32>()) != PASSKEY.parse().ok() {
            return Err("AuthenticationFailed");
        }
        (self.paired, self.stick.firmware().bonded) = (true, true);
        Ok(())
    }

    fn answer(&mut self, call: &Message, channel: &Arc<Channel>) -> Reply {
        let (path, reply) = (call.path().unwrap(), call.method_return());
        let encrypted = self.advert.secure && self.paired && self.stick.firmware().bonded;
        let room = usize::from(self.advert.mtu) - 3;
        match (&*call.member().unwrap(), &path[self.path().len()..]) {
            ("Connect", _) if self.in_range => self.connected = true,
            ("Disconnect", _) => self.disconnect(channel),
            _ if !self.connected => return Err("Failed"),
            ("Introspect", below) => {
                return Ok(reply.append1(match below {
                    "" => r#"<node><node name="service0001"/></node>"#,
                    SERVICE => r#"<node><node name="char0002"/><node name="char0003"/></node>"#,
                    _ => "<node/>",
                }));
            }
            _ if self.advert.secure && !encrypted => return Err("NotPermitted"),
            ("StartNotify", FROM_STICK) => {
                self.stick.firmware().encrypted = encrypted;
                let (channel, path) = (channel.clone(), path.to_string());
                self.stick
                    .set_host(Some(Box::new(move |bytes| notify(&channel, &path, bytes, room))));
            }
            ("WriteValue", TO_STICK) => {
                let (bytes, options): (Vec<u8>, PropMap) = call.read2().unwrap();
                let confirmed =
                    prop_cast::<String>(&options, "type").is_some_and(|it| it == "request");
                if bytes.len() > if confirmed { 512 } else { room.min(512) } {
                    self.stick.firmware().harm.push(format!("a write of {} bytes", bytes.len()));
                    return Err("Failed");
                }
                self.stick.hear(&bytes);
            }
            _ => return Err("NotSupported"),
        }
        Ok(reply)
    }
}

/// A newline comes by itself, as a decision's does from the real firmware.
fn notify(channel: &Channel, path: &str, bytes: &[u8], room: usize) {
    let (text, newline) = bytes.split_at(bytes.len() - usize::from(bytes.ends_with(b"\n")));
    for piece in text.chunks(room.min(MAX_NOTIFICATION)).chain(newline.chunks(1)) {
        announce(
            channel,
            path,
            "org.bluez.GattCharacteristic1",
            properties! {"Value": piece.to_vec()},
        );
    }
}

fn announce(channel: &Channel, path: &str, interface: &str, changed: PropMap) {
    let signal = Message::new_signal(path, "org.freedesktop.DBus.Properties", "PropertiesChanged");
    let _ = channel.send(signal.unwrap().append3(interface, changed, Vec::<String>::new()));
    channel.flush();
}
