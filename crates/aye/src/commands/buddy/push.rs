use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use aye_core::Visible;
use aye_devices::buddy::Command;
use aye_devices::buddy::pack::{Pack, Step};
use aye_os::Home;
use indicatif::{ProgressBar, ProgressStyle};

use super::{Remote, refusal};
use crate::output::{WARNING, say};

const UNTOUCHED: &str = "the old pack is untouched";

pub fn run(home: &Home, wanted: Option<&str>, folder: &Path, check: bool) -> anyhow::Result<()> {
    let pack = Pack::read(folder)
        .map_err(|why| anyhow!("{} is not a usable pack: {why}", folder.display()))?;
    for warning in &pack.warnings {
        say!("{WARNING}warning:{WARNING:#} {}", Visible::new(warning))?;
    }
    if check {
        return Ok(say!("{} is a usable pack.", pack.name)?);
    }
    let remote = Remote::only(home, wanted)?;
    let status = remote.tell(Command::Status).context(UNTOUCHED)?.status;
    pack.check_room(&status).map_err(anyhow::Error::msg).context(UNTOUCHED)?;

    let mut steps = pack.steps(&remote.buddy.pin).into_iter();
    let begun = remote.ask(steps.next().expect("an upload has a beginning").command)?;
    match begun.count {
        _ if begun.ok => {}
        0 => bail!("{UNTOUCHED}: {}", refusal(&begun)),
        room => bail!("{UNTOUCHED}: {}", pack.too_large_for(room)),
    }
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")?;
    let bar = ProgressBar::new(pack.size()).with_style(style);
    let uploaded = steps.try_for_each(|Step { command, count, bytes }| {
        let arrived = remote.tell(command)?.count;
        ensure!(count.is_none_or(|sent| sent == arrived), "data was lost on the way");
        bar.inc(bytes);
        Ok(())
    });
    bar.finish_and_clear();
    uploaded.context("the buddy has no whole pack now, so push again")?;
    Ok(say!("Pushed {} ({} bytes) to {}.", pack.name, pack.size(), remote.buddy.name)?)
}
