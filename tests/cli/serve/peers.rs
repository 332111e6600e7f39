//! The official clients against our server.

use super::harness::Site;
use crate::support::{BINARY, peer, project, run};

#[test]
#[ignore = "needs the official Python SDK"]
fn the_python_client_books_lists_and_cancels_in_both_eras() {
    for (mode, revision) in [("auto", "2026-07-28"), ("legacy", "2025-11-25")] {
        let site = Site::with_files();
        let server = site.start();
        for (target, id) in [(&[BINARY, "serve"][..], "RES-0001"), (&[&server.url], "RES-0002")] {
            let mut python = site.lab.program(peer("python/bin/python"));
            python.arg(project("scripts/peers/reservations_client.py")).arg(mode).args(target);
            run(python, "").exits(0).prints(&format!("{revision} {id}"));
        }
    }
}

#[test]
#[ignore = "needs Node and the official TypeScript SDK"]
fn the_typescript_client_books_lists_and_cancels() {
    let site = Site::with_files();
    let server = site.start();
    for (target, id) in [(&[BINARY, "serve"][..], "RES-0001"), (&[&server.url], "RES-0002")] {
        let mut node = site.lab.program("node");
        node.arg(project("scripts/peers/reservations_client.mjs")).arg(peer("node/node_modules")).args(target);
        run(node, "").exits(0).prints(id);
    }
}
