use std::io::{self, Write};

use clap_complete::Shell;

pub const HELP: &str = "Make the folder first, if it is missing.

Examples:
  aye completions bash > ~/.local/share/bash-completion/completions/aye
  aye completions zsh > ~/.zfunc/_aye
  aye completions fish > ~/.config/fish/completions/aye.fish";

#[derive(clap::Args)]
pub struct Options {
    /// The shell that you use
    shell: Shell,
}

pub fn run(mut cli: clap::Command, options: &Options) -> anyhow::Result<()> {
    // Written straight to a closed pipe, the generator would panic.
    let mut script = Vec::new();
    clap_complete::generate(options.shell, &mut cli, "aye", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
