//! The runs of records that one message could be, each judged by itself.
//!
//! A score is the natural logarithm of how much likelier the records are if they hold the
//! message than if they are other traffic.

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr};
use std::ops::RangeInclusive;

use super::size::{Expectation, Overheads, Sizes};
use super::wire::{FULL, Peer, Wire};
use crate::capture::clock::{Clock, Sighting};
use crate::capture::logged::{Logged, Track};
use crate::jsonrpc::Kind;
use crate::mcp::Party::{Client, Server};

/// How many records on the causal side of a message's time are looked at, and how many on the other.
const REACH: (usize, usize) = (28, 3);
/// A size score that makes it pointless to ask what compression would give.
const GOOD_FIT: f64 = 4.5;

/// How long before its frames a message may well be logged, or how long after them, in seconds.
const EDGE: (f64, f64) = (0.3, 0.05);

/// One track set against one peer.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub track: &'a Track<'a>,
    pub sizes: &'a Sizes<'a>,
    pub wire: &'a Wire<'a>,
    pub peer: &'a Peer,
    /// The addresses that clients have in the capture. A logged socket counts only if it is on
    /// one of them: behind NAT the capture sees other addresses and ports than the program does.
    pub clients: &'a HashSet<IpAddr>,
    /// The units that other tracks have taken.
    pub taken: &'a [bool],
    /// Of the capture, in seconds.
    pub length: f64,
}

/// What is believed of the two programs and their clocks. Each pass over the log improves it.
#[derive(Clone, Debug)]
pub struct Model {
    pub clock: Clock,
    /// By direction.
    pub overheads: [Overheads; 2],
    /// The share of responses that come as the reply to their request. With the old HTTP+SSE
    /// transport none does: they all come down one stream.
    pub direct_replies: f64,
}

#[derive(Clone, Debug)]
pub struct Candidate {
    pub run: RangeInclusive<usize>,
    pub size_score: f64,
    /// For its time, and its place in the connection.
    pub other_score: f64,
}

impl Model {
    pub fn new(clock: Clock, direct_replies: f64) -> Self {
        Self { clock, overheads: [Client, Server].map(Overheads::new), direct_replies }
    }
}

impl Candidate {
    pub fn score(&self) -> f64 {
        self.size_score + self.other_score
    }
}

impl Scene<'_> {
    /// The runs that begin (for what the log's writer sent) or end (for what it received) near
    /// the message's time, or at one of the `hinted` units.
    pub fn candidates(&self, model: &Model, place: usize, hinted: &[usize]) -> Vec<Candidate> {
        let message = &self.track.messages[place];
        let sent = model.clock.sends(message.sender);
        let timeline = self.peer.timeline(message.sender);
        let at = message.at - model.clock.offset;
        let tolerance = model.clock.tolerance(message.at);
        let position = |at: f64| timeline.partition_point(|(ready, _)| *ready < at);
        let (before, after) = if sent { (REACH.1, REACH.0) } else { REACH };
        let (middle, most) = (position(at), 2 * REACH.0);
        let from = position(at - tolerance).saturating_sub(before).max(middle.saturating_sub(most));
        let near = &timeline[from..(position(at + tolerance) + after).min(middle + most).min(timeline.len())];
        let mut anchors: Vec<usize> = near.iter().map(|(_, unit)| *unit).chain(hinted.iter().copied()).collect();
        anchors.sort_unstable();
        anchors.dedup();
        anchors.retain(|&unit| self.may_carry(message, unit));

        // Where records are few, one at the right time says more.
        let busy = near.last().zip(near.first()).map_or(0.0, |(last, first)| last.0.max(at) - first.0.min(at));
        // A coarse clock says little either way.
        let rate = (near.len() as f64 / busy.max(1e-3)).min(0.5 / tolerance).clamp(1.0, 200.0);

        let overheads = &model.overheads[message.sender as usize];
        let mut expectation = overheads.expect(self.sizes, place);
        let mut lengths = self.sizes.distinct(place);
        // The log may hold a little more than was sent.
        lengths.insert(0, lengths[0] - lengths[0] / 8);
        let list = |expectation: &Expectation<'_>, lengths: &[u64]| {
            let mut found = Vec::new();
            for &anchor in &anchors {
                for run in self.runs(anchor, sent, lengths) {
                    let size_score = expectation.score(self.wire.bytes(&run), run.end() - run.start() + 1);
                    let other_score = (self.density(&model.clock, message, &run) / rate).ln();
                    found.push(Candidate { run, size_score, other_score });
                }
            }
            found
        };
        let mut found = list(&expectation, &lengths);
        if overheads.may_compress() && !found.iter().any(|it| it.size_score > GOOD_FIT && it.other_score > 0.0) {
            let estimate = self.sizes.compressed(place);
            expectation.allow_compression(estimate);
            lengths.extend([1, estimate * 3 / 4, estimate, estimate * 5 / 4]);
            lengths.sort_unstable();
            found = list(&expectation, &lengths);
        }
        let best = found.iter().map(Candidate::score).fold(f64::MIN, f64::max);
        found.retain(|candidate| candidate.score() > (best - 20.0).max(-20.0));
        for candidate in &mut found {
            candidate.other_score += self.shape_score(model, place, &candidate.run);
        }
        found
    }

    /// Whether the capture ended between a request and its response, or began between them. The
    /// half that was logged while it ran may then be on the wire just outside it.
    pub fn straddles_an_end(&self, clock: &Clock, place: usize) -> bool {
        let message = &self.track.messages[place];
        let (at, partner_at) = (message.at - clock.offset, message.partner_at.map(|at| at - clock.offset));
        match clock.sends(message.sender) {
            true => self.length - at < EDGE.0 && partner_at.is_none_or(|at| at > self.length),
            false => at < EDGE.1 && partner_at.is_none_or(|at| at < 0.0),
        }
    }

    pub fn sighting(&self, message: &Logged<'_>, run: &RangeInclusive<usize>) -> Sighting {
        let (first, last) = (self.wire.units[*run.start()].first, self.wire.units[*run.end()].ready);
        Sighting { sender: message.sender, logged: message.at, first, last }
    }

    fn socket_of(&self, message: &Logged<'_>) -> Option<(SocketAddr, SocketAddr)> {
        message.socket.filter(|(client, _)| self.clients.contains(&client.ip().to_canonical()))
    }

    fn may_carry(&self, message: &Logged<'_>, unit: usize) -> bool {
        let Some(found) = self.wire.units.get(unit) else { return false };
        let stream = self.wire.connections[found.connection].stream;
        found.sender == message.sender
            && !self.taken[unit]
            && self.socket_of(message).is_none_or(|(client, server)| {
                (client.port(), server.port()) == (stream.client.port(), stream.server.port())
            })
    }

    /// For each length, ascending, the shortest run from the anchor that has it. Each run once.
    fn runs(&self, anchor: usize, forward: bool, lengths: &[u64]) -> impl Iterator<Item = RangeInclusive<usize>> {
        let wire = self.wire;
        // A head in the first record can push the body's last bytes into one more.
        let longest = lengths.last().filter(|_| forward && wire.units[anchor].size >= FULL).map(|length| length + 600);
        let mut covered = 0;
        lengths.iter().copied().chain(longest).filter_map(move |length| {
            if length <= covered {
                return None;
            }
            let run = if forward { wire.run_starting(anchor, length) } else { wire.run_ending(anchor, length) };
            covered = run.as_ref().map_or(u64::MAX, |run| wire.bytes(run));
            run
        })
    }

    fn density(&self, clock: &Clock, message: &Logged<'_>, run: &RangeInclusive<usize>) -> f64 {
        let seen = self.sighting(message, run);
        let unit = &self.wire.units[*run.start()];
        let direct = clock.density(&seen);
        // A call that the log's writer made is on the wire between its two lines.
        let is_own_call = (message.outline.kind == Kind::Response) != clock.sends(message.sender);
        let call = message.partner_at.filter(|_| is_own_call).map_or(f64::MAX, |at| (at - message.at).abs());
        if clock.lag(&seen) > call + clock.tolerance(message.at) + 0.005 {
            return direct * 1e-4;
        }
        // A request that opens a connection waits for the handshakes, but its SYN does not.
        match self.wire.connections[unit.connection].opened {
            Some(first) if unit.turn <= 2 && unit.sender == Client && clock.sends(Client) => {
                let opening = Sighting { first, ..seen };
                // Most connections are opened for their first request, and not ahead of it.
                let is_ahead = unit.turn <= 1 && clock.lag(&opening) < -clock.tolerance(message.at);
                let waited = (seen.first - first) / if unit.turn <= 1 { 3.0 } else { 0.1 };
                (if is_ahead { 0.2 * direct } else { direct })
                    .max(0.5 * clock.density(&opening) / (1.0 + waited * waited))
            }
            _ => direct,
        }
    }

    /// Whether the run looks like a message of this kind, given how TLS and HTTP lay them out.
    fn shape_score(&self, model: &Model, place: usize, run: &RangeInclusive<usize>) -> f64 {
        let message = &self.track.messages[place];
        let (first, last) = (&self.wire.units[*run.start()], &self.wire.units[*run.end()]);
        // A writer fills a record before it begins the next.
        let short = self.wire.units[*run.start()..*run.end()].iter().take(64).filter(|unit| unit.size < FULL).count();
        let mut score = -3.0 * short.min(3) as f64;
        if self.socket_of(message).is_some() {
            score += 2.0;
        }
        if last.is_scrap {
            score -= 2.0;
        }
        if first.may_be_ticket && !first.ends_turn {
            score -= 1.0;
        }
        // Heads and tickets come in the same size again and again.
        let surplus = self.peer.units_sized(last.sender, last.size).saturating_sub(self.sizes.twins(place));
        if run.start() == run.end() {
            score -= (0.7 * f64::from(surplus).ln_1p()).min(2.5);
        }
        let is_multiplexed = self.wire.connections[last.connection].is_multiplexed;
        score
            + match (message.sender, message.outline.kind, last.ends_turn) {
                (Client, _, true) => 0.5,
                (Server, Kind::Response, true) => (0.1 + 1.7 * model.direct_replies).ln(),
                // HTTP/2 has turns only while one call is open at a time.
                (Client, ..) | (Server, Kind::Response, _) if is_multiplexed => -1.0,
                (Client, ..) => -4.0,
                (Server, Kind::Response, _) => (1.0 - model.direct_replies).ln(),
                (Server, ..) => 0.0,
            }
    }
}
