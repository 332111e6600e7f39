//! The stdio shim. Each pipe has a plain thread that blocks on it, which wakes faster than a runtime.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use jiff::Timestamp;

use super::RecordWriter;
use crate::framing::{LineDecoder, MESSAGE_LIMIT};
use crate::jsonrpc::Payload;
use crate::mcp::Party::{self, Client, Server};
use crate::sys::process::{ProcessSpec, ProcessTree, SpawnError};
use crate::transcript::{Event, Exit, Record};
use crate::transport::{Recorder, StderrLines, Tap};

const POLL_TIME: Duration = Duration::from_millis(1);
/// How many polls a pipe may stay open and silent once the server has gone.
const MOST_IDLE_POLLS: usize = 500;

/// A server that is joined to a client's streams.
pub struct Shim {
    pub server: ProcessTree,
    tap: Tap,
    writer: RecordWriter,
    outputs: [Pumping; 2],
}

#[derive(Debug, thiserror::Error)]
pub enum ShimError {
    #[error(transparent)]
    Spawn(#[from] SpawnError),
    #[error("the standard streams could not be joined to the server's")]
    Streams(#[from] io::Error),
}

struct Pump {
    from: File,
    to: File,
    sender: Party,
    tap: Tap,
    writer: RecordWriter,
}

enum Lines {
    Protocol(LineDecoder),
    Stderr(StderrLines),
}

struct Pumping {
    thread: JoinHandle<()>,
    has_bytes_in_hand: Arc<AtomicBool>,
}

impl Shim {
    /// `client` is the client's side: stdin, stdout and stderr.
    pub fn start(
        process: &ProcessSpec,
        client: [File; 3],
        (recorder, name): (&Recorder, &str),
        writer: RecordWriter,
    ) -> Result<Self, ShimError> {
        let (server, pipes) = process.spawn()?;
        let tap = recorder.open_process(name, process);
        #[cfg(unix)]
        let theirs = [pipes.stdin.into_owned_fd(), pipes.stdout.into_owned_fd(), pipes.stderr.into_owned_fd()];
        #[cfg(windows)]
        let theirs =
            [pipes.stdin.into_owned_handle(), pipes.stdout.into_owned_handle(), pipes.stderr.into_owned_handle()];
        let ([stdin, stdout, stderr], [to_server, from_server, server_stderr]) = (client, theirs);
        let pump = |from: File, to: File, sender, lines| {
            Pump { from, to, sender, tap: tap.clone(), writer: writer.clone() }.start(lines)
        };
        let messages = || Lines::Protocol(LineDecoder::new(MESSAGE_LIMIT));
        pump(stdin, to_server?.into(), Client, messages());
        let outputs = [
            pump(from_server?.into(), stdout, Server, messages()),
            pump(server_stderr?.into(), stderr, Server, Lines::Stderr(StderrLines::default())),
        ];
        Ok(Self { server, tap, writer, outputs })
    }

    /// Once the server has exited, ends what it left running and passes on the rest of its output.
    pub async fn drain(&mut self) {
        self.server.kill();
        let mut idle_polls = 0;
        while idle_polls < MOST_IDLE_POLLS && !self.outputs.iter().all(|output| output.thread.is_finished()) {
            idle_polls += usize::from(!self.outputs.iter().any(|output| output.has_bytes_in_hand.load(Relaxed)));
            tokio::time::sleep(POLL_TIME).await;
        }
    }

    pub fn finish(self, exit: Exit) {
        self.writer.write(&self.tap, Record::new(Timestamp::now(), Server, Event::Exit(exit)));
        self.writer.flush();
    }
}

impl Pump {
    fn start(self, lines: Lines) -> Pumping {
        let has_bytes_in_hand = Arc::<AtomicBool>::default();
        let flag = has_bytes_in_hand.clone();
        Pumping { thread: thread::spawn(move || self.run(lines, &flag)), has_bytes_in_hand }
    }

    /// Returning closes both ends, so that the peers see each other's leaving.
    fn run(mut self, mut lines: Lines, has_bytes_in_hand: &AtomicBool) {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(count @ 1..) = with_retries(|| self.from.read(&mut buffer)) {
            has_bytes_in_hand.store(true, Relaxed);
            self.record(&mut lines, &buffer[..count]);
            let is_passed = self.pass(&buffer[..count]);
            has_bytes_in_hand.store(false, Relaxed);
            self.writer.wake();
            if !is_passed {
                break;
            }
        }
        self.record(&mut lines, b"");
        self.writer.wake();
    }

    fn pass(&mut self, mut bytes: &[u8]) -> bool {
        while !bytes.is_empty() {
            let Ok(count @ 1..) = with_retries(|| self.to.write(bytes)) else { return false };
            bytes = &bytes[count..];
        }
        true
    }

    /// No bytes mean the end.
    fn record(&self, lines: &mut Lines, bytes: &[u8]) {
        match lines {
            Lines::Stderr(lines) => lines.push(bytes, |_, kept| {
                if let Some(line) = kept {
                    self.queue(Event::Stderr(line));
                }
            }),
            Lines::Protocol(lines) if bytes.is_empty() => {
                if let Some(rest) = lines.finish() {
                    self.queue(Event::Unfinished(Payload::new(rest)));
                }
                self.queue(Event::End { error: None });
            }
            Lines::Protocol(lines) => {
                lines.push(bytes);
                while let Some(line) = lines.pop() {
                    self.queue(match line {
                        Ok(line) => Event::Message(Payload::new(line)),
                        Err(too_long) => Event::Limit(too_long.to_string()),
                    });
                }
            }
        }
    }

    fn queue(&self, event: Event) {
        self.writer.queue(&self.tap, Record::new(Timestamp::now(), self.sender, event));
    }
}

/// A host may hand over pipes that it has made non-blocking.
fn with_retries(mut attempt: impl FnMut() -> io::Result<usize>) -> io::Result<usize> {
    loop {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => thread::sleep(POLL_TIME),
            outcome => return outcome,
        }
    }
}
