//! Matches logged messages with those that could be read from the wire.
//!
//! Equal JSON is not enough: every run of a program sends the same `initialize` with the same
//! id. So equal messages are paired by causality, under the clock offset that suits most of them.

use std::cell::OnceCell;
use std::collections::HashMap;

use foldhash::fast::RandomState;
use jiff::Timestamp;

use super::clock::{Clock, OPENING, Sighting, seconds};
use super::logged::{Logged, Track};
use super::outline::{Outline, digest, hash, outlines};
use crate::dissect::WireMessage;
use crate::jsonrpc::Kind;
use crate::mcp::Party;

/// A lag that needs no excuse, in seconds.
const PROMPT: f64 = 2.0;
/// A lag that a slow connection or a busy reader could still explain.
const LATEST: f64 = 300.0;
/// What one pair of equal messages says for an offset, before their times are weighed.
const EQUALITY: f64 = 8.0;

/// The readable messages of a capture, and which of them a log has claimed.
pub struct Readable<'a> {
    messages: &'a [WireMessage],
    /// Of the first and the last frame.
    times: Vec<(f64, f64)>,
    claimed: Vec<bool>,
    length: f64,
    /// Made when a log first asks.
    digests: OnceCell<Vec<u64>>,
}

#[derive(Debug)]
pub struct Match {
    pub clock: Clock,
    pub score: f64,
    /// Places in the track and among the capture's messages.
    pub pairs: Vec<(usize, usize)>,
}

/// Messages that could be one another: places in the track, and among the capture's messages.
#[derive(Default)]
struct Alike {
    logged: Vec<usize>,
    wire: Vec<usize>,
}

impl<'a> Readable<'a> {
    pub fn new(messages: &'a [WireMessage], origin: Timestamp, length: f64) -> Self {
        let times = messages.iter().map(|seen| (seconds(origin, seen.span.first), seconds(origin, seen.span.last)));
        Self {
            messages,
            times: times.collect(),
            claimed: vec![false; messages.len()],
            length,
            digests: OnceCell::new(),
        }
    }

    pub fn unclaimed(&self) -> impl Iterator<Item = usize> {
        (0..self.messages.len()).filter(|&index| !self.claimed[index])
    }

    /// The best match of this track with the unclaimed messages, if it is too good for chance.
    pub fn find(&self, track: &Track<'a>, known: Option<&Clock>) -> Option<Match> {
        let available = self.unclaimed().count();
        if available == 0 {
            return None;
        }
        let digests = self.digests.get_or_init(|| self.messages.iter().map(|seen| digest(&seen.payload)).collect());
        let logged = track.messages.iter().map(|message| message.digest).enumerate();
        let groups = self.group(track, logged, |wire| Some(digests[wire]));

        let resolution = track.resolution();
        let mut best: Option<Match> = None;
        let others = std::iter::once_with(|| self.likely_offsets(track, &groups)).flatten();
        for offset in [known.map_or(0.0, |clock| clock.offset)].into_iter().chain(others) {
            let rough = self.pair(track, &groups, &Clock::new(offset, resolution + 0.25));
            let Some(clock) = Clock::fit(&self.sightings(track, &rough), resolution) else { continue };
            let pairs = self.pair(track, &groups, &clock);
            let sightings = self.sightings(track, &pairs);
            let during = track.between(clock.offset, clock.offset + self.length).len();
            let share = |of: usize| pairs.len() as f64 / of.min(available).max(1) as f64;
            let is_causal = clock.violations(&sightings) * 10 <= pairs.len();
            let is_sound = match clock.is_expected(known) {
                true => share(during) >= 0.3,
                false => {
                    pairs.len() >= (available * 3 / 5).clamp(2, OPENING)
                        && share(during) >= 0.6
                        && share(track.messages.len()) >= 0.4
                        && is_causal
                }
            };
            let score = clock.prior() + sightings.iter().map(|seen| EQUALITY + clock.density(seen).ln()).sum::<f64>();
            let is_whole = is_causal && clock.is_expected(known) && share(track.messages.len()) >= 0.95;
            if is_sound && score > best.as_ref().map_or(0.0, |best| best.score) {
                best = Some(Match { clock, score, pairs });
                if is_whole {
                    break;
                }
            }
        }
        best
    }

    /// Takes the matched messages, then pairs those that the log spells otherwise than the wire:
    /// redacted, with defaults filled in, or with an id where the wire has null. Returns the latter.
    pub fn claim(&mut self, track: &Track<'a>, found: &Match) -> Vec<(usize, usize)> {
        let mut wire_of = vec![None; track.messages.len()];
        let mut take = |claimed: &mut [bool], pairs: &[(usize, usize)]| {
            for &(logged, wire) in pairs {
                (wire_of[logged], claimed[wire]) = (Some(wire), true);
            }
            wire_of.clone()
        };
        let placed = take(&mut self.claimed, &found.pairs);
        if placed.iter().all(Option::is_some) {
            return Vec::new();
        }
        let heading =
            |message: &Outline| hash((message.method.as_ref().filter(|_| message.kind != Kind::Response), &message.id));
        let left = track.messages.iter().map(|message| heading(message.outline)).enumerate();
        let left = left.filter(|(logged, _)| placed[*logged].is_none());
        let groups = self.group(track, left, |wire| outlines(&self.messages[wire].payload).first().map(heading));
        let mut unequal = self.pair(track, &groups, &found.clock);
        let is_prompt = |seen: Sighting| found.clock.lag(&seen) <= PROMPT + found.clock.slack;
        unequal.retain(|&(logged, wire)| is_prompt(self.sighting(&track.messages[logged], wire)));
        let placed = take(&mut self.claimed, &unequal);

        let exchange_of = |wire: usize| (self.messages[wire].stream, self.messages[wire].exchange);
        let is_reply =
            |wire: &usize| outlines(&self.messages[*wire].payload).iter().any(|it| it.kind == Kind::Response);
        let mut replies: HashMap<_, _> = self.unclaimed().filter(is_reply).map(|at| (exchange_of(at), at)).collect();
        for (logged, message) in track.messages.iter().enumerate().filter(|(logged, _)| placed[*logged].is_none()) {
            let request = message.request.and_then(|request| placed[request]);
            if message.sender == Party::Server
                && let Some(reply) = request.and_then(|request| replies.remove(&exchange_of(request)))
            {
                self.claimed[reply] = true;
                unequal.push((logged, reply));
            }
        }
        unequal
    }

    /// Groups these logged messages and the unclaimed ones by direction and key.
    fn group(
        &self,
        track: &Track<'a>,
        logged: impl Iterator<Item = (usize, u64)>,
        key_on_wire: impl Fn(usize) -> Option<u64>,
    ) -> Vec<Alike> {
        let mut groups: Vec<Alike> = Vec::new();
        let mut by_key = HashMap::with_hasher(RandomState::default());
        for (place, key) in logged {
            let group = *by_key.entry((track.messages[place].sender, Some(key))).or_insert_with(|| {
                groups.push(Alike::default());
                groups.len() - 1
            });
            groups[group].logged.push(place);
        }
        for index in self.unclaimed() {
            if let Some(&group) = by_key.get(&(self.messages[index].sender, key_on_wire(index))) {
                groups[group].wire.push(index);
            }
        }
        groups.retain(|group| !group.wire.is_empty());
        groups
    }

    /// The few offsets at which most equal messages fall together. Rare messages say most.
    fn likely_offsets(&self, track: &Track<'_>, groups: &[Alike]) -> Vec<f64> {
        const MOST_PAIRS: usize = 200_000;
        let mut rarest: Vec<&Alike> = groups.iter().collect();
        rarest.sort_by_key(|group| group.logged.len().saturating_mul(group.wire.len()));
        let pairs =
            rarest.iter().flat_map(|group| group.logged.iter().flat_map(|&a| group.wire.iter().map(move |&b| (a, b))));
        let mut offsets: Vec<f64> =
            pairs.take(MOST_PAIRS).map(|(logged, wire)| track.messages[logged].at - self.times[wire].1).collect();
        offsets.sort_by(f64::total_cmp);
        let mut clusters = Vec::new();
        let mut rest = offsets.as_slice();
        while let Some(&lowest) = rest.first() {
            let (cluster, after) = rest.split_at(rest.partition_point(|&offset| offset <= lowest + 0.25));
            clusters.push((cluster.len(), cluster[cluster.len() / 2]));
            rest = after;
        }
        clusters.sort_by(|a, b| b.0.cmp(&a.0).then(a.1.abs().total_cmp(&b.1.abs())));
        clusters.into_iter().take(6).map(|(_, offset)| offset).collect()
    }

    fn pair(&self, track: &Track<'_>, groups: &[Alike], clock: &Clock) -> Vec<(usize, usize)> {
        let mut pairs = Vec::new();
        for group in groups {
            let start = pairs.len();
            let tolerance = clock.tolerance(track.messages[group.logged[0]].at);
            // Nearly every message is the only one of its kind, and needs no search.
            if let (&[logged], &[wire]) = (&group.logged[..], &group.wire[..]) {
                let lag = clock.lag(&self.sighting(&track.messages[logged], wire));
                pairs.extend((-PROMPT - tolerance..=LATEST + tolerance).contains(&lag).then_some((logged, wire)));
                continue;
            }
            let sent = clock.sends(track.messages[group.logged[0]].sender);
            let logged = group.logged.iter().map(|&at| (track.messages[at].at - clock.offset, at)).collect();
            let wire =
                group.wire.iter().map(|&at| (if sent { self.times[at].0 } else { self.times[at].1 }, at)).collect();
            let (mut causes, mut effects): (Vec<_>, Vec<_>) = if sent { (logged, wire) } else { (wire, logged) };
            for (early, late) in [(0.0, PROMPT), (PROMPT, PROMPT), (0.0, LATEST)] {
                let found = pair_causes(&mut causes, &mut effects, early + tolerance, late + tolerance);
                pairs.extend(
                    found.into_iter().map(|(cause, effect)| if sent { (cause, effect) } else { (effect, cause) }),
                );
            }
            // Equal messages keep their order.
            let pairs = &mut pairs[start..];
            if pairs.len() > 1 {
                let mut wire: Vec<usize> = pairs.iter().map(|pair| pair.1).collect();
                wire.sort_unstable();
                pairs.sort_unstable();
                pairs.iter_mut().zip(wire).for_each(|(pair, wire)| pair.1 = wire);
            }
        }
        pairs.sort_unstable();
        pairs
    }

    fn sightings(&self, track: &Track<'_>, pairs: &[(usize, usize)]) -> Vec<Sighting> {
        pairs.iter().map(|&(logged, wire)| self.sighting(&track.messages[logged], wire)).collect()
    }

    fn sighting(&self, message: &Logged<'_>, wire: usize) -> Sighting {
        let (first, last) = self.times[wire];
        Sighting { sender: message.sender, logged: message.at, first, last }
    }
}

/// Gives each effect the latest free cause, from `late` seconds before it to `early` seconds
/// after. Both lists hold times and names, and keep what is left over.
fn pair_causes(
    causes: &mut Vec<(f64, usize)>,
    effects: &mut Vec<(f64, usize)>,
    early: f64,
    late: f64,
) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    if causes.is_empty() || effects.is_empty() {
        return pairs;
    }
    causes.sort_by(|a, b| a.0.total_cmp(&b.0));
    effects.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut coming = std::mem::take(causes).into_iter().peekable();
    effects.retain(|&(at, effect)| {
        causes.extend(std::iter::from_fn(|| coming.next_if(|cause| cause.0 <= at + early)));
        let cause = causes.pop_if(|cause| cause.0 >= at - late);
        pairs.extend(cause.map(|(_, cause)| (cause, effect)));
        cause.is_none()
    });
    causes.extend(coming);
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_effect_takes_the_latest_cause_before_it() {
        let mut causes = vec![(0.0, 0), (10.0, 1), (10.6, 2)];
        let mut effects = vec![(10.5, 7), (30.0, 8)];
        assert_eq!(pair_causes(&mut causes, &mut effects, 0.0, 2.0), [(1, 7)]);
        assert_eq!((causes, effects), (vec![(0.0, 0), (10.6, 2)], vec![(30.0, 8)]));
    }
}
