//! Cuts unread connections into turns: what the client sent, and then what the server sent.

use std::collections::BTreeSet;

use itertools::Itertools;
use jiff::SignedDuration;

use super::infer::{Contents, FULL};
use crate::dissect::{EncryptedRecord, Span, Stream};
use crate::mcp::Party::{self, Client, Server};

// The sizes of what opens an HTTP/2 connection.
const PREFACE: u32 = 24;
const FRAME_HEADER: u32 = 9;
const SETTING: u32 = 6;
const MOST_SETTINGS: u32 = 8;
const WINDOW_UPDATE: u32 = 13;
/// One server's tickets differ by a cipher block at most.
const TICKET_SPREAD: u32 = 16;

/// At least one of its halves is there.
#[derive(Clone, Debug)]
pub struct Turn {
    /// Wireshark's `tcp.stream`.
    pub stream: u32,
    /// The connection seems to be HTTP/2.
    pub is_multiplexed: bool,
    pub request: Option<Burst>,
    pub response: Option<Burst>,
}

/// What one side sent before the other spoke.
#[derive(Clone, Debug, Default)]
pub struct Burst {
    pub span: Span,
    /// Before encryption.
    pub bytes: u64,
    pub records: u32,
}

/// A record, and its size before encryption.
type Sized<'a> = (&'a EncryptedRecord, u32);

/// In the order of their first frames.
pub fn turns<'a>(streams: impl IntoIterator<Item = &'a Stream>) -> Vec<Turn> {
    let (mut turns, mut ticket_sizes) = (Vec::new(), BTreeSet::new());
    for stream in streams.into_iter().filter(|stream| stream.is_unread()) {
        let Contents { mut sent, is_multiplexed, may_have_tickets } = Contents::of(stream);
        for records in &mut sent {
            records.retain(|(record, _)| !record.span.frames.is_empty());
        }
        let [mut requests, mut replies] = sent.each_ref().map(Vec::as_slice);
        let has_opening = is_multiplexed && stream.tls.as_ref().is_some_and(|tls| tls.client_hello.is_some());
        let all_replies = replies.len();
        if has_opening {
            (requests, replies) = (after_preface(requests), after_settings(replies));
        }
        // Tickets may also follow the settings, unless some came before them.
        if may_have_tickets && all_replies - replies.len() < 2 {
            replies = &replies[tickets(stream, requests, replies, &mut ticket_sizes)..];
        }
        let start = turns.len();
        let in_order = arrivals(Client, requests).merge_by(arrivals(Server, replies), |one, other| one.0 <= other.0);
        for (_, sender, (record, size)) in in_order {
            if turns[start..].last().is_none_or(|turn: &Turn| sender == Client && turn.response.is_some()) {
                turns.push(Turn { stream: stream.number, is_multiplexed, request: None, response: None });
            }
            let Some(turn) = turns.last_mut() else { continue };
            let burst = if sender == Client { &mut turn.request } else { &mut turn.response }.get_or_insert_default();
            burst.span.merge(&record.span);
            burst.bytes += u64::from(size);
            burst.records += 1;
        }
    }
    turns.sort_by_key(|turn| turn.bursts().next().and_then(|(_, burst)| burst.span.start()));
    turns
}

impl Turn {
    pub fn bursts(&self) -> impl Iterator<Item = (Party, &Burst)> {
        let halves = [(Client, &self.request), (Server, &self.response)];
        halves.into_iter().filter_map(|(sender, burst)| Some((sender, burst.as_ref()?)))
    }

    /// Of both halves, ascending.
    pub fn frames(&self) -> Vec<u32> {
        self.bursts().map(|(_, burst)| burst.span.frames.iter().copied()).kmerge().collect()
    }

    /// From the request's last frame to the response's first.
    pub fn wait(&self) -> Option<SignedDuration> {
        Some(self.response.as_ref()?.span.first.duration_since(self.request.as_ref()?.span.last))
    }
}

/// Each record with the frame by which it, and all before it, had arrived.
fn arrivals<'a>(sender: Party, records: &[Sized<'a>]) -> impl Iterator<Item = (u32, Party, Sized<'a>)> {
    records.iter().scan(0, move |ready, &(record, size)| {
        *ready = record.span.frames.last().copied().unwrap_or_default().max(*ready);
        Some((*ready, sender, (record, size)))
    })
}

/// Whether a record of this size is a SETTINGS frame, with or without window updates and an acknowledgement.
fn is_settings(size: u32) -> bool {
    let extras = [0, WINDOW_UPDATE, FRAME_HEADER, WINDOW_UPDATE + FRAME_HEADER, 2 * WINDOW_UPDATE + FRAME_HEADER];
    let mut payloads = extras.into_iter().filter_map(|extra| size.checked_sub(FRAME_HEADER + extra));
    payloads.any(|payload| payload % SETTING == 0 && payload / SETTING <= MOST_SETTINGS)
}

/// The preface stays if it shares a record with the first request.
fn after_preface<'a, 'b>(records: &'a [Sized<'b>]) -> &'a [Sized<'b>] {
    match records {
        [(_, PREFACE), (_, size), rest @ ..] if is_settings(*size) => rest,
        [(_, size), rest @ ..] if *size == PREFACE || size.checked_sub(PREFACE).is_some_and(is_settings) => rest,
        _ => records,
    }
}

/// An HTTP/2 server begins with its settings, so whatever stands before them is tickets.
fn after_settings<'a, 'b>(records: &'a [Sized<'b>]) -> &'a [Sized<'b>] {
    let settings = records.iter().take(3).position(|&(_, size)| is_settings(size));
    &records[settings.map_or(0, |place| place + 1)..]
}

/// How many of the server's first records are session tickets. `sizes` are those of the tickets found so far.
fn tickets(stream: &Stream, requests: &[Sized<'_>], replies: &[Sized<'_>], sizes: &mut BTreeSet<u32>) -> usize {
    let frame = |(record, _): &Sized<'_>| record.span.frames.first().copied();
    let asked = requests.first().and_then(frame).unwrap_or(u32::MAX);
    let unasked = replies.iter().take(2).take_while(|reply| frame(reply) < Some(asked)).count();
    // The last thing that the client waits for is its answer, and no ticket.
    let answered = replies.get(unasked).and_then(frame);
    let next = requests.iter().filter_map(frame).find(|&frame| Some(frame) > answered).unwrap_or(u32::MAX);
    let before_answer = replies.iter().take(3).take_while(|reply| frame(reply) < Some(next)).count().saturating_sub(1);

    let trip = round_trip(stream).unwrap_or_default();
    let is_too_soon = |(record, _): &&Sized<'_>| {
        requests.first().is_some_and(|(request, _)| record.span.first.duration_since(request.span.first) < trip / 2)
    };
    let is_known = |size: u32| sizes.range(size.saturating_sub(TICKET_SPREAD)..=size + TICKET_SPREAD).next().is_some();
    let count = match &replies[..before_answer] {
        // OpenSSL sends two alike, and one after a resumption.
        [(_, one), (_, other)] if one.abs_diff(*other) <= TICKET_SPREAD && *one < FULL => 2,
        [(_, size), ..] if is_known(*size) => 1,
        early => early.iter().take_while(is_too_soon).count(),
    };
    let count = count.max(unasked);
    sizes.extend(replies[..count].iter().map(|(_, size)| size));
    count
}

/// The shorter of TCP's first exchange and TLS's, since a lost packet makes one of them far too long.
fn round_trip(stream: &Stream) -> Option<SignedDuration> {
    let tcp = stream.syn_ack?.at.duration_since(stream.syn?.at);
    let [hello, answer] = [Client, Server].map(|sender| stream.flow(sender).records.first());
    Some(tcp.min(answer?.span.first.duration_since(hello?.span.first)))
}
