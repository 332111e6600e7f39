//! A log's messages, as alignment sees them.

use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;

use jiff::Timestamp;

use super::clock::seconds;
use crate::jsonrpc::{Kind, Payload};
use crate::transcript::{Call, Direction, Event, Record, TransportKind};

/// One line of the log: a message, or a batch.
#[derive(Debug)]
pub struct Logged<'a> {
    /// Its place among the log's records.
    pub index: usize,
    pub record: &'a Record,
    pub payload: &'a Payload,
    /// By the log's clock, in seconds since the capture began.
    pub at: f64,
    pub direction: Direction,
    pub kind: Kind,
    /// For a response, its request's place in the track.
    pub request: Option<usize>,
    /// When its response, or its request, was logged.
    pub partner_at: Option<f64>,
    /// The client's and the server's end of the connection that carried it.
    pub socket: Option<(SocketAddr, SocketAddr)>,
}

/// The messages of one server, in order of time.
#[derive(Debug)]
pub struct Track<'a> {
    pub server: &'a str,
    /// The log says that this server is a local process, so no capture holds its messages.
    pub stdio: bool,
    pub messages: Vec<Logged<'a>>,
}

/// Sorts the messages by server, in the order in which the servers first appear.
pub fn tracks<'a>(records: &'a [Record], calls: &[Call<'a>], origin: Timestamp) -> Vec<Track<'a>> {
    let mut piped = HashSet::new();
    let mut sockets = HashMap::new();
    for record in records {
        if matches!(record.event, Event::Open { transport: TransportKind::Stdio, .. }) {
            piped.insert(record.conversation());
        }
        if let (Some(exchange), Some(http)) = (record.exchange, &record.http)
            && let Some(socket) = http.client_address.zip(http.server_address)
        {
            sockets.insert((record.conversation(), exchange), socket);
        }
    }

    let mut tracks: Vec<Track<'_>> = Vec::new();
    let mut by_name = HashMap::new();
    for (index, record) in records.iter().enumerate() {
        let Some((payload, kind)) = record.payload().zip(record.messages().iter().find_map(Kind::of)) else { continue };
        let (server, stdio) = (&*record.server, piped.contains(&record.conversation()));
        let track = *by_name.entry((server, stdio)).or_insert_with(|| {
            tracks.push(Track { server, stdio, messages: Vec::new() });
            tracks.len() - 1
        });
        tracks[track].messages.push(Logged {
            index,
            record,
            payload,
            at: seconds(origin, record.at),
            direction: record.direction,
            kind,
            request: None,
            partner_at: None,
            socket: record.exchange.and_then(|exchange| sockets.get(&(record.conversation(), exchange)).copied()),
        });
    }

    let mut request_of = vec![None; records.len()];
    let mut partner_at = vec![None; records.len()];
    for (request, response) in calls.iter().filter_map(|call| call.request.zip(call.response)) {
        request_of[response.index] = Some(request.index);
        partner_at[request.index] = Some(seconds(origin, response.record.at));
        partner_at[response.index] = Some(seconds(origin, request.record.at));
    }
    let mut place_of = vec![None; records.len()];
    for track in &mut tracks {
        track.messages.sort_by(|a, b| a.at.total_cmp(&b.at));
        for (place, message) in track.messages.iter_mut().enumerate() {
            place_of[message.index] = Some(place);
            message.partner_at = partner_at[message.index];
            message.request = request_of[message.index].and_then(|index| place_of[index]).filter(|&at| at < place);
        }
    }
    tracks
}

impl Track<'_> {
    /// The tick of the log's clock, in seconds: some programs write milliseconds, or whole seconds.
    pub fn resolution(&self) -> f64 {
        let divides = |tick: i32| self.messages.iter().all(|message| message.record.at.subsec_nanosecond() % tick == 0);
        let tick = [1_000_000_000, 100_000_000, 10_000_000, 1_000_000].into_iter().find(|&tick| divides(tick));
        tick.map_or(0.0, |tick| f64::from(tick) / 1e9)
    }

    /// The places of the messages logged from one time to another.
    pub fn between(&self, from: f64, to: f64) -> std::ops::Range<usize> {
        let start = self.messages.partition_point(|message| message.at < from);
        start..self.messages.partition_point(|message| message.at <= to).max(start)
    }
}
