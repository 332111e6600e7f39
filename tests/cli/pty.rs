//! A command on a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use nix::pty::{Winsize, openpty};

use crate::support::Running;

/// Only keeps a hang from stopping the suite.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub struct Terminal {
    pub program: Running,
    pub keys: File,
    output: mpsc::Receiver<Vec<u8>>,
    unread: Vec<u8>,
}

impl Terminal {
    pub fn open(mut command: Command) -> Self {
        let pty = openpty(&Winsize { ws_row: 40, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
        let end = || pty.slave.try_clone().unwrap();
        command.env("TERM", "xterm").env_remove("NO_COLOR").stdin(end()).stdout(end()).stderr(end());
        let program = Running(command.spawn().unwrap());
        let mut screen = File::from(pty.master.try_clone().unwrap());
        let (show, output) = mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = screen.read(&mut buffer)
                && show.send(buffer[..length].to_vec()).is_ok()
            {}
        });
        Self { program, keys: pty.master.into(), output, unread: Vec::new() }
    }

    /// Waits for these words, and then presses these keys.
    #[track_caller]
    pub fn on(&mut self, words: &str, keys: &str) -> &mut Self {
        self.until(words);
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits for these words, and gives what was shown before them.
    #[track_caller]
    pub fn until(&mut self, words: &str) -> String {
        loop {
            if let Some(at) = memchr::memmem::find(&self.unread, words.as_bytes()) {
                let shown: Vec<_> = self.unread.drain(..at + words.len()).collect();
                return String::from_utf8_lossy(&shown[..at]).into_owned();
            }
            let Ok(more) = self.output.recv_timeout(PATIENCE) else {
                panic!("no `{words}` in {:?}", String::from_utf8_lossy(&self.unread));
            };
            self.unread.extend(more);
        }
    }
}
