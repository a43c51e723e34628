//! Private networks. Whatever listens beyond loopback, or might call out, runs in one.

use std::cell::Cell;
use std::process::Command;
use std::sync::mpsc;

thread_local!(static ISOLATED: Cell<bool> = const { Cell::new(false) });

/// Moves this thread, and all that it starts from now on, into a new network with loopback alone.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn isolate_network() {
    // SAFETY: only the network is unshared; the file table, which is the unsafe part, is not.
    let result = unsafe { rustix::thread::unshare_unsafe(rustix::thread::UnshareFlags::NEWNET) };
    result.expect("cannot make a network namespace; use scripts/test or scripts/bench");
    ISOLATED.set(true);
    ip("link set lo up");
}

#[cfg(not(target_os = "linux"))]
pub fn isolate_network() {
    panic!("network namespaces need Linux");
}

pub fn ip(arguments: &str) {
    assert!(ISOLATED.get(), "isolate the network first");
    let mut command = Command::new("ip");
    command.env("PATH", "/usr/sbin:/sbin:/usr/bin:/bin").args(arguments.split(' '));
    assert!(command.status().expect("cannot run ip").success(), "ip {arguments}");
}

/// Gives an isolated thread a "wlan0" at `192.168.1.host`, behind a router with this hardware
/// address. Calling it again changes network.
pub fn join_wifi(host: u8, router: &str) {
    let links = std::fs::read_to_string("/proc/thread-self/net/dev").unwrap();
    if links.contains("wlan0") {
        ip("link delete wlan0");
    }
    ip("link add wlan0 type veth peer name air0");
    // An IPv6 address would arrive a second later, and Chromium drops its requests when one does.
    for link in ["air0", "wlan0"] {
        ip(&format!("link set {link} addrgenmode none"));
        ip(&format!("link set {link} up"));
    }
    ip(&format!("address add 192.168.1.{host}/24 broadcast + dev wlan0"));
    ip(&format!("neighbour add 192.168.1.1 lladdr {router} dev wlan0"));
    ip("route add default via 192.168.1.1");
}

/// Runs `work` on another machine of the network that [`join_wifi`] made, at `192.168.1.host` on
/// its "air0".
pub fn on_another_host<T: Send>(host: u8, work: impl FnOnce() -> T + Send) -> T {
    let ((report, thread), (plugged, cable)) = (mpsc::channel(), mpsc::channel());
    std::thread::scope(|scope| {
        let other = scope.spawn(move || {
            isolate_network();
            // Kept open, since the cable would go with the network when this thread ends.
            std::mem::forget(std::fs::File::open("/proc/thread-self/ns/net").unwrap());
            report.send(std::fs::read_link("/proc/thread-self").unwrap()).unwrap();
            cable.recv().unwrap();
            ip(&format!("address add 192.168.1.{host}/24 broadcast + dev air0"));
            ip("link set air0 up");
            work()
        });
        let thread = thread.recv().unwrap();
        ip(&format!("link set air0 netns {}", thread.file_name().unwrap().display()));
        plugged.send(()).unwrap();
        other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Gives this thread, and all that it starts from now on, a host name of its own.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn rename_host(name: &str) {
    // SAFETY: only the name is unshared; the file table, which is the unsafe part, is not.
    let result = unsafe { rustix::thread::unshare_unsafe(rustix::thread::UnshareFlags::NEWUTS) };
    result.expect("cannot make a namespace; use scripts/test");
    rustix::system::sethostname(name.as_bytes()).unwrap();
}
