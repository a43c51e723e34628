//! Requests from other machines, and from containers.

use aye_core::{Origin, SessionId, Visible, cut_line};
use aye_hook::wire::Body;

/// For a process that shares this machine but not its pids, and gives no name.
const NAMELESS: &str = "container";
const MAX_HOST: usize = 64;
/// With the host, it fits in an id.
const MAX_SESSION: usize = 48;
/// Short, so that no card runs out of room before it names the host.
const MAX_NAME: usize = 32;
const MAX_PATH: usize = 500;

/// Puts the host into the session's id and into its paths, as `ID@HOST` and `HOST:PATH`. So it can
/// speak for no session but its own, and nothing later can mistake a path for one of this machine.
pub(crate) fn set_apart(origin: &mut Origin, body: &mut Body) {
    origin.local = None;
    let host = cut_line(origin.host.as_deref().unwrap_or(NAMELESS), MAX_HOST);
    let name = |text: &str, limit| cut_line(&text.replace('@', "_"), limit);
    let path = |path: &str| Visible::line(&format!("{host}:{path}"), MAX_PATH);
    origin.session =
        SessionId::new(&format!("{}@{host}", name(origin.session.as_str(), MAX_SESSION)));
    origin.project = name(&origin.project, MAX_NAME).into();
    origin.branch = origin.branch.as_deref().map(|branch| name(branch, MAX_NAME).into());
    origin.folder = path(&origin.folder);
    if let Body::Ask(ask) = body {
        ask.card.cwd = ask.card.cwd.as_deref().map(path);
    }
    origin.host = Some(host.into());
}
