//! The README, the pages under `docs/` and `--help` say what the product does.

use std::path::Path;

use regex::Regex;

use crate::support::{Lab, Ran, peer, project, run};

fn commands(help: &str) -> Vec<String> {
    let listed = help.lines().take_while(|line| *line != "Examples:").filter(|line| line.starts_with("  "));
    listed.filter_map(|line| line.split_whitespace().next()).map(str::to_owned).collect()
}

fn pages() -> Vec<(String, String)> {
    let docs = Path::new(&project("docs")).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.filter(|path| path.extension().unwrap() == "md").chain([project("README.md").into()]);
    paths.map(|path| (path.display().to_string(), std::fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_help_has_an_example() {
    let lab = Lab::new();
    let names = commands(&lab.run(&["--help"]).exits(0).prints("Examples:").stdout);
    assert!(names.len() > 10, "{names:?}");
    for name in names {
        lab.run(&[&name, "--help"]).exits(0).prints("Example").prints(&format!("  mcp-lab {name}"));
    }
}

#[test]
fn every_way_to_ask_for_help_shows_the_commands_by_task() {
    let lab = Lab::new();
    let help = lab.run(&["--help"]).exits(0).prints("Test your server:\n  conform ").stdout;
    assert_eq!([lab.run(&["-h"]).stdout, lab.run(&["help"]).stdout, lab.run(&[]).exits(2).stderr], [&*help; 3]);
}

#[test]
fn completions_know_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        Lab::new().run(&["completions", shell]).exits(0).prints("capture-demo").prints("write-baseline");
    }
}

/// The blocks marked `sh` need nothing but the repository. Those that need the user's own server are marked `text`.
#[test]
fn the_readmes_commands_run_with_and_without_ci() {
    for ci in ["", "true"] {
        run_the_readmes_commands(ci);
    }
}

#[test]
#[ignore = "needs the Python SDK"]
fn the_readmes_first_example_shows_real_output() {
    let (lab, readme) = (Lab::new(), std::fs::read_to_string(project("README.md")).unwrap());
    let block = |language: &str| readme.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap();
    lab.write("server.py", block("python"));
    let examples: Vec<_> = block("console").split("$ mcp-lab ").skip(1).collect();
    assert_eq!(examples.len(), 2);
    for (command, shown) in examples.into_iter().map(|example| example.split_once('\n').unwrap()) {
        let words: Vec<_> = command.split(' ').map(|word| word.trim_matches('"')).collect();
        let mut command = lab.command(&words);
        command.env("PATH", peer("python/bin"));
        // The time and the seed are those of one run, and the words of the exception those of one Python.
        let steady = shown.lines().filter(|line| *line != "…");
        let steady = steady.flat_map(|line| line.split(" (").next().unwrap().split("float division by zero"));
        steady.fold(run(command, ""), Ran::prints);
    }
}

fn run_the_readmes_commands(ci: &str) {
    let lab = Lab::new();
    for entry in Path::new(&project("fixtures")).read_dir().unwrap().map(Result::unwrap) {
        lab.write(&format!("fixtures/{}", entry.file_name().display()), std::fs::read(entry.path()).unwrap());
    }
    let readme = std::fs::read_to_string(project("README.md")).unwrap();
    let blocks = readme.split("```sh").skip(1).map(|rest| rest.split("```").next().unwrap());
    let lines = blocks.flat_map(str::lines).map(|line| line.split(" #").next().unwrap());
    let mut ran = 0;
    for words in lines.filter_map(|line| line.strip_prefix("mcp-lab ").or(line.strip_prefix("cargo run --release -- ")))
    {
        let mut command = lab.command(&words.split_whitespace().collect::<Vec<_>>());
        command.env("CI", ci);
        run(command, "").exits(0);
        ran += 1;
    }
    assert!(ran >= 8, "only {ran} commands were found");
}

#[test]
fn every_flag_in_a_documented_command_exists() {
    let lab = Lab::new();
    let helps: Vec<_> = commands(&lab.run(&["--help"]).stdout)
        .into_iter()
        .map(|name| (lab.run(&[&name, "--help"]).stdout, name))
        .collect();
    let (typed, flag) = (Regex::new(r"mcp-lab ([a-z-]+) ([^`|#\n]*)").unwrap(), Regex::new(r"--[a-z][a-z-]*").unwrap());
    for (path, page) in pages() {
        for found in typed.captures_iter(&page) {
            let Some((help, _)) = helps.iter().find(|(_, name)| *name == found[1]) else {
                continue;
            };
            let ours = format!(" {}", &found[2]);
            for flag in flag.find_iter(ours.split(" -- ").next().unwrap()) {
                assert!(help.contains(flag.as_str()), "{path}: `{}` has no {}", &found[1], flag.as_str());
            }
        }
    }
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let link = Regex::new(r"\]\(([^):#]+)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "")
    };
    for (path, page) in pages() {
        for found in link.captures_iter(&page) {
            let target = Path::new(&path).with_file_name(&found[1]);
            let has = |wanted: &str| {
                let page = std::fs::read_to_string(&target).unwrap();
                page.lines().any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            let is_there = target.exists() && found.get(2).is_none_or(|wanted| has(wanted.as_str()));
            assert!(is_there, "{path} links to {}", &found[0]);
        }
    }
}
