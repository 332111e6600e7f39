//! Pairs DNS questions with their answers.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};

use simple_dns::rdata::RData;
use simple_dns::{Packet, PacketFlag, QTYPE, TYPE};

use super::{Lookup, Moment};

pub const PORT: u16 = 53;
/// A capture taken at a resolver would otherwise fill the memory with other people's questions.
const MOST_LOOKUPS: usize = 100_000;

#[derive(Default)]
pub struct Lookups {
    all: Vec<Lookup>,
    /// By the asker and the question's id.
    unanswered: HashMap<(SocketAddr, u16), usize>,
}

impl Lookups {
    pub fn push(&mut self, source: SocketAddr, destination: SocketAddr, payload: &[u8], moment: Moment) {
        if self.all.len() >= MOST_LOOKUPS {
            return;
        }
        let Ok(packet) = Packet::parse(payload) else { return };
        let Some(question) = packet.questions.first() else { return };
        let kind = match question.qtype {
            QTYPE::TYPE(TYPE::A) => "A",
            QTYPE::TYPE(TYPE::AAAA) => "AAAA",
            _ => return,
        };
        let name = question.qname.to_string().to_ascii_lowercase();
        let is_answer = packet.has_flags(PacketFlag::RESPONSE);
        let (asker, resolver) = if is_answer { (destination, source) } else { (source, destination) };
        let asked = self.unanswered.remove(&(asker, packet.id()));
        let index = asked.filter(|&index| self.all[index].name == name).unwrap_or(self.all.len());
        if index == self.all.len() {
            let query = (!is_answer).then_some(moment);
            self.all.push(Lookup { name, kind, resolver, query, answer: None, aliases: vec![], addresses: vec![] });
        }
        if !is_answer {
            self.unanswered.insert((asker, packet.id()), index);
            return;
        }
        let lookup = &mut self.all[index];
        lookup.answer = Some(moment);
        for answer in &packet.answers {
            match &answer.rdata {
                RData::A(record) => lookup.addresses.push(IpAddr::V4(record.address.into())),
                RData::AAAA(record) => lookup.addresses.push(IpAddr::V6(record.address.into())),
                RData::CNAME(alias) => lookup.aliases.push(alias.0.to_string()),
                _ => {}
            }
        }
    }

    pub fn finish(self) -> Vec<Lookup> {
        self.all
    }
}
