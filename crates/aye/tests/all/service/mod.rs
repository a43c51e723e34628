//! `aye install --service`. No real manager is ever reached: scripts stand in for their programs.

mod definitions;
mod lifecycle;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use aye_testkit::Sandbox;

use crate::sandbox;

const MANAGERS: [&str; 3] = ["systemd", "launchd", "windows"];

/// All three programs. It notes each call, and runs the daemon once at a time as a manager would, noting
/// its pid. It knows the program from the receipt, not from the definition, which
/// has tests of its own.
const MANAGER: &str = r#"PATH=/usr/bin:/bin here=${0%/*}
printf '%s\n' "${0##*/} $*" >> "$here/calls"
[ -e "$here/down" ] && { echo 'Failed to connect to bus' >&2; exit 1; }
wants=${XDG_CONFIG_HOME:-$HOME/.config}/systemd/user/default.target.wants
start() {
    aye=$(sed 's/.*"program":"\(.*\)","folders".*/\1/; s/\\\(.\)/\1/g' "${AYE_HOME:-$HOME/.local/share/aye}/service.json")
    mkdir "$here/running" 2> /dev/null || return 0
    { sh -c 'echo $$ > "$1"; exec "$0" daemon --service' "$aye" "$here/pid"; rmdir "$here/running"; } > /dev/null 2>&1 &
}
[ "$1" = --user ] && shift
case $1 in
    enable) mkdir -p "$wants" && ln -sf "$2" "$wants/aye.service" ;;
    is-enabled) [ -L "$wants/aye.service" ] ;;
    disable) rm "$wants/aye.service" && rmdir "$wants" ;;
    start | restart) start ;;
    bootstrap) mkdir "$here/loaded" && start ;;
    kickstart) [ -e "$here/loaded" ] && start ;;
    stop | bootout) while [ -e "$here/running" ]; do sleep 0.05; done; rm -rf "$here/loaded" ;;
    import) cp "$2" "$here/registry" ;;
    query) [ -e "$here/registry" ] ;;
    delete) rm "$here/registry" ;;
esac"#;

fn managed() -> Sandbox {
    let mut sandbox = sandbox();
    for name in ["systemctl", "launchctl", "reg", "codesign"] {
        sandbox.stand_in(name, MANAGER);
    }
    sandbox
}

#[track_caller]
fn install(sandbox: &Sandbox, manager: &str) -> String {
    sandbox.aye(&["install", "--service", "--service-manager", manager])
}

fn stand_ins(sandbox: &Sandbox) -> PathBuf {
    sandbox.home.with_file_name("stand-ins")
}

fn calls(sandbox: &Sandbox) -> String {
    fs::read_to_string(stand_ins(sandbox).join("calls")).unwrap()
}

/// Every file, link and folder below `folder`, with the files' contents.
fn tree(folder: &Path) -> BTreeMap<PathBuf, Option<String>> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()) {
        all.extend(tree(&path));
        all.insert(path.clone(), fs::read_to_string(path).ok());
    }
    all
}
