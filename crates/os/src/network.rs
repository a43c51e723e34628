//! Options for a device's TCP connection.

use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};

const PROBE_AFTER: Duration = Duration::from_secs(10);
/// Bytes. With little queued in the kernel, a device that stops reading is noticed soon.
const SEND_BUFFER: usize = 64 * 1024;

/// Small messages go out at once, and a device that has left the network stops counting as
/// reachable. A failure here only means that the system's defaults hold.
pub fn tune_device_socket(stream: &tokio::net::TcpStream) {
    let socket = SockRef::from(stream);
    let _ = socket.set_tcp_nodelay(true);
    let _ = socket.set_send_buffer_size(SEND_BUFFER);
    let _ = socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(PROBE_AFTER));
    // Keepalives are not sent while data is unacknowledged, which Linux bears for 15 minutes.
    #[cfg(target_os = "linux")]
    let _ = socket.set_tcp_user_timeout(Some(3 * PROBE_AFTER));
}
