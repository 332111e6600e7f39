//! Places logged messages in traffic that cannot be read, by order, direction, size and time.
//!
//! [`guess`] proposes peers and clock offsets. For each, [`beam`] places a stretch of the log,
//! the clock and the overheads are learned from that, and it places the stretch again. The best
//! fit, if it is too good for chance, is carried over the whole log. `docs/correlation.md` has more.

mod beam;
mod candidates;
mod guess;
mod size;
mod wire;

use std::collections::HashSet;
use std::net::IpAddr;
use std::ops::Range;

use jiff::Timestamp;

use self::beam::{Choice, Path};
use self::candidates::{Model, Scene};
use self::guess::Guess;
use self::size::{Overheads, Sizes};
use self::wire::Wire;
use super::clock::{Clock, OPENING, Sighting};
use super::logged::Track;
use super::{Confidence, Place};
use crate::dissect::{Capture, Span};
use crate::mcp::Party::{Client, Server};

/// How many messages a guess is tried on.
const TRIAL: usize = 120;
/// The score that a fit needs in all: odds of some 3,000 to 1.
const ENOUGH: f64 = 8.0;
/// A score for each message that leaves no doubt, so that no other offset need be tried.
const OVERWHELMING: f64 = 5.0;

/// The unread streams of a capture, and which of their records a log has claimed.
pub struct Sealed<'a> {
    wire: Wire<'a>,
    clients: HashSet<IpAddr>,
    taken: Vec<bool>,
    /// Of the capture, in seconds.
    length: f64,
}

#[derive(Debug)]
pub struct Match {
    pub clock: Clock,
    pub score: f64,
    peer: usize,
    path: Path,
}

struct Fit {
    peer: usize,
    model: Model,
    path: Path,
    /// The path's score, less what it took luck to find.
    evidence: f64,
}

impl<'a> Sealed<'a> {
    pub fn new(capture: &'a Capture, origin: Timestamp, length: f64) -> Self {
        let wire = Wire::new(capture, origin);
        let clients = capture.streams.iter().map(|stream| stream.client.ip().to_canonical()).collect();
        Self { taken: vec![false; wire.units.len()], wire, clients, length }
    }

    pub fn streams(&self) -> usize {
        self.wire.connections.len()
    }

    /// The best match of this track with the unclaimed records, if it is too good for chance.
    pub fn find(&self, track: &Track<'_>, known: Option<&Clock>) -> Option<Match> {
        let peers = self.possible_peers(track);
        if peers.is_empty() || track.messages.is_empty() {
            return None;
        }
        let sizes = Sizes::new(track);
        let best_of = |guesses: Vec<Guess>, so_far: Option<Fit>| {
            let starts =
                guesses.into_iter().flat_map(|guess| self.first_models(track, guess).map(move |it| (guess.peer, it)));
            let fits =
                starts.filter_map(|(peer, model)| self.try_model(peer, self.scene(track, &sizes, peer), model, known));
            so_far.into_iter().chain(fits).reduce(|best, fit| if fit.evidence > best.evidence { fit } else { best })
        };
        let expected = known.map_or(0.0, |clock| clock.offset);
        let mut best = best_of(guess::at_offset(track, &self.wire, &peers, expected), None);
        let is_settled = |fit: &Fit| fit.evidence > OVERWHELMING * track.messages.len().min(TRIAL) as f64;
        // One log has one clock.
        if known.is_none() && !best.as_ref().is_some_and(is_settled) {
            let mut guesses = guess::by_zone(track, &self.wire, &peers);
            guesses.extend(guess::by_size(track, &sizes, &self.wire, &peers));
            guesses.extend(guess::by_ends(track, &self.wire, &peers));
            best = best_of(guesses, best);
        }

        let Fit { peer, mut model, mut path, evidence } = best?;
        let scene = self.scene(track, &sizes, peer);
        let expected = self.expected(&scene, &model.clock, known);
        let whole = self.reachable(&scene, &model.clock);
        if whole.len() > path.choices.len() {
            path = beam::search(scene, &model, whole.clone(), &expected);
            // What the trial taught may not hold all the way.
            if path.placed().filter(|&(place, choice)| !is_doubtful(&path, place, choice)).count() * 50
                < expected.len() * 49
            {
                model = learn(&scene, &path)?;
                path = beam::search(scene, &model, whole, &expected);
            }
        }
        Some(Match { clock: model.clock, score: evidence, peer, path })
    }

    /// Takes the matched records. Returns each placed message's place in the track and on the wire.
    pub fn claim(&mut self, found: &Match) -> Vec<(usize, Place, Confidence)> {
        let is_thin = found.score < 2.0 * ENOUGH + (self.wire.peers[found.peer].connections.len() as f64).ln();
        let mut placed = Vec::new();
        for (place, choice) in found.path.placed() {
            self.taken[choice.run.clone()].fill(true);
            let units = &self.wire.units[choice.run.clone()];
            let mut span = Span::default();
            units.iter().for_each(|unit| span.merge(unit.span));
            let stream = self.wire.connections[units[0].connection].stream.number;
            let is_ambiguous = is_thin || is_doubtful(&found.path, place, choice);
            let confidence = if is_ambiguous { Confidence::Ambiguous } else { Confidence::Inferred };
            // A message that lies wholly in frames that the capture lost is not in it.
            if !span.frames.is_empty() {
                placed.push((place, Place { stream, exchange: None, span }, confidence));
            }
        }
        placed
    }

    /// Those that own a socket named in the log, if any does. Otherwise all.
    fn possible_peers(&self, track: &Track<'_>) -> Vec<usize> {
        let logged: HashSet<_> = track.messages.iter().filter_map(|message| message.socket).collect();
        let owns = |peer: &usize| {
            let mut streams = self.wire.peers[*peer].connections.iter().map(|&at| self.wire.connections[at].stream);
            streams.any(|stream| logged.contains(&(stream.client, stream.server)))
        };
        let all = 0..self.wire.peers.len();
        let owners: Vec<usize> = all.clone().filter(owns).collect();
        if owners.is_empty() { all.collect() } else { owners }
    }

    /// Learning keeps to the transport that it starts from, so the old one gets a start of its own
    /// if some connection has a reply long enough to be its stream.
    fn first_models(&self, track: &Track<'_>, guess: Guess) -> impl Iterator<Item = Model> + use<> {
        let clock = Clock::new(guess.offset, guess.slack + track.resolution());
        let peer = &self.wire.peers[guess.peer];
        let responses = track.messages.iter().filter(|message| message.request.is_some()).count();
        let may_stream =
            peer.connections.len() > 1 && 3 * peer.longest_reply >= responses.min(peer.timeline(Client).len() / 2);
        [Some(0.9), may_stream.then_some(0.1)].into_iter().flatten().map(move |direct| Model::new(clock, direct))
    }

    fn try_model(&self, peer: usize, scene: Scene<'_>, mut model: Model, known: Option<&Clock>) -> Option<Fit> {
        let track = scene.track;
        let pass = |model: &Model| {
            let (reachable, expected) =
                (self.reachable(&scene, &model.clock), self.expected(&scene, &model.clock, known));
            let (from, _) = scene.peer.period();
            let busy = track.between(from + model.clock.offset - 2.0, f64::MAX).start;
            let start = busy.min(reachable.end.saturating_sub(TRIAL)).max(reachable.start);
            let tried = start..reachable.end.min(start + TRIAL);
            let due = tried.start.max(expected.start)..tried.end.min(expected.end);
            (beam::search(scene, model, tried, &expected), due)
        };
        let (mut path, mut due) = pass(&model);
        for round in 0..3 {
            let before: Vec<_> = path.placed().map(|(place, choice)| (place, choice.run.clone())).collect();
            model = learn(&scene, &path)?;
            (path, due) = pass(&model);
            let is_stable = path.placed().map(|(place, choice)| (place, choice.run.clone())).eq(before);
            if is_stable || (round > 0 && path.score < 0.0) {
                break;
            }
        }

        let clock = &model.clock;
        let placed = path.placed().count();
        let missing = due.len().saturating_sub(placed);
        // Any two conversations keep the same rhythm, but a true match holds what both sides said.
        let lacks_side = |sender| {
            let mut side = due.clone().filter(|&place| track.messages[place].sender == sender);
            side.clone().count() >= 3 && side.all(|place| path.choice(place).is_none())
        };
        if [Client, Server].into_iter().any(lacks_side) && !scene.peer.is_one_sided() {
            return None;
        }
        // A log that names no servers may hold a local one's messages too. So missing ones
        // cost less here than in the search, and the rest must fit the better for it.
        let earned = path.score - beam::MISSING * missing as f64;
        let fits_well = |each: f64| earned >= placed as f64 * if 10 * missing > placed { each + 2.0 } else { each };
        let luck = (self.wire.peers.len() as f64).ln() - if known.is_some() { 0.0 } else { clock.prior() };
        let evidence = earned - 2.0 * missing as f64 - luck;
        let is_sound = if clock.is_expected(known) {
            // What is left over from another match has had many more chances.
            let enough = if known.is_some() { ENOUGH } else { ENOUGH / 2.0 };
            evidence >= enough && placed >= missing.max(2) && fits_well(2.0)
        } else {
            // Any two sessions open alike, so a free offset must explain most of one side, and causally.
            let requests = scene.peer.timeline(Client).len();
            known.is_none()
                && evidence >= ENOUGH
                && placed >= (requests / 2).clamp(4, OPENING)
                && 2 * placed >= 3 * missing
                && 2 * placed >= track.messages.len().min(requests).min(TRIAL)
                && fits_well(3.0)
                && 12 * clock.violations(&sightings(&scene, &path)) <= placed
        };
        is_sound.then_some(Fit { peer, model, path, evidence })
    }

    fn scene<'s>(&'s self, track: &'s Track<'s>, sizes: &'s Sizes<'s>, peer: usize) -> Scene<'s> {
        Scene {
            track,
            sizes,
            wire: &self.wire,
            peer: &self.wire.peers[peer],
            clients: &self.clients,
            taken: &self.taken,
            length: self.length,
        }
    }

    /// The messages that the peer's traffic ought to hold. Under an offset that is yet to be
    /// proved, the peer's silence while the capture ran counts against it.
    fn expected(&self, scene: &Scene<'_>, clock: &Clock, known: Option<&Clock>) -> Range<usize> {
        let (from, to) = match (clock.is_expected(known), scene.peer.period()) {
            (true, (from, to)) => ((from - 1.0).max(0.0), (to + 1.0).min(self.length)),
            (false, _) => (0.0, self.length),
        };
        scene.track.between(from + clock.offset, to + clock.offset)
    }

    /// The messages that it could hold.
    fn reachable(&self, scene: &Scene<'_>, clock: &Clock) -> Range<usize> {
        let margin = 10.0 + clock.slack;
        scene.track.between(clock.offset - margin, self.length + clock.offset + margin)
    }
}

/// It had a close rival, or its size is not what the message would have, or it is one of several
/// in a run of records: their sizes add up the same in any order.
fn is_doubtful(path: &Path, place: usize, choice: &Choice) -> bool {
    let is_company = |other: &&Choice| other.shared.messages > 1 && other.shared.first_unit == choice.shared.first_unit;
    let last_company = (place..place + 8).filter_map(|next| path.choice(next)).rfind(is_company);
    path.contested[place - path.start]
        || last_company.map_or(choice.shared.size_score < -2.5, |last| last.shared.first_unit < *last.run.end())
}

fn sightings(scene: &Scene<'_>, path: &Path) -> Vec<Sighting> {
    path.placed().map(|(place, choice)| scene.sighting(&scene.track.messages[place], &choice.run)).collect()
}

/// The model that best explains a path. `None` if it places nothing.
fn learn(scene: &Scene<'_>, path: &Path) -> Option<Model> {
    let clock = Clock::fit(&sightings(scene, path), scene.track.resolution())?;
    let shared: HashSet<usize> =
        path.placed().filter(|(_, it)| it.shared.messages > 1).map(|(_, it)| *it.run.start()).collect();
    let overheads = [Client, Server].map(|sender| {
        let alone = path.placed().filter(|(place, choice)| {
            scene.track.messages[*place].sender == sender
                && choice.shared.messages == 1
                && !shared.contains(choice.run.end())
        });
        let placed: Vec<_> = alone.map(|(place, choice)| (place, scene.wire.bytes(&choice.run))).collect();
        Overheads::learn(sender, scene.sizes, &placed)
    });
    let (mut direct, mut replies) = (0.5, 1.0);
    for (place, choice) in path.placed() {
        let message = &scene.track.messages[place];
        if let Some(request) = message.request.filter(|_| message.sender == Server).and_then(|at| path.choice(at)) {
            direct += f64::from(u8::from(beam::is_direct_reply(scene, *request.run.end(), *choice.run.end())));
            replies += 1.0;
        }
    }
    Some(Model { clock, overheads, direct_replies: direct / replies })
}
