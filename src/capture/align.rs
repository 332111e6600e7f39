//! Joins a log and a capture: by content where the bytes can be read, and by inference elsewhere.

use std::collections::HashSet;

use itertools::Itertools;
use jiff::SignedDuration;

use super::clock::{Clock, Match, nearest_zone, seconds};
use super::content::Readable;
use super::infer::Inference;
use super::logged::{Log, Logged, Track, tracks};
use super::summary::{self, Message};
use super::{Confidence, Correlation, Entry, Note, Place, Survey, dialect, export};
use crate::dissect::Capture;
use crate::mcp::method;
use crate::transcript::{REDACTED, Record, Redactor};

/// Each server of a log is tried against the others. Past this many they are taken as they come.
const MOST_RIVALS: usize = 8;

/// Where one of the log's records is.
#[derive(Clone)]
struct Found {
    place: Place,
    confidence: Confidence,
    /// Its index among the capture's messages, if it was read.
    read: Option<usize>,
}

struct Alignment {
    /// For each of the log's records.
    found: Vec<Option<Found>>,
    clock: Option<Clock>,
    notes: Vec<Note>,
}

pub fn correlate(capture: &Capture, log: &Log) -> Correlation {
    let (origin, end) = capture.period.unwrap_or_default();
    let length = seconds(origin, end);
    let tracks = tracks(log, origin);
    let mut readable = Readable::new(&capture.messages, origin, length);
    let mut inference = Inference::new(capture, origin, length);

    let mut alignment = Alignment { found: vec![None; log.records.len()], clock: None, notes: Vec::new() };
    alignment.match_content(&tracks, &mut readable, capture);
    if log.is_untimed {
        alignment.clock = None;
    } else {
        alignment.infer(&tracks, &mut inference);
        alignment.explain_absences(&tracks, capture, length);
    }
    let Alignment { found, clock, mut notes } = alignment;

    let redactor = export::redactor(capture, &log.records);
    let mut entries = Vec::with_capacity(log.messages.len());
    for message in &log.messages {
        let Some(mut entry) = entry(&log.records[message.record], message, &redactor) else { continue };
        entry.logged_at.take_if(|_| log.is_untimed);
        if let Some(Found { place, confidence, read }) = found[message.record].clone() {
            (entry.place, entry.confidence) = (Some(place), confidence);
            entry.size = read.map_or(entry.size, |read| capture.messages[read].payload.bytes().len());
        }
        entries.push(entry);
    }
    let logged = entries.len();
    let unclaimed: HashSet<usize> = readable.unclaimed().collect();
    if !unclaimed.is_empty() {
        entries.extend(wire_only(capture, &unclaimed, &redactor, logged));
    }

    let offset = clock.map(|clock| SignedDuration::from_micros((clock.offset * 1e6).round() as i64));
    if let Some((clock, offset)) = clock.zip(offset).filter(|(clock, _)| clock.offset.abs() >= 0.001) {
        let is_zone = clock.offset == nearest_zone(clock.offset);
        notes.insert(0, if is_zone { Note::TimeZoneSlip { offset } } else { Note::ClockOffset { offset } });
    }
    if logged > 0 && entries.len() > logged {
        notes.push(Note::WireOnly { messages: entries.len() - logged });
    }
    let count = |confidence| entries.iter().filter(|entry| entry.confidence == confidence).count();
    let (inferred, ambiguous) = (count(Confidence::Inferred), count(Confidence::Ambiguous));
    if inferred + ambiguous > 0 {
        notes.push(Note::Inferred { messages: inferred + ambiguous, ambiguous });
    }
    if entries.is_empty() && inference.streams() > 0 {
        notes.push(Note::NeedsLogOrKeys { streams: inference.streams() });
    }

    dialect::mark(&mut entries, capture);
    let streams = entries.iter().filter_map(|entry| Some(entry.place.as_ref()?.stream)).sorted().dedup().collect();
    Correlation {
        logs: log.names.clone(),
        clock_offset: offset,
        entries,
        streams,
        notes,
        survey: Survey::default(),
        redactor,
    }
}

impl Alignment {
    fn match_content<'a>(&mut self, tracks: &[Track<'a>], readable: &mut Readable<'a>, capture: &Capture) {
        let mut waiting = tracks.iter().filter(|track| !track.stdio).collect_vec();
        while let Some((track, best)) = take_best(&mut waiting, |track| readable.find(track, self.clock.as_ref())) {
            let unequal = readable.claim(track, &best);
            for &(place, read) in best.placement.iter().chain(&unequal) {
                let found = Found { place: place_of(capture, read), confidence: Confidence::Exact, read: Some(read) };
                self.found[track.messages[place].index] = Some(found);
            }
            let changed = unequal.iter().map(|&(place, _)| &track.messages[place]);
            let changed = changed.filter(|message| !message.payload.text().contains(REDACTED)).take(10);
            self.notes.extend(changed.filter_map(|message| Some(Note::DiffersFromWire { line: message.record.line? })));
            self.clock.get_or_insert(best.clock);
        }
    }

    /// A track is tried again for what it has left, since one name may stand for several hosts.
    fn infer(&mut self, tracks: &[Track<'_>], inference: &mut Inference<'_>) {
        if inference.streams() == 0 {
            return;
        }
        let mut waiting = tracks.iter().filter(|track| !track.stdio).map(|track| self.unplaced(track)).collect_vec();
        while let Some((track, best)) = take_best(&mut waiting, |track| inference.find(track, self.clock.as_ref())) {
            let placed = inference.claim(&best);
            if placed.is_empty() {
                continue;
            }
            for (place, on_wire, confidence) in placed {
                self.found[track.messages[place].index] = Some(Found { place: on_wire, confidence, read: None });
            }
            self.clock.get_or_insert(best.clock);
            waiting.push(self.unplaced(&track));
        }
    }

    fn unplaced<'a>(&self, track: &Track<'a>) -> Track<'a> {
        let mut places = vec![None; track.messages.len()];
        let mut messages = Vec::new();
        for (place, message) in track.messages.iter().enumerate() {
            if self.found[message.index].is_none() {
                places[place] = Some(messages.len());
                messages.push(Logged { request: message.request.and_then(|request| places[request]), ..*message });
            }
        }
        Track { messages, ..*track }
    }

    fn explain_absences(&mut self, tracks: &[Track<'_>], capture: &Capture, length: f64) {
        let Some(clock) = self.clock else {
            let remote = tracks.iter().filter(|track| !track.stdio).flat_map(|track| &track.messages);
            // An empty capture says nothing about the log.
            if let Some((log, capture)) =
                remote.map(|message| message.record.at).minmax().into_option().zip(capture.period)
            {
                self.notes.push(Note::ForeignLog { log, capture });
            }
            self.notes.extend(tracks.iter().filter(|track| track.stdio).map(server_absent));
            return;
        };
        let (mut outside, mut missing) = (0, 0);
        for track in tracks {
            let left = self.unplaced(track);
            if left.messages.len() == track.messages.len() {
                self.notes.push(server_absent(track));
                continue;
            }
            let during = left.between(clock.offset, clock.offset + length).len();
            missing += during;
            outside += left.messages.len() - during;
        }
        if outside > 0 {
            self.notes.push(Note::OutsideCapture { messages: outside });
        }
        if missing > 0 {
            self.notes.push(Note::NotFound { messages: missing });
        }
    }
}

/// Takes out the track that matches best, and drops those that match nothing on the way.
/// The best goes first because a local server may send just the same messages as the captured one.
fn take_best<T, P>(waiting: &mut Vec<T>, find: impl Fn(&T) -> Option<Match<P>>) -> Option<(T, Match<P>)> {
    while !waiting.is_empty() {
        let rivals = waiting.len().min(MOST_RIVALS);
        let matches = (0..rivals).filter_map(|at| Some((at, find(&waiting[at])?)));
        if let Some((at, best)) = matches.max_by(|a, b| a.1.score.total_cmp(&b.1.score)) {
            return Some((waiting.remove(at), best));
        }
        waiting.drain(..rivals);
    }
    None
}

fn server_absent(track: &Track<'_>) -> Note {
    Note::ServerAbsent { server: track.server.to_owned(), messages: track.messages.len(), stdio: track.stdio }
}

fn place_of(capture: &Capture, read: usize) -> Place {
    Place::from(&capture.messages[read])
}

/// The entries of the messages that no log line claimed. They will stand from index `start` on.
fn wire_only(capture: &Capture, unclaimed: &HashSet<usize>, redactor: &Redactor, start: usize) -> Vec<Entry> {
    let records = export::bare_messages(capture);
    let messages = summary::messages(&records);
    let wanted: Vec<usize> = (0..messages.len()).filter(|&at| unclaimed.contains(&messages[at].record)).collect();
    let unlogged = |message: &Message| {
        let partner = message.partner.and_then(|partner| Some(start + wanted.binary_search(&partner).ok()?));
        let place = Some(place_of(capture, message.record));
        let entry = entry(&records[message.record], message, redactor)?;
        Some(Entry { logged_at: None, place, confidence: Confidence::Exact, partner, ..entry })
    };
    wanted.iter().map(|&at| &messages[at]).filter_map(unlogged).collect()
}

fn is_synchronization(method: &str) -> bool {
    method::is_opening(method) || method == method::INITIALIZED
}

/// The entry of a message that has no place in the capture yet.
fn entry(record: &Record, message: &Message, redactor: &Redactor) -> Option<Entry> {
    let (payload, summary) = (record.payload()?, &message.summary);
    Some(Entry {
        line: record.line,
        logged_at: Some(record.at),
        server: record.server.to_string(),
        sender: record.sender,
        kind: summary.kind,
        synchronization: summary.method.as_deref().is_some_and(is_synchronization),
        is_mcp: true,
        method: summary.method.clone(),
        id: summary.id.clone(),
        // A resource's address can hold a credential.
        subject: summary.subject.as_deref().map(|subject| redactor.text(subject)),
        is_error: summary.is_error,
        size: record.size.unwrap_or(payload.bytes().len()),
        payload: payload.clone(),
        confidence: Confidence::Absent,
        place: None,
        partner: message.partner,
    })
}
