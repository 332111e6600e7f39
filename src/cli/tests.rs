//! Flags of one name are alike in every command.

use clap::{Arg, Command, CommandFactory};
use itertools::Itertools;

use super::Cli;

/// The flags that mean something else than their namesakes, as command, name and meaning. Add none without need.
const OTHER_MEANINGS: &[(&str, &str, &str)] = &[
    ("call", "method", "the request to send, and no filter"),
    ("call", "save", "the media of a result, and no failures"),
    ("capture-demo", "log", "the log to write, which `correlate --log` then reads"),
    ("chat", "yes", "runs tools unasked, and answers no form"),
    ("conform", "log", "a transcript to judge"),
    ("conform", "update", "the snapshots, and no contract"),
    ("correlate", "keylog", "the key log to read"),
    ("correlate", "server", "a host in the capture"),
    ("diff", "server", "a server in a transcript, or a running one"),
    ("load", "session", "the script to repeat"),
    ("log", "server", "a server in the transcript"),
    ("login", "timeout", "the wait for the browser"),
    ("record", "out", "the transcript, which is added to and never goes to stdout"),
    ("replay", "server", "a server in the transcript"),
    ("script", "server", "a server in the transcript"),
    ("serve", "host", "the address to listen on"),
    ("serve", "log", "the server's own log"),
];

/// A command that has the first of these flags has the others too.
const COMPANIONS: &[(&str, &[&str])] = &[
    ("format", &["out"]),
    ("header", &["bearer-env", "ca-cert", "keylog", "server", "config"]),
    ("revision", &["timeout", "start-timeout"]),
    ("transcript", &["timeout", "start-timeout"]),
    ("tools", &["allow-writes", "examples"]),
    ("mask", &["mask-pattern"]),
];

/// What namesakes share.
#[derive(Debug, PartialEq)]
struct Look {
    short: Option<char>,
    value_name: Option<String>,
    heading: Option<String>,
    /// The help as far as its first semicolon or its default. What follows may be the command's own.
    sentence: String,
}

impl Look {
    fn of(flag: &Arg) -> Self {
        let help = flag.get_help().cloned().unwrap_or_default().to_string();
        Self {
            short: flag.get_short(),
            value_name: flag.get_value_names().map(|names| names.iter().join(" ")),
            heading: flag.get_help_heading().map(str::to_owned),
            sentence: help.split([';', '[']).next().unwrap().trim().to_owned(),
        }
    }
}

/// Each as command, name and definition.
fn flags(cli: &Command) -> impl Iterator<Item = (&str, &str, &Arg)> {
    cli.get_subcommands().flat_map(|command| {
        let shown = command.get_arguments().filter(|flag| !flag.is_hide_set());
        shown.filter_map(|flag| Some((command.get_name(), flag.get_long()?, flag)))
    })
}

fn has_other_meaning(command: &str, name: &str) -> bool {
    OTHER_MEANINGS.iter().any(|(listed, flag, _)| (*listed, *flag) == (command, name))
}

#[test]
fn flags_of_one_name_look_the_same() {
    let (cli, mut wrong) = (Cli::command(), Vec::new());
    for (command, name, flag) in flags(&cli) {
        let usual = flags(&cli).find(|(other, same, _)| *same == name && !has_other_meaning(other, name));
        let (other, _, usual) = usual.unwrap_or_else(|| panic!("no --{name} has the usual meaning"));
        let (look, usual) = (Look::of(flag), Look::of(usual));
        if (look != usual) != has_other_meaning(command, name) {
            wrong.push(format!("--{name}\n  {command}: {look:?}\n  {other}: {usual:?}"));
        }
    }
    assert!(wrong.is_empty(), "these differ, or no longer have another meaning:\n{}", wrong.join("\n"));
    for (command, name, _) in OTHER_MEANINGS {
        assert!(flags(&cli).any(|found| (found.0, found.1) == (command, name)), "`{command}` has no --{name}");
    }
}

#[test]
fn a_flag_has_one_name_and_a_letter_one_meaning() {
    let cli = Cli::command();
    for (command, name, flag) in flags(&cli) {
        assert_eq!(flag.get_all_aliases(), None, "{command} --{name}");
        let shares_letter = |other: &Arg| flag.get_short().is_some() && other.get_short() == flag.get_short();
        assert!(flags(&cli).all(|(_, same, other)| same == name || !shares_letter(other)), "{command} --{name}");
    }
}

#[test]
fn a_flag_comes_with_its_companions() {
    let cli = Cli::command();
    for (first, others) in COMPANIONS {
        for ((command, ..), other) in
            flags(&cli).filter(|(_, name, _)| name == first).collect_vec().into_iter().cartesian_product(*others)
        {
            let has_it = flags(&cli).any(|found| (found.0, found.1) == (command, other));
            assert!(has_it, "`{command}` has --{first}, but no --{other}");
        }
    }
}

#[test]
fn every_length_of_time_takes_a_unit() {
    let cli = Cli::command();
    let is_time = |flag: &Arg| Look::of(flag).value_name.is_some_and(|name| name.ends_with("SECONDS"));
    let times = flags(&cli).filter(|(.., flag)| is_time(flag)).collect_vec();
    assert!(times.len() > 10);
    for (command, name, flag) in times {
        let alone = Command::new("test").arg(Arg::new("time").value_parser(flag.get_value_parser().clone()));
        let takes = |typed| alone.clone().try_get_matches_from(["test", typed]).is_ok();
        assert_eq!(
            ["2", "500ms", "3s", "1m30s", "soon"].map(takes),
            [true, true, true, true, false],
            "{command} --{name}"
        );
    }
}
