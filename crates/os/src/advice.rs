//! What to tell a user whose system stands between aye and a device.

use std::path::Path;

pub const BLUETOOTH_PERMISSION_FIX: &str = if cfg!(target_os = "macos") {
    "allow aye in System Settings > Privacy & Security > Bluetooth"
} else if cfg!(windows) {
    "allow apps to control radios in Settings > Privacy & security > Radios"
} else {
    "run `sudo usermod -aG bluetooth $USER`, and log in again"
};

/// How to let the local network reach a TCP port of aye's.
pub fn firewall_fix(port: u16) -> String {
    if cfg!(target_os = "macos") {
        "allow aye in System Settings > Network > Firewall > Options".to_owned()
    } else if cfg!(windows) {
        format!(
            "as administrator, run `netsh advfirewall firewall add rule name=aye dir=in action=allow \
             protocol=TCP localport={port} profile=private`"
        )
    } else if Path::new("/usr/bin/firewall-cmd").exists() {
        format!(
            "run `sudo firewall-cmd --permanent --add-port={port}/tcp && sudo firewall-cmd --reload`"
        )
    } else if Path::new("/usr/sbin/ufw").exists() {
        format!("run `sudo ufw allow {port}/tcp`")
    } else {
        format!("let TCP port {port} in through this machine's firewall")
    }
}
