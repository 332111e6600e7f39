//! An interrupted session cleans up, and no server outlives us.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Barrier};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::any_input::mock::Mock;
use crate::support::{Lab, Running};

const SCRIPT: &str = "
steps:
  - {request: a, capture: {id: $.result.id}}
  - request: ping
cleanup:
  - {notify: undo, params: {id: '${id}'}}
  - {request: a}
";

/// A session whose requests `a` are each announced, and answered only once the test has reached the barrier.
fn start(lab: &Lab, over_http: bool) -> (Running, Receiver<()>, Arc<Barrier>) {
    let ((announce, asked), barrier) = (channel(), Arc::new(Barrier::new(2)));
    let ours = barrier.clone();
    let mock = Mock::new("a", move |reply| {
        announce.send(()).unwrap();
        ours.wait();
        reply.result(r#"{"id":"made-7"}"#)
    });
    lab.write("s.yaml", SCRIPT);
    let mut command = lab.command(&["conform", "--session=s.yaml", "--timeout=600", "--transcript=log"]);
    match over_http {
        true => command.arg(mock.url()),
        false => command.arg("--").args(mock.command()),
    };
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    (Running(command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()), asked, barrier)
}

/// As a terminal does it: to the whole group. Returns once it has been heard.
fn press_ctrl_c(running: &mut Running) {
    killpg(Pid::from_raw(running.0.id() as i32), Signal::SIGINT).unwrap();
    let mut line = String::new();
    BufReader::new(running.0.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
}

#[test]
fn ctrl_c_ends_the_steps_and_the_clean_up_gets_what_the_last_one_captured() {
    for over_http in [false, true] {
        let lab = Lab::new();
        let (mut running, asked, barrier) = start(&lab, over_http);
        asked.recv().unwrap();
        press_ctrl_c(&mut running);
        barrier.wait();
        asked.recv().unwrap();
        barrier.wait();
        assert_eq!(running.0.wait().unwrap().code(), Some(130));
        let log = lab.read("log");
        assert!(log.contains(r#""method":"undo","params":{"id":"made-7"}"#) && !log.contains("ping"), "{log}");
        assert!(!lab.path("s.snap.json").exists());
    }
}

#[test]
fn a_second_ctrl_c_ends_it_at_once() {
    let lab = Lab::new();
    let (mut running, asked, _barrier) = start(&lab, false);
    asked.recv().unwrap();
    press_ctrl_c(&mut running);
    press_ctrl_c(&mut running);
    assert_eq!(running.0.wait().unwrap().code(), Some(130));
    assert!(!lab.read("log").contains("undo"));
}

#[test]
fn a_server_that_ignores_every_hint_does_not_outlive_a_killed_mcp_lab() {
    for command in [&["call"][..], &["record", "--out", "log"]] {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        // A grandchild, as under npx. It speaks first once it has had a request, and so once its start is complete.
        let server = format!("trap '' TERM HUP; exec 3<>/dev/tcp/127.0.0.1/{port}; sleep 600 & read; echo >&3; wait");
        let lab = Lab::new();
        let mut lab_command = lab.command(command);
        lab_command.args(["--", "bash", "-c", &server]).stdin(Stdio::piped());
        let mut running = Running(lab_command.spawn().unwrap());
        std::io::Write::write_all(running.0.stdin.as_mut().unwrap(), b"{}\n").unwrap();
        let (mut socket, _) = listener.accept().unwrap();
        socket.read_exact(&mut [0]).unwrap();
        running.0.kill().unwrap();
        // The socket closes only when `sleep`, which holds it too, is gone.
        socket.set_read_timeout(Some(std::time::Duration::from_secs(120))).unwrap();
        assert_eq!(socket.read_to_end(&mut Vec::new()).unwrap(), 0);
    }
}
