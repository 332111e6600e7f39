use super::*;
use crate::support::{peer, project, start_everything, start_listening};

const EVERYTHING: &str = "
  - subscribe: demo://resource/dynamic/text/1
  - {notification: notifications/message, where: {$.params.data: {contains: Subscribe}}, timeout: 2m}
  - call: toggle-subscriber-updates
  - notification: notifications/resources/updated
    timeout: 2m
    expect: {$.params.uri: 'demo://resource/dynamic/text/1'}
  - {call: trigger-long-running-operation, arguments: {duration: 0.2, steps: 2}, progress: true, within: 2m}
  - {notification: notifications/progress, where: {$.params.progress: 2}, expect: {$.params.total: 2}}
  - wait: 10ms
cleanup:
  - {name: stop, call: toggle-subscriber-updates}
  - unsubscribe: demo://resource/dynamic/text/1";

#[test]
#[ignore = "needs server-everything"]
fn the_everything_server_is_heard_on_each_transport() {
    let lab = Lab::new();
    let check = |target: &[&str]| {
        assert_all_pass(&conform(&lab, EVERYTHING, &[&["--allow-writes", "--format=json"], target].concat()));
    };
    check(&["--", &peer("node/node_modules/.bin/mcp-server-everything")]);
    for transport in ["streamableHttp", "sse"] {
        let (_server, url) = start_everything(&lab, transport);
        check(&[&url]);
    }
}

#[test]
#[ignore = "needs the Python SDK"]
fn the_manuals_script_holds_on_the_python_sdk_in_both_eras_and_under_load() {
    let (lab, python, server) = (Lab::new(), peer("python/bin/python"), project("scripts/peers/jobs_server.py"));
    let manual = std::fs::read_to_string(project("docs/scripts.md")).unwrap();
    let script = manual.split("```yaml").skip(1).find(|block| block.contains("subscribe:")).unwrap();
    let steps = script.split("```").next().unwrap().split_once("steps:").unwrap().1;
    let steps = steps.replace("within: 200ms", "within: 2m").replace(
        "cleanup:",
        "  - notification: notifications/message\n  - notification: notifications/resources/list_changed\ncleanup:",
    );
    let mut command = lab.program(&python);
    command.args([&server, "--http"]);
    let (_running, url) = start_listening(command);
    for target in [vec![url.as_str()], vec!["--", &python, &server]] {
        for era in ERAS {
            let rest = [&[era, "--allow-writes", "--format=json"], &target[..]].concat();
            assert_all_pass(&conform(&lab, &steps, &rest));
            lab.run(&[&["load", "--session=a.yaml", "-c1", "-d0.5", "--max-errors=0"], &rest[..]].concat()).exits(0);
        }
    }
}
