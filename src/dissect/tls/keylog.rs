//! The NSS key log format, which `SSLKEYLOGFILE` names.

use std::collections::HashMap;

#[derive(Default)]
pub struct KeyLog(HashMap<[u8; 32], Secrets>);

/// One connection's secrets. The pairs are the client's and the server's.
#[derive(Default)]
pub struct Secrets {
    pub master: Option<Vec<u8>>,
    pub handshake: [Option<Vec<u8>>; 2],
    pub traffic: [Option<Vec<u8>>; 2],
}

impl KeyLog {
    /// Gives the number of secrets found. Other lines are skipped, as the format asks.
    pub fn add(&mut self, text: &str) -> usize {
        let mut found = 0;
        for line in text.lines() {
            found += usize::from(self.add_line(line).is_some());
        }
        found
    }

    /// The client random that a line of secrets is about.
    pub fn subject_of(line: &str) -> Option<[u8; 32]> {
        hex(line.split_ascii_whitespace().nth(1)?)?.try_into().ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn get(&self, client_random: &[u8; 32]) -> Option<&Secrets> {
        self.0.get(client_random)
    }

    fn add_line(&mut self, line: &str) -> Option<()> {
        let mut words = line.trim_start_matches('\u{feff}').split_ascii_whitespace();
        let place: fn(&mut Secrets) -> &mut Option<Vec<u8>> = match words.next()? {
            "CLIENT_RANDOM" => |secrets| &mut secrets.master,
            "CLIENT_HANDSHAKE_TRAFFIC_SECRET" => |secrets| &mut secrets.handshake[0],
            "SERVER_HANDSHAKE_TRAFFIC_SECRET" => |secrets| &mut secrets.handshake[1],
            "CLIENT_TRAFFIC_SECRET_0" => |secrets| &mut secrets.traffic[0],
            "SERVER_TRAFFIC_SECRET_0" => |secrets| &mut secrets.traffic[1],
            _ => return None,
        };
        let secret = hex(words.nth(1)?).filter(|secret| matches!(secret.len(), 32 | 48))?;
        *place(self.0.entry(Self::subject_of(line)?).or_default()) = Some(secret);
        Some(())
    }
}

fn hex(text: &str) -> Option<Vec<u8>> {
    let (pairs, []) = text.as_bytes().as_chunks::<2>() else { return None };
    let digit = |byte: u8| char::from(byte).to_digit(16);
    pairs.iter().map(|&[high, low]| Some((digit(high)? * 16 + digit(low)?) as u8)).collect()
}
