//! The rules about features, held against another implementation of the protocol.

use super::{assert_passed, conform, findings};
use crate::support::{Lab, peer, project, start_listening};

#[test]
#[ignore = "needs the Python SDK"]
fn the_python_sdk_is_probed_in_depth_and_fails_no_rule() {
    let (lab, python, server) = (Lab::new(), peer("python/bin/python"), project("scripts/peers/features_server.py"));
    let mut command = lab.program(&python);
    command.args([&server, "--http"]);
    let (_running, url) = start_listening(command);
    for (log, target) in [("http.log", vec![url.as_str()]), ("stdio.log", vec!["--", &python, &server])] {
        // `--only` leaves out the protocol's probes, some of which wait out the timeout on this server.
        conform(&lab, &[&["--only", "tools", "--transcript", log], &target[..]].concat());
        let report = lab.run(&["conform", "--format", "json", "--log", log]).json();
        // The specification asks for an error in the first three cases, and for -32002 up to 2025-11-25.
        let advice = ["completion/unknown-prompt", "pagination/invalid-cursor", "tools/unknown-tool-error"];
        let mut expected = [&advice[..], &["resources/not-found-32002"]].concat();
        expected.sort_unstable();
        assert_eq!(findings(&report), expected);
        assert_passed(
            &report,
            &[
                "completion/result-shape",
                "content/base64",
                "elicitation/answer-validated",
                "elicitation/form-request-shape",
                "elicitation/refusal-handled",
                "mrtr/declared-capability-only",
                "mrtr/state-bound-to-request",
                "progress/increases",
                "prompts/get-result-shape",
                "resources/not-found-32602",
                "sampling/request-shape",
                "subscriptions/id-tagged",
                "tools/header-reachable",
                "tools/structured-matches-schema",
            ],
        );
    }
}
