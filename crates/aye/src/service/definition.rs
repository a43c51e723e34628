//! What each system reads to start the daemon at login. Any of them can be made on any system.

use anyhow::ensure;

use super::Manager;

/// By this, aye knows its own file from one that the user wrote.
pub const MARK: &str = "Written by aye install, and removed by aye uninstall.";
pub const LABEL: &str = "local.aye.daemon";
pub const RUN_KEY: &str = r"HKEY_CURRENT_USER\Software\Microsoft\Windows\CurrentVersion\Run";
/// Windows ignores a longer command at logon.
const MAX_RUN_COMMAND: usize = 260;

type Variables<'a> = &'a [(&'a str, String)];

pub fn definition(
    manager: Manager,
    program: &str,
    variables: Variables,
) -> anyhow::Result<Vec<u8>> {
    for text in variables.iter().map(|(_, value)| value.as_str()).chain([program]) {
        ensure!(
            !text.contains(char::is_control),
            "a service cannot hold the control character in {text:?}"
        );
    }
    Ok(match manager {
        Manager::Systemd => unit(program, variables).into(),
        Manager::Launchd => property_list(program, variables).into(),
        Manager::Windows => registry_file(program)?,
    })
}

fn unit(program: &str, variables: Variables) -> String {
    let quote = |text: &str| format!("\"{}\"", backslashed(text).replace('%', "%%"));
    let line = |(name, value): &(&str, String)| {
        format!("Environment={}\n", quote(&format!("{name}={value}")))
    };
    let (program, variables) =
        (quote(program).replace('$', "$$"), String::from_iter(variables.iter().map(line)));
    // systemd refuses a quote in a program's own path, but not in an argument. The shell's 126 and 127
    // mean that aye is gone. A restart within 3 s keeps the prompts that wait.
    format!(
        r#"# {MARK}
[Unit]
Description=aye, which brings Claude Code's prompts to your devices

[Service]
ExecStart=/bin/sh -c 'exec "$$0" daemon --service' {program}
{variables}Restart=on-failure
RestartSec=1
RestartPreventExitStatus=126 127

[Install]
WantedBy=default.target
"#
    )
}

fn property_list(program: &str, variables: Variables) -> String {
    let string = |text: &str| {
        format!(
            "<string>{}</string>",
            text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
        )
    };
    let line = |(name, value): &(&str, String)| format!("    <key>{name}</key>{}\n", string(value));
    let (program, variables) = (string(program), String::from_iter(variables.iter().map(line)));
    let app = aye_os::BLUETOOTH_APP_ID;
    // launchd slows down an agent that is not interactive.
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- {MARK} -->
<plist version="1.0">
<dict>
  <key>Label</key><string>{LABEL}</string>
  <key>ProgramArguments</key>
  <array>{program}<string>daemon</string><string>--service</string></array>
  <key>EnvironmentVariables</key>
  <dict>
{variables}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>2</integer>
  <key>ProcessType</key><string>Interactive</string>
  <key>AssociatedBundleIdentifiers</key><string>{app}</string>
</dict>
</plist>
"#
    )
}

/// Unlike a scheduled task, the Run key needs no administrator, and expands no `%NAME%` in a plain string.
fn registry_file(program: &str) -> anyhow::Result<Vec<u8>> {
    let command = format!("\"{program}\" daemon --logon");
    ensure!(
        command.encode_utf16().count() <= MAX_RUN_COMMAND,
        "{program} is too long a path for Windows to start at logon; move aye"
    );
    let text = format!(
        "\u{feff}Windows Registry Editor Version 5.00\r\n\r\n; {MARK}\r\n[{RUN_KEY}]\r\n\"aye\"=\"{}\"\r\n",
        backslashed(&command)
    );
    Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect())
}

fn backslashed(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"")
}
