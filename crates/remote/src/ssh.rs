//! The `ssh` command that starts the far side.

use std::ffi::OsString;
use std::process::Command;

use anyhow::ensure;

/// What a destination can be made of. ssh puts it into the user's `ProxyCommand`, which a shell reads.
const PUNCTUATION: &str = "@._-:/[]%+";
/// A command's shell reads no profile, so it often lacks the folder that aye was installed in. The
/// last one tried is the folder that it is in at the desk.
const FIND_AYE: &str = r#"PATH="$PATH:$HOME/.cargo/bin:$HOME/.local/bin:/usr/local/bin:/opt/homebrew/bin:$1"; exec aye remote --serve"#;
/// What the user's config may ask of their logins, and this one must not do: take their forwarded
/// ports, lend their keys, open a shell, or become a master that others depend on.
const OPTIONS: [&str; 7] = [
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "RequestTTY=no",
    "RemoteCommand=none",
    "ControlMaster=no",
    "ConnectTimeout=30",
];

pub struct Ssh {
    arguments: Vec<OsString>,
}

impl Ssh {
    /// `aye` is the program's path on the host. The user's `options` beat aye's own.
    pub fn new(host: &str, aye: Option<&str>, options: &[OsString]) -> anyhow::Result<Ssh> {
        let is_plain = host.chars().all(|it| it.is_alphanumeric() || PUNCTUATION.contains(it));
        ensure!(
            is_plain && !host.is_empty() && !host.starts_with('-'),
            "{host:?} is not a host; give [USER@]HOST or a name from ~/.ssh/config, and ssh's options after `--`"
        );
        let own = std::env::current_exe()?;
        let own_folder = own.parent().unwrap_or(&own).to_string_lossy();
        let far_command = match aye {
            Some(aye) => shlex::try_join([aye, "remote", "--serve"]),
            None => shlex::try_join(["sh", "-c", FIND_AYE, "sh", &own_folder]),
        }?;
        let mut arguments = options.to_vec();
        arguments.extend(OPTIONS.iter().flat_map(|option| ["-o".into(), option.into()]));
        arguments.extend(["--", host, &far_command].map(OsString::from));
        Ok(Ssh { arguments })
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new("ssh");
        command.args(&self.arguments);
        command
    }
}
