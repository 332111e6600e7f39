//! The first screen of help, which shows the commands by task.

use std::fmt::Write as _;

use clap::Command;

/// In the order of the screen, with a server author's commands first.
const GROUPS: &[(&str, &[&str])] = &[
    ("Test your server", &["conform", "fuzz", "load", "diff"]),
    ("Use any server", &["call", "chat", "servers", "login", "logout"]),
    ("Work with recorded traffic", &["record", "log", "replay", "script"]),
    ("Study packet captures", &["capture-demo", "correlate"]),
    ("Set up", &["serve", "data", "completions"]),
];

const EXAMPLES: &str = "\
Examples:
  mcp-lab conform -- python server.py          check a server over stdio
  mcp-lab conform http://localhost:8000/mcp    check a server over HTTP
  mcp-lab conform --server builtin             check the built-in server

`mcp-lab COMMAND --help` shows its flags, and `mcp-lab --version` the version.
Exit status: 0 fine, 1 findings, 2 could not run.";

/// clap has one heading for all commands, so its template is given the list as text.
pub fn grouped(cli: Command) -> Command {
    let (heading, literal) = (cli.get_styles().get_header(), cli.get_styles().get_literal());
    let width = cli.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or_default();
    let mut template = "{about}\n\n{usage-heading} {usage}\n\n".to_owned();
    for (title, names) in GROUPS {
        let _ = writeln!(template, "{heading}{title}:{heading:#}");
        for command in names.iter().filter_map(|name| cli.find_subcommand(name)) {
            let (name, about) = (command.get_name(), command.get_about().cloned().unwrap_or_default());
            let _ = writeln!(template, "  {literal}{name:width$}{literal:#}  {about}");
        }
    }
    cli.help_template(format!("{template}\n{EXAMPLES}"))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use itertools::Itertools;

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn every_command_is_in_one_group() {
        let cli = Cli::command();
        let commands = cli.get_subcommands().map(Command::get_name).sorted().collect_vec();
        assert_eq!(commands, GROUPS.iter().flat_map(|(_, names)| *names).copied().sorted().collect_vec());
    }

    #[test]
    fn the_first_help_fits_a_screen() {
        let help = grouped(Cli::command()).render_long_help().to_string();
        assert!(help.lines().count() <= 36 && help.lines().all(|line| line.len() < 80), "{help}");
    }
}
