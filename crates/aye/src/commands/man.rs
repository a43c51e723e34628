use std::fs;
use std::path::PathBuf;

use anyhow::Context;

use crate::output::say;

#[derive(clap::Args)]
pub struct Options {
    /// Where the pages go, one for each command; it is made if need be
    folder: PathBuf,
}

pub fn run(cli: clap::Command, Options { folder }: &Options) -> anyhow::Result<()> {
    fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(cli, folder))
        .with_context(|| format!("cannot write to {}; name another folder", folder.display()))?;
    Ok(say!("The pages are in {}. Start with `man aye`.", folder.display())?)
}
