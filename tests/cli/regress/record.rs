#[cfg(unix)]
use std::io::Read;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use super::*;
use crate::support::start_listening;

#[test]
fn a_session_is_recorded_in_order() {
    let lab = Lab::new();
    let output = record_booking(&lab);
    let recorded = lab.read_lines("booking.ndjson");
    let sent = |direction| {
        let sent = recorded.iter().filter(|line| line["direction"] == direction);
        lines(&sent.filter_map(|line| line.get("message").cloned()).collect::<Vec<_>>())
    };
    assert_eq!((sent("CLIENT_TO_SERVER"), sent("SERVER_TO_CLIENT")), (booking(), output));
    assert_eq!(recorded.last().unwrap()["exit"], json!({"code": 0}));
}

#[test]
fn a_wrong_form_says_the_right_one() {
    let lab = Lab::new();
    run_words(&lab, "record --out a http://127.0.0.1:9/mcp").exits(2).says("--listen");
    run_words(&lab, "record --out a").exits(2).says("-- COMMAND");
    run_words(&lab, "record --out a -- no-such-program").exits(2).says("was not found");
}

#[cfg(unix)]
mod on_unix {
    use std::os::unix::fs::PermissionsExt;
    use std::process::Stdio;

    use super::*;
    use crate::support::Running;

    fn shim(lab: &Lab, options: &str, script: &str) -> std::process::Command {
        lab.command(&[words(&format!("record {options} -- sh -c")), vec![script]].concat())
    }

    #[test]
    fn broken_bytes_stderr_and_the_exit_status_pass_unchanged() {
        let lab = Lab::new();
        let bytes = b"{\"a\":1.0e2 }\r\n\n\xff\xfe no json\nunfinished";
        let mut command = assert_cmd::Command::from_std(shim(&lab, "--out log", "cat; printf oops >&2; exit 7"));
        command.write_stdin(bytes).assert().code(7).stdout(&bytes[..]).stderr("oops");
        let events: Vec<_> = lab.read_lines("log").iter().map(|line| line["event"].clone()).collect();
        for event in ["unparsable", "unfinished", "stderr", "exit"] {
            assert!(events.contains(&event.into()), "{event}: {events:?}");
        }
        assert_eq!(lab.path("log").metadata().unwrap().permissions().mode() & 0o077, 0);
    }

    #[test]
    fn half_a_line_passes_at_once_and_a_signal_reaches_the_server() {
        let lab = Lab::new();
        let mut command = shim(&lab, "--out log", "trap 'exit 9' TERM; printf half; while :; do sleep 1; done");
        let mut running =
            Running(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let mut half = [0; 4];
        running.0.stdout.as_mut().unwrap().read_exact(&mut half).unwrap();
        assert_eq!((&half, stop(running)), (b"half", Some(9)));
    }

    #[test]
    fn secrets_reach_the_server_but_not_the_file() {
        let lab = Lab::new();
        let input = r#"{"password":"first-secret","pin":"second-secret","note":"a third-secret b"}"#.to_owned() + "\n";
        let mut command = shim(&lab, "--out log --redact pin --redact-env THIRD", "cat");
        command.env("THIRD", "third-secret");
        assert_eq!(run(command, input.clone()).exits(0).stdout, input);
        assert!(!lab.read("log").contains("-secret"), "{}", lab.read("log"));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_full_disk_stops_the_recording_and_not_the_traffic() {
        let ran = run(shim(&Lab::new(), "--out /dev/full", "cat"), booking());
        assert_eq!(ran.exits(2).says("recording to /dev/full has stopped").stdout, booking());
    }

    #[test]
    fn a_proxied_session_is_served_again_on_stdio() {
        let lab = Lab::new();
        let (_server, url) = lab.serve_http();
        let (proxy, through) = start_listening(lab.command(&["record", "--out", "log", &url, "--listen", "0"]));
        let direct = lab.run(&["call", &through, "list_rooms", "-H", "Authorization: Bearer first-secret"]).exits(0);
        assert_eq!(stop(proxy), Some(0));
        assert!(!lab.read("log").contains("first-secret") && lab.read("log").contains("Bearer [REDACTED]"));
        assert_eq!(run_words(&lab, "call list_rooms -- LAB replay log").exits(0).stdout, direct.stdout);
    }
}

fn read_until(stream: &mut impl BufRead, end: &str) -> String {
    let mut text = String::new();
    while !text.contains(end) {
        assert!(stream.read_line(&mut text).unwrap() > 0, "no `{end}` in {text}");
    }
    text
}

fn post(url: &str, host: &str) -> BufReader<TcpStream> {
    let mut stream = TcpStream::connect(url.split('/').nth(2).unwrap()).unwrap();
    write!(stream, "POST /mcp HTTP/1.1\r\nHost: {host}\r\nX-Mine: 1\r\nContent-Length: 8\r\n\r\n{{broken\n").unwrap();
    BufReader::new(stream)
}

#[test]
fn an_event_passes_while_its_stream_is_still_open() {
    let lab = Lab::new();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", server.local_addr().unwrap());
    let (_proxy, through) = start_listening(lab.command(&["record", "--out", "log", &url, "--listen", "0"]));
    assert!(read_until(&mut post(&through, "rebound.example"), "\r\n").contains("403"));

    let mut client = post(&through, "localhost");
    let mut served = BufReader::new(server.accept().unwrap().0);
    assert!(read_until(&mut served, "{broken").contains("x-mine: 1"));
    let reply =
        "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nX-Theirs: 2\r\n\r\n: hello\r\ndata:{\"a\": 1}\r\n\r\n";
    served.get_mut().write_all(reply.as_bytes()).unwrap();
    assert!(read_until(&mut client, ": hello\r\ndata:{\"a\": 1}\r\n\r\n").contains("x-theirs: 2"));

    drop((served, server));
    assert!(read_until(&mut post(&through, "localhost"), "could not be reached").contains("502"));
}
