//! Chooses a candidate for every message at once.
//!
//! The log is read in order, and the few best ways of placing it so far are kept. They differ
//! only in their latest messages: older choices are settled, so the work for each message is bounded.

use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};

use foldhash::fast::RandomState;

use super::candidates::{Candidate, Model, Scene};
use crate::mcp::Party::{self, Client, Server};

/// How many ways are kept, and how far behind the best one may fall.
const WIDTH: usize = 24;
const MOST_BEHIND: f64 = 11.0;
/// A choice stays open for at least this many messages.
const DEPTH: usize = 16;
/// A rival within this score of the best (odds of 1 to 9) makes a choice ambiguous.
const CLOSE: f64 = 2.2;
/// The score of a message that was logged while the capture ran, and is not in it.
pub const MISSING: f64 = -6.0;

#[derive(Clone, Debug)]
pub struct Choice {
    pub run: RangeInclusive<usize>,
    pub shared: Shared,
}

/// The messages that lie together in some records, up to and including the chosen one.
#[derive(Clone, Copy, Debug)]
pub struct Shared {
    pub first_unit: usize,
    compact: u64,
    pub messages: u32,
    pub size_score: f64,
}

#[derive(Debug, Default)]
pub struct Path {
    /// The place in the track of the first of `choices`.
    pub start: usize,
    pub choices: Vec<Option<Choice>>,
    /// For each choice, whether it had a close rival.
    pub contested: Vec<bool>,
    pub score: f64,
}

struct Node {
    parent: usize,
    choice: Option<Choice>,
    score: f64,
}

struct Beam<'a> {
    scene: Scene<'a>,
    model: &'a Model,
    settled: Path,
    /// The latest settled choice in each unit, and in each direction.
    owners: HashMap<usize, usize, RandomState>,
    latest: [Option<usize>; 2],
    /// A layer for each open message, best first.
    layers: Vec<Vec<Node>>,
}

/// Places these messages of the track. Those in `expected` ought to be in the capture.
pub fn search(scene: Scene<'_>, model: &Model, messages: Range<usize>, expected: &Range<usize>) -> Path {
    let settled = Path { start: messages.start, contested: vec![false; messages.len()], ..Path::default() };
    let mut beam = Beam { scene, model, settled, owners: HashMap::default(), latest: [None; 2], layers: Vec::new() };
    for place in messages {
        let is_due = expected.contains(&place) && !scene.straddles_an_end(&model.clock, place);
        beam.extend(place, if is_due { MISSING } else { 0.0 });
        if beam.layers.len() >= 2 * DEPTH {
            beam.settle(DEPTH);
        }
    }
    beam.settle(beam.layers.len());
    beam.settled
}

impl Path {
    /// Each placed message's place in the track, with its choice.
    pub fn placed(&self) -> impl Iterator<Item = (usize, &Choice)> {
        self.choices.iter().enumerate().filter_map(|(at, choice)| Some((self.start + at, choice.as_ref()?)))
    }

    pub fn choice(&self, place: usize) -> Option<&Choice> {
        self.choices.get(place.checked_sub(self.start)?)?.as_ref()
    }
}

/// Whether the second unit is where HTTP would put the reply to a request in the first.
pub fn is_direct_reply(scene: &Scene<'_>, request: usize, reply: usize) -> bool {
    let (request, reply) = (&scene.wire.units[request], &scene.wire.units[reply]);
    request.connection == reply.connection
        && (request.turn == reply.turn || scene.wire.connections[reply.connection].is_multiplexed)
}

impl Beam<'_> {
    fn extend(&mut self, place: usize, missing: f64) {
        let message = &self.scene.track.messages[place];
        let root = [Node { parent: 0, choice: None, score: self.settled.score }];
        let ways = self.layers.last().map_or(&root[..], Vec::as_slice);

        let contexts: Vec<_> = (0..ways.len())
            .map(|way| (self.previous(way, message.sender), message.request.and_then(|at| self.choice(way, at))))
            .collect();
        let mut hinted = Vec::new();
        for (previous, request) in contexts.iter().take(4) {
            hinted.extend(previous.iter().flat_map(|choice| *choice.run.end()..choice.run.end() + 4));
            let asked = request.filter(|_| message.sender == Server);
            hinted.extend(asked.and_then(|choice| self.scene.wire.end_of_reply(*choice.run.end())));
        }
        let mut candidates = self.scene.candidates(self.model, place, &hinted);
        candidates.sort_by(|a, b| b.score().total_cmp(&a.score()));
        let owners: Vec<_> = candidates.iter().map(|candidate| self.settled_in(&candidate.run)).collect();

        let mut nodes = Vec::new();
        let mut best = f64::MIN;
        let mut open = Vec::new();
        for (way, (node, (previous, request))) in ways.iter().zip(contexts).enumerate() {
            nodes.push(Node { parent: way, choice: None, score: node.score + missing });
            best = best.max(node.score + missing);
            open.clear();
            open.extend(self.history(way).flatten().filter(|choice| self.direction_of(choice) == message.sender));
            for (candidate, owner) in candidates.iter().zip(&owners) {
                // Neither a reply's place nor sharing records adds more than this.
                if node.score + candidate.score() + 6.0 < best - MOST_BEHIND {
                    break;
                }
                let overlaps =
                    |it: &&Choice| it.run.start() <= candidate.run.end() && candidate.run.start() <= it.run.end();
                let occupant = open.iter().copied().find(overlaps).or(*owner);
                let Some((choice, gain)) = self.place(place, candidate, occupant) else { continue };
                let score = node.score
                    + gain
                    + self.order_score(&choice, previous)
                    + self.reply_score(place, &choice, request, previous);
                if score > best - MOST_BEHIND {
                    best = best.max(score);
                    nodes.push(Node { parent: way, choice: Some(choice), score });
                }
            }
        }
        nodes.retain(|node| node.score > best - MOST_BEHIND);
        nodes.sort_by(|a, b| b.score.total_cmp(&a.score));
        self.layers.push(nodes);
        self.mark_rivals(WIDTH, self.layers.len());
        self.layers.last_mut().into_iter().for_each(|nodes| nodes.truncate(WIDTH));
    }

    /// The choice of a candidate and its score: alone in its records, or behind their occupant.
    fn place(&self, place: usize, candidate: &Candidate, occupant: Option<&Choice>) -> Option<(Choice, f64)> {
        let (first, last) = (*candidate.run.start(), *candidate.run.end());
        let compact = self.scene.sizes.compact(place);
        let Some(Choice { run, shared: before }) = occupant else {
            let shared = Shared { first_unit: first, compact, messages: 1, size_score: candidate.size_score };
            return Some((Choice { run: first..=last, shared }, candidate.score()));
        };
        let unit = &self.scene.wire.units[last];
        let is_multiplexed = self.scene.wire.connections[unit.connection].is_multiplexed;
        if last < *run.end() || (unit.sender == Client && !is_multiplexed) {
            return None;
        }
        let (compact, messages) = (before.compact + compact, before.messages + 1);
        let bytes = self.scene.wire.bytes(&(before.first_unit..=last));
        let size_score = self.model.overheads[unit.sender as usize].shared_score(compact, messages, bytes);
        let shared = Shared { first_unit: before.first_unit, compact, messages, size_score };
        // A record's time speaks for the first message in it. For the next it only fails to object.
        let gain = candidate.other_score.min(1.0) + size_score - before.size_score - 1.0;
        Some((Choice { run: *run.end()..=last, shared }, gain))
    }

    /// A program reads and writes one connection in order. Between connections and between
    /// HTTP/2 streams it mostly does.
    fn order_score(&self, choice: &Choice, previous: Option<&Choice>) -> f64 {
        let Some(previous) = previous else { return 0.0 };
        let (now, before) = (&self.scene.wire.units[*choice.run.end()], &self.scene.wire.units[*previous.run.end()]);
        if now.connection != before.connection {
            return if now.ready < before.ready { -1.0 } else { 0.0 };
        }
        match (choice.run.end() < previous.run.end(), self.scene.wire.connections[now.connection].is_multiplexed) {
            (false, _) => 0.0,
            (true, true) => -2.5,
            (true, false) => -6.0,
        }
    }

    fn reply_score(&self, place: usize, choice: &Choice, request: Option<&Choice>, previous: Option<&Choice>) -> f64 {
        let Some(request) = request else {
            // A connection that was captured from its start holds the request too.
            let connection = &self.scene.wire.connections[self.scene.wire.units[*choice.run.end()].connection];
            let was_tried = self.scene.track.messages[place].request.is_some_and(|at| at >= self.settled.start);
            return if was_tried && connection.opened.is_some() { MISSING } else { 0.0 };
        };
        let (asked, reply) = (&self.scene.wire.units[*request.run.end()], &self.scene.wire.units[*choice.run.end()]);
        if reply.ready < asked.first {
            -12.0
        } else if reply.sender == Client {
            0.0
        } else if !is_direct_reply(&self.scene, *request.run.end(), *choice.run.end()) {
            let stays = previous.is_none_or(|it| self.scene.wire.units[*it.run.end()].connection == reply.connection);
            let indirect = 1.0 - self.model.direct_replies;
            (indirect * indirect * if stays { 8.0 } else { 1.0 }).ln()
        } else if self.scene.wire.connections[reply.connection].is_multiplexed {
            0.5
        } else {
            (8.0 * self.model.direct_replies).ln()
        }
    }

    /// Fixes the oldest open choices as the best way has them, and drops the ways that differ.
    fn settle(&mut self, count: usize) {
        if count == 0 {
            return;
        }
        self.mark_rivals(1, count);
        let ancestor =
            |beam: &Self, way: usize| beam.layers[count..].iter().rev().fold(way, |at, layer| layer[at].parent);
        let kept = ancestor(self, 0);
        let last = self.layers.len() - 1;
        let agree: Vec<bool> = (0..self.layers[last].len()).map(|way| ancestor(self, way) == kept).collect();
        self.settled.score = self.layers[count - 1][kept].score;
        let mut choices: Vec<_> =
            self.history(0).skip(self.layers.len() - count).map(Option::<&Choice>::cloned).collect();
        while let Some(choice) = choices.pop() {
            if let Some(choice) = &choice {
                let at = self.settled.choices.len();
                self.owners.extend(choice.run.clone().map(|unit| (unit, at)));
                self.latest[self.direction_of(choice) as usize] = Some(at);
            }
            self.settled.choices.push(choice);
        }
        let mut agree = agree.into_iter();
        self.layers[last].retain(|_| agree.next().unwrap_or_default());
        self.layers.drain(..count);
    }

    /// Notes where the close ones among the ways from `first_way` on end a message elsewhere than
    /// the best does, among the `count` oldest open messages.
    fn mark_rivals(&mut self, first_way: usize, count: usize) {
        let Some(ways) = self.layers.last() else { return };
        let frame =
            |choice: Option<&Choice>| choice.and_then(|it| self.scene.wire.units[*it.run.end()].span.frames.last());
        let mut contested = Vec::new();
        for way in (first_way..ways.len()).take_while(|&way| ways[way].score > ways[0].score - CLOSE) {
            let both = (0..self.layers.len()).rev().zip(self.history(0).zip(self.history(way)));
            contested
                .extend(both.filter(|(at, (best, rival))| *at < count && frame(*best) != frame(*rival)).map(|it| it.0));
        }
        for at in contested {
            self.settled.contested[self.settled.choices.len() + at] = true;
        }
    }

    /// The open choices of one way, latest first.
    fn history(&self, way: usize) -> impl Iterator<Item = Option<&Choice>> {
        self.layers.iter().rev().scan(way, |at, layer| {
            let node = &layer[*at];
            *at = node.parent;
            Some(node.choice.as_ref())
        })
    }

    fn choice(&self, way: usize, place: usize) -> Option<&Choice> {
        let open = self.settled.start + self.settled.choices.len();
        match place.checked_sub(open) {
            Some(layer) => self.history(way).nth(self.layers.len().checked_sub(layer + 1)?)?,
            None => self.settled.choice(place),
        }
    }

    fn previous(&self, way: usize, sender: Party) -> Option<&Choice> {
        let open = self.history(way).flatten().find(|choice| self.direction_of(choice) == sender);
        open.or_else(|| self.settled.choices[self.latest[sender as usize]?].as_ref())
    }

    fn settled_in(&self, run: &RangeInclusive<usize>) -> Option<&Choice> {
        let owner = [run.end(), run.start()].into_iter().find_map(|unit| self.owners.get(unit))?;
        self.settled.choices[*owner].as_ref()
    }

    fn direction_of(&self, choice: &Choice) -> Party {
        self.scene.wire.units[*choice.run.end()].sender
    }
}
