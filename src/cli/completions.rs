//! `mcp-lab completions`.

use clap_complete::Shell;

use super::{Status, output};

/// Print a script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(mcp-lab completions bash)                                 in ~/.bashrc
  mcp-lab completions powershell | Out-String | Invoke-Expression    in $PROFILE
  mcp-lab completions fish > ~/.config/fish/completions/mcp-lab.fish")]
pub struct Args {
    shell: Shell,
}

pub fn run(args: &Args, mut cli: clap::Command) -> anyhow::Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut cli, "mcp-lab", &mut script);
    output::print(&String::from_utf8_lossy(&script))?;
    Ok(Status::Fine)
}
