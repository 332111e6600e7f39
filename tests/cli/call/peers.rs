//! Our client against other people's servers.

use crate::support::{BINARY, Lab, peer, project, run, start_everything};

#[test]
#[ignore = "needs server-everything"]
fn the_typescript_server_is_reached_on_all_three_transports() {
    let lab = Lab::new();
    let program = peer("node/node_modules/.bin/mcp-server-everything");
    let ((_streamable, streamable), (_old, old)) =
        (start_everything(&lab, "streamableHttp"), start_everything(&lab, "sse"));
    for target in [&["--", &program][..], &[&streamable], &[&old]] {
        let call = |words: &[&str]| {
            let args = if target[0] == "--" { [&["call"], words, target] } else { [&["call"], target, words] };
            lab.run(&args.concat()).exits(0)
        };
        call(&["get-sum", "a=1.5", "b=2"]).prints("3.5");
        call(&["trigger-long-running-operation", "duration=0.2", "steps=2"]).says("progress: 1 of 2");
        call(&["trigger-elicitation-request", "--answer", "name=Ana"]).prints("Ana");
    }
}

#[test]
#[ignore = "needs mcp-server-git"]
fn the_git_server_is_found_stateless_after_a_ten_second_start() {
    let lab = Lab::new();
    assert!(lab.program("git").args(["init", "-q"]).status().unwrap().success());
    let git = peer("python/bin/mcp-server-git");
    let slowly = ["call", "--format", "json", "--", "sh", "-c", "sleep 10; exec \"$0\" --repository .", &git];
    assert_eq!(lab.run(&slowly).exits(0).json()["revision"], "2026-07-28");
    lab.run(&["call", "git_status", "repo_path=.", "--revision", "2024-11-05", "--", &git])
        .exits(0)
        .prints("No commits");
    lab.run(&["call", "--", &git, "--repository", "/"]).exits(2).says("the end of its stderr");
}

#[test]
#[ignore = "needs server-filesystem"]
fn a_twenty_megabyte_result_arrives_whole() {
    let lab = Lab::new();
    lab.write("big.txt", "0123456789".repeat(2_000_000));
    let filesystem = peer("node/node_modules/.bin/mcp-server-filesystem");
    let ran = lab.run(&["call", "read_text_file", "path=big.txt", "--transcript", "a.log", "--", &filesystem, "."]);
    assert_eq!((ran.status, ran.stdout.len()), (Some(0), 20_000_001), "{}", ran.stderr);
}

#[test]
#[ignore = "needs the official conformance suite"]
fn the_official_client_scenarios_pass() {
    let lab = Lab::new();
    let suite = |args: &[&str]| {
        let mut command = lab.program(peer("node22/bin/node"));
        command.arg(peer("node/node_modules/.bin/conformance")).args(args);
        run(command, "").exits(0)
    };
    let client = format!("python3 {} {BINARY}", project("scripts/peers/official_client.py"));
    let listing = suite(&["list", "--client"]).stdout;
    let mut played = 0;
    for revision in ["2025-11-25", "2026-07-28"] {
        for line in listing.lines().filter(|line| line.contains(revision) && !line.contains("auth/")) {
            let scenario = line.split_whitespace().nth(1).unwrap();
            let ran = suite(&["client", "--command", &client, "--scenario", scenario, "--spec-version", revision]);
            assert!((ran.stdout + &ran.stderr).contains(" 0 failed, 0 warnings"), "{scenario} in {revision}");
            played += 1;
        }
    }
    assert_eq!(played, 13);
}

#[test]
#[ignore = "needs server-everything"]
fn the_typescript_servers_resources_prompts_and_images_are_reached() {
    let lab = Lab::new();
    let (_server, url) = start_everything(&lab, "streamableHttp");
    let call = |words: &[&str]| lab.run(&[&["call", &url], words].concat());
    let template = "demo://resource/dynamic/text/{resourceId}";
    call(&["--resources"]).exits(0).prints(template);
    call(&["--resource", template, "resourceId=7"]).exits(0).prints("Resource 7");
    call(&["--prompt", "args-prompt", "city=Antigua"]).exits(0).prints("Antigua");
    call(&["get-sum", "--usage"]).exits(0).prints("a  number, required");
    call(&["get-tiny-image", "--save", "images/"]).exits(0);
    assert!(std::fs::read(lab.path("images/image-1.png")).unwrap().starts_with(b"\x89PNG"));
}

#[test]
#[ignore = "needs the Python SDK"]
fn a_refusal_for_want_of_forms_names_the_flags() {
    let (python, server) = (peer("python/bin/python"), project("scripts/peers/features_server.py"));
    Lab::new().run(&["call", "greet", "--", &python, &server]).exits(1).says("-32021").says("add --answer");
}
