//! The services' `Network`, on esp-radio and embassy-net. Each socket call is polled just once.

use core::net::{Ipv4Addr, SocketAddrV4};
use core::task::Poll;

use aye_firmware_services::{Closed, MDNS, Network};
use embassy_executor::Spawner;
use embassy_futures::poll_once;
use embassy_futures::select::{Either, select};
use embassy_net::tcp::{State, TcpSocket};
use embassy_net::udp::{PacketMetadata, UdpSocket};
use embassy_net::{IpAddress, Runner, Stack, StackResources};
use embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex;
use embassy_sync::signal::Signal;
use embassy_time::Timer;
use esp_hal::peripherals::WIFI;
use esp_hal::rng::Rng;
use esp_radio::wifi::sta::StationConfig;
use esp_radio::wifi::{AuthenticationMethodConfig, Config, Interface, WifiController, WifiError};
use static_cell::{ConstStaticCell, StaticCell};

static WANTED: Signal<CriticalSectionRawMutex, Option<StationConfig>> = Signal::new();

pub struct Wifi {
    stack: Stack<'static>,
    tcp: TcpSocket<'static>,
    udp: UdpSocket<'static>,
}

impl Wifi {
    pub fn start(spawner: Spawner, radio: WIFI<'static>) -> Wifi {
        static SOCKETS: StaticCell<StackResources<3>> = StaticCell::new();
        static TCP: ConstStaticCell<([u8; 4096], [u8; 2048])> =
            ConstStaticCell::new(([0; _], [0; _]));
        static UDP: ConstStaticCell<([u8; 1024], [u8; 128])> =
            ConstStaticCell::new(([0; _], [0; _]));
        static PACKETS: ConstStaticCell<[[PacketMetadata; 4]; 2]> =
            ConstStaticCell::new([[PacketMetadata::EMPTY; _]; _]);

        let controller = WifiController::new(radio, Default::default()).expect("the radio starts");
        let seed = u64::from(Rng::new().random()) << 32 | u64::from(Rng::new().random());
        let dhcp = embassy_net::Config::dhcpv4(Default::default());
        let sockets = SOCKETS.init(StackResources::new());
        let (stack, runner) = embassy_net::new(Interface::station(), dhcp, sockets, seed);
        spawner.spawn(stay_joined(controller).expect("spawned once"));
        spawner.spawn(move_packets(runner).expect("spawned once"));

        let ((tcp_in, tcp_out), (udp_in, udp_out)) = (TCP.take(), UDP.take());
        let [packets_in, packets_out] = PACKETS.take();
        let mut tcp = TcpSocket::new(stack, tcp_in, tcp_out);
        tcp.set_nagle_enabled(false);
        let mut udp = UdpSocket::new(stack, packets_in, udp_in, packets_out, udp_out);
        udp.bind(0).expect("a port is free");
        Wifi { stack, tcp, udp }
    }

    fn moved<E>(&mut self, attempt: Poll<Result<usize, E>>) -> Result<usize, Closed> {
        match attempt {
            _ if self.tcp.state() == State::SynSent => Ok(0),
            Poll::Pending => Ok(0),
            Poll::Ready(Ok(0) | Err(_)) => Err(Closed),
            Poll::Ready(Ok(count)) => Ok(count),
        }
    }
}

impl Network for Wifi {
    fn join(&mut self, ssid: &str, password: &str) {
        WANTED.signal(station(ssid, password).ok().filter(|_| !ssid.is_empty()));
    }

    fn address(&self) -> Option<Ipv4Addr> {
        self.stack.config_v4().filter(|_| self.stack.is_link_up()).map(|it| it.address.address())
    }

    /// The first poll sends the SYN, and the stack does the rest.
    fn connect(&mut self, to: SocketAddrV4) {
        let _ = poll_once(self.tcp.connect(to));
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Closed> {
        let attempt = poll_once(self.tcp.read(buffer));
        self.moved(attempt)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<usize, Closed> {
        let attempt = poll_once(self.tcp.write(bytes));
        self.moved(attempt)
    }

    fn close(&mut self) {
        self.tcp.abort();
    }

    fn send_query(&mut self, packet: &[u8]) {
        let _ = poll_once(self.udp.send_to(packet, MDNS));
    }

    fn receive_reply(&mut self, buffer: &mut [u8]) -> Option<(usize, Ipv4Addr)> {
        let Poll::Ready(Ok((length, from))) = poll_once(self.udp.recv_from(buffer)) else {
            return None;
        };
        let IpAddress::Ipv4(host) = from.endpoint.addr;
        Some((length, host))
    }
}

fn station(ssid: &str, password: &str) -> Result<StationConfig, WifiError> {
    let authentication = match password {
        "" => AuthenticationMethodConfig::Open,
        _ => AuthenticationMethodConfig::Wpa2Personal(password.try_into()?),
    };
    Ok(StationConfig::default().with_ssid(ssid.try_into()?).with_authentication(authentication))
}

#[embassy_executor::task]
async fn stay_joined(mut controller: WifiController<'static>) -> ! {
    let mut wanted = None;
    loop {
        let Some(station) = wanted.take() else {
            wanted = WANTED.wait().await;
            continue;
        };
        let config = Config::Station(station);
        let rejoin = async {
            loop {
                if controller.set_config(&config).is_ok()
                    && controller.connect_async().await.is_ok()
                {
                    let _ = controller.wait_for_disconnect_async().await;
                }
                Timer::after_secs(3).await;
            }
        };
        let Either::<(), _>::Second(next) = select(rejoin, WANTED.wait()).await else { continue };
        wanted = next;
        if controller.is_connected() {
            let _ = controller.disconnect_async().await;
        }
    }
}

#[embassy_executor::task]
async fn move_packets(mut runner: Runner<'static, Interface>) -> ! {
    runner.run().await
}
