//! The rules' files, for the hook and the CLI alike.

use std::path::Path;
use std::{fs, io};

use aye_core::{Verdict, Visible};
use aye_os::Home;
use aye_rules::{Places, Policy};

pub fn places(home: &Home, project: &Path, cwd: &Path) -> io::Result<Places> {
    Ok(Places {
        home: aye_os::user_home()?,
        project: project.to_owned(),
        cwd: cwd.to_owned(),
        config: home.config_file(),
        data: home.data.clone(),
        claude: aye_claude::config_dir()?,
    })
}

/// Loads the rules, and keeps a copy of each file that is new and good.
pub fn load(places: &Places) -> Policy<'_> {
    let policy = Policy::load(places);
    for (file, text) in &policy.unsaved {
        // The rules hold without the copy, and the next call tries again.
        let _ = keep(places, file, text);
    }
    policy
}

/// Changes `config.toml`. `change` is given its text, and returns the new text or what is wrong.
pub fn edit(
    places: &Places,
    change: impl FnOnce(&str) -> Result<String, String>,
) -> io::Result<()> {
    // Two prompts can be answered with "always" at once.
    aye_os::create_private_dir(&places.data)?;
    let lock = aye_os::private_file().open(places.data.join("config.lock"))?;
    lock.lock()?;
    // What is written would become the last good copy, in place of the rules that still hold.
    if let Some(problem) = Policy::load(places).problems.iter().find(|it| it.file == places.config)
    {
        let line = problem.line.map(|line| format!("line {line}: ")).unwrap_or_default();
        return Err(io::Error::other(format!("{line}{}", problem.what)));
    }
    let text = aye_os::read_text(&places.config)?.unwrap_or_default();
    aye_os::write_atomically(&places.config, change(&text).map_err(io::Error::other)?.as_bytes())?;
    load(places);
    Ok(())
}

/// What to tell the user about settings that cannot be used.
pub fn warning(policy: &Policy) -> Option<String> {
    let problem = Visible::from(policy.problems.first()?.to_string());
    Some(format!("aye: {problem}. Until that is fixed, no rule allows anything."))
}

/// The warning, unless it is the one that was given last.
pub(crate) fn new_warning(places: &Places, policy: &Policy) -> Option<String> {
    let (warning, last) = (warning(policy)?, places.data.join("last-warning"));
    let is_new = !fs::read_to_string(&last).is_ok_and(|last| last == warning);
    (is_new && keep(places, &last, &warning).is_ok()).then_some(warning)
}

fn keep(places: &Places, file: &Path, text: &str) -> io::Result<()> {
    aye_os::create_private_dir(&places.data)?;
    aye_os::write_atomically(file, text.as_bytes())
}

/// The rules' verdict, in the log's terms.
pub fn verdict(verdict: aye_rules::Verdict) -> Verdict {
    match verdict {
        aye_rules::Verdict::Allow => Verdict::Allow,
        aye_rules::Verdict::Ask => Verdict::Ask,
        aye_rules::Verdict::Deny => Verdict::Deny,
        aye_rules::Verdict::None => Verdict::None,
    }
}
