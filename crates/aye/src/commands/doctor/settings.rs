//! Whether Claude Code will run aye's hook, and has anything to ask it.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use aye_claude::settings::{
    Inspection, InstalledHook, OLDEST_SUPPORTED, PROMPT_EVENT, Version, events_for,
};
use aye_os::Home;
use aye_rules::Places;

use super::findings::{Findings, Level};
use crate::installs::{SettingsFile, files_with_hooks};

/// One of the settings files that hold in the project. A later one beats an earlier one.
struct Layer {
    path: PathBuf,
    says: Inspection,
}

/// Returns the hook that Claude Code would run for a prompt, if it is safe to try.
pub fn check(
    home: &Home,
    places: &Places,
    claude: Option<Version>,
    findings: &mut Findings,
) -> io::Result<Option<String>> {
    match claude {
        Some(version) if version < OLDEST_SUPPORTED => {
            let message = format!("Claude Code {version} is too old to report prompts");
            findings.fault("claude", message, "run `claude update`, then `aye install`")
        }
        Some(version) => findings.ok("claude", format!("Claude Code {version}")),
        None => findings.hint(
            "claude",
            "Claude Code was not found",
            "install it, or name it with --claude",
        ),
    }?;
    let mut layers: Vec<Layer> = Vec::new();
    for path in aye_rules::claude_settings_files(places) {
        let file = SettingsFile::open(home, path.clone());
        match file.and_then(|file| Ok(file.document.inspect()?)) {
            _ if layers.iter().any(|layer| layer.path == path) => {}
            Ok(says) => layers.push(Layer { path, says }),
            Err(error) => {
                let fix = "correct the file; Claude Code cannot use it as it is";
                findings.fault("settings", format!("{error:#}"), fix)?;
            }
        }
    }
    let hook = check_programs(home, &layers, findings)?;
    check_events(&layers, claude, findings)?;
    check_switches(&layers, findings)?;
    check_rivals(&layers, findings)?;
    check_mode(&layers, findings)?;
    Ok(hook)
}

fn check_programs(
    home: &Home,
    layers: &[Layer],
    findings: &mut Findings,
) -> io::Result<Option<String>> {
    let (own, installed) = (aye_os::sibling_program("aye-hook")?, files_with_hooks(home)?);
    let mut runnable = None;
    for layer in layers {
        let (file, again) = (layer.path.display(), layer.reinstall());
        let programs: BTreeSet<&String> = layer.says.hooks.iter().map(|it| &it.program).collect();
        for program in programs {
            let Ok(found) = which::which(program) else {
                let message = format!("{file} runs {program}, which was moved or cannot be run");
                findings.fault("hooks", message, &again)?;
                continue;
            };
            let is_own = found.canonicalize().ok() == own.canonicalize().ok();
            if is_own {
                findings.ok("hooks", format!("installed in {file}"))?;
            } else {
                let message = format!("{file} runs {program}, which is not {}", own.display());
                findings.fault("hooks", message, &again)?;
            }
            // A repository can name any program as aye-hook, and looking at it must not run that.
            if (is_own || installed.contains(&layer.path)) && layer.prompt_hook().is_some() {
                runnable = Some(program.clone());
            }
        }
    }
    if layers.iter().all(|layer| layer.says.hooks.is_empty()) {
        let elsewhere = installed.iter().map(|path| format!("; some are in {}", path.display()));
        let message =
            format!("no hooks of aye's apply to this folder{}", elsewhere.collect::<String>());
        findings.fault("hooks", message, "run `aye install`")?;
    }
    Ok(runnable)
}

fn check_events(
    layers: &[Layer],
    claude: Option<Version>,
    findings: &mut Findings,
) -> io::Result<()> {
    let Some(layer) = layers.iter().rfind(|it| !it.says.hooks.is_empty()) else { return Ok(()) };
    let hooked: BTreeSet<&str> =
        layers.iter().flat_map(|it| &it.says.hooks).map(|hook| hook.event.as_str()).collect();
    let wanted = BTreeSet::from_iter(events_for(claude.unwrap_or(Version::ASSUMED)));
    let missing: Vec<&str> = wanted.difference(&hooked).copied().collect();
    if !missing.is_empty() {
        // Such events come with an upgrade of Claude Code, and prompts work without them.
        let vital = events_for(OLDEST_SUPPORTED).iter().any(|event| missing.contains(event));
        let level = if vital { Level::Fault } else { Level::Hint };
        let message = format!("there is no hook for {}", missing.join(", "));
        findings.problem(level, "hooks", message, layer.reinstall())?;
    }
    let unknown: Vec<&str> = hooked.difference(&wanted).copied().collect();
    if let Some(version) = claude.filter(|_| !unknown.is_empty()) {
        let message = format!("Claude Code {version} may not know {}", unknown.join(", "));
        findings.hint("hooks", message, layer.reinstall())?;
    }
    let limits = layers.iter().filter_map(Layer::prompt_hook).map(|hook| hook.tools.as_deref());
    if let Some(tools) = limits.collect::<Option<Vec<&str>>>().filter(|tools| !tools.is_empty()) {
        let message = format!("only the prompts of {} reach aye", tools.join("|"));
        findings.hint("hooks", message, format!("for every tool, {}", layer.reinstall()))?;
    }
    Ok(())
}

fn check_switches(layers: &[Layer], findings: &mut Findings) -> io::Result<()> {
    let deciding = layers.iter().rfind(|layer| layer.says.disables_hooks.is_some());
    if let Some(layer) = deciding.filter(|layer| layer.says.disables_hooks == Some(true)) {
        let message = format!("\"disableAllHooks\" in {} turns hooks off", layer.path.display());
        let fix = if layer.is_managed() { "ask your administrator" } else { "remove that line" };
        findings.fault("hooks", message, fix)?;
    }
    let mut managed = layers.iter().filter(|layer| layer.is_managed());
    if managed.clone().all(|layer| layer.says.hooks.is_empty())
        && let Some(layer) = managed.find(|layer| layer.says.only_managed_hooks)
    {
        let message =
            format!("\"allowManagedHooksOnly\" in {} turns yours off", layer.path.display());
        findings.fault("hooks", message, "ask your administrator to add aye's hooks there")?;
    }
    Ok(())
}

fn check_rivals(layers: &[Layer], findings: &mut Findings) -> io::Result<()> {
    for Layer { path, says } in layers {
        let file = path.display();
        for bridge in &says.other_bridges {
            let message =
                format!("{bridge}'s hooks in {file} can answer before aye, or hold it up");
            findings.fault("bridges", message, format!("run `{bridge} uninstall`"))?;
        }
        if says.shares_prompts && says.other_bridges.is_empty() {
            let message = format!("another {PROMPT_EVENT} hook in {file} can answer before aye");
            findings.hint("bridges", message, "remove it if it does")?;
        }
    }
    Ok(())
}

fn check_mode(layers: &[Layer], findings: &mut Findings) -> io::Result<()> {
    let chosen = layers.iter().rev().find_map(|it| Some((it.says.permission_mode.as_deref()?, it)));
    let effect = match chosen.map_or("auto", |(mode, _)| mode) {
        "auto" => "decides most calls by itself",
        "bypassPermissions" => "asks only where a rule says so",
        "dontAsk" => "refuses calls without asking",
        mode => return findings.ok("mode", format!("sessions start in {mode} mode")),
    };
    let (cause, file) = match chosen {
        Some((mode, layer)) => (format!("sessions start in {mode} mode"), layer.path.as_path()),
        None => {
            ("no mode is set, so sessions may start in auto mode".into(), "your settings".as_ref())
        }
    };
    findings.hint(
        "mode",
        format!("{cause}, which {effect}: expect few prompts"),
        format!(
            "to be asked more, run `claude --permission-mode default`, or set \
             permissions.defaultMode to \"default\" in {}",
            file.display()
        ),
    )
}

impl Layer {
    fn prompt_hook(&self) -> Option<&InstalledHook> {
        self.says.hooks.iter().find(|hook| hook.event == PROMPT_EVENT)
    }

    fn is_managed(&self) -> bool {
        !self.path.ends_with("settings.json") && !self.path.ends_with("settings.local.json")
    }

    fn reinstall(&self) -> String {
        let is = |project| {
            aye_claude::settings::settings_file(project).is_ok_and(|file| file == self.path)
        };
        let project = self.path.ancestors().nth(2).unwrap_or(Path::new("."));
        if is(None) {
            "run `aye install`".to_owned()
        } else if is(Some(project)) {
            format!("run `aye install --project .` in {}", project.display())
        } else {
            format!("take aye's hooks out of {}, and run `aye install`", self.path.display())
        }
    }
}
