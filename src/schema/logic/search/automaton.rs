//! Finds the shortest text that matches some patterns and not others, by running their automata side by side.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::rc::Rc;

use itertools::Itertools;
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::{Input, MatchKind};
use regex_syntax::hir::{Class, Hir, HirKind};

use super::Outcome;
use super::outcome::LARGEST_VALUE;
use crate::schema::logic::terms::Terms;

pub const MOST_BYTES: usize = 1 << 20;
const MOST_STATES: usize = 50_000;
/// Tried before other characters, so that a text reads plainly.
const PLAIN_CHARACTERS: [char; 3] = ['a', '0', 'A'];

pub struct Automaton {
    dfa: DFA,
    /// The characters at which one of its classes begins, or has just ended.
    edges: BTreeSet<char>,
}

/// Where one automaton stands. `None` once it has matched, since a pattern may match anywhere in a text.
type State = Option<LazyStateID>;

impl Automaton {
    /// `None` for a pattern that needs backtracking or looks at its surroundings, or is too large.
    pub fn new(pattern: &str) -> Option<Self> {
        let tree = regex_syntax::parse(pattern).ok()?;
        let looks = tree.properties().look_set();
        if looks.contains_word() || looks.contains_anchor_line() {
            return None;
        }
        // Clearing the cache would change the ids of the states.
        let config = DFA::config().match_kind(MatchKind::All).minimum_cache_clear_count(Some(0));
        let limit = thompson::Config::new().nfa_size_limit(Some(MOST_BYTES));
        let dfa = DFA::builder().configure(config).thompson(limit).build(pattern).ok()?;
        Some(Self { dfa, edges: edges(&tree) })
    }

    /// `None` if the cache is full.
    fn after(&self, cache: &mut Cache, state: State, character: char) -> Option<State> {
        let Some(mut state) = state else { return Some(None) };
        for byte in character.encode_utf8(&mut [0; 4]).bytes() {
            state = self.dfa.next_state(cache, state, byte).ok()?;
            if state.is_match() {
                return Some(None);
            }
        }
        Some(Some(state))
    }

    fn matches_at_end(&self, cache: &mut Cache, state: State) -> Option<bool> {
        state.map_or(Some(true), |state| Some(self.dfa.next_eoi_state(cache, state).ok()?.is_match()))
    }
}

/// Each automaton comes with whether it must match.
pub fn shortest(terms: &Terms, automata: &[(Rc<Automaton>, bool)], (least, most): (u64, u64)) -> Outcome {
    if automata.is_empty() && least > LARGEST_VALUE as u64 {
        return Outcome::Unbuilt;
    }
    // Counting characters multiplies the states, so a proof is first sought without.
    match explore(terms, automata, 0, most) {
        Some(Outcome::None) => Outcome::None,
        Some(outcome) if least == 0 => outcome,
        _ => explore(terms, automata, least, most).unwrap_or(Outcome::Perhaps),
    }
}

fn explore(terms: &Terms, automata: &[(Rc<Automaton>, bool)], least: u64, most: u64) -> Option<Outcome> {
    let others = automata.iter().flat_map(|(automaton, _)| &automaton.edges).copied().chain(['!', '\0']);
    let others = others.sorted_by_key(|other| (!other.is_ascii_alphanumeric(), !other.is_ascii_graphic(), *other));
    let alphabet = PLAIN_CHARACTERS.into_iter().chain(others).unique().collect_vec();
    let mut caches = automata.iter().map(|(automaton, _)| automaton.dfa.create_cache()).collect_vec();
    let mut start = Vec::new();
    for ((automaton, _), cache) in automata.iter().zip(&mut caches) {
        start.push(Some(automaton.dfa.start_state_forward(cache, &Input::new("")).ok()?));
    }
    // Each step is a character, and the step before it.
    let mut steps: Vec<(char, Option<usize>)> = Vec::new();
    let (mut waiting, mut seen) = (VecDeque::from([(start, 0, None)]), HashSet::new());
    while let Some((states, length, last)) = waiting.pop_front() {
        let (mut is_fit, mut is_lost) = (length >= least, false);
        for (((automaton, must_match), cache), state) in automata.iter().zip(&mut caches).zip(&states) {
            is_fit &= automaton.matches_at_end(cache, *state)? == *must_match;
            is_lost |= state.map_or(!must_match, |state| state.is_dead() && *must_match);
        }
        if is_fit {
            let backwards = std::iter::successors(last, |step: &usize| steps[*step].1).collect_vec();
            return Some(Outcome::scalar(backwards.into_iter().rev().map(|step| steps[step].0).collect::<String>()));
        }
        if is_lost || length == most {
            continue;
        }
        if steps.len() > MOST_STATES || !terms.spend(alphabet.len() * automata.len().max(1) / 2) {
            return None;
        }
        for &character in &alphabet {
            let running = automata.iter().zip(&mut caches).zip(&states);
            let next = running.map(|(((automaton, _), cache), state)| automaton.after(cache, *state, character));
            let next: Vec<State> = next.collect::<Option<_>>()?;
            if seen.insert((next.clone(), least.min(length + 1))) {
                steps.push((character, last));
                waiting.push_back((next, length + 1, Some(steps.len() - 1)));
            }
        }
    }
    Some(Outcome::None)
}

fn edges(tree: &Hir) -> BTreeSet<char> {
    let (mut ranges, mut waiting) = (Vec::new(), vec![tree]);
    while let Some(tree) = waiting.pop() {
        match tree.kind() {
            HirKind::Literal(literal) => {
                ranges.extend(String::from_utf8_lossy(&literal.0).chars().map(|one| (one, one)))
            }
            HirKind::Class(Class::Unicode(class)) => ranges.extend(class.iter().map(|one| (one.start(), one.end()))),
            HirKind::Class(Class::Bytes(class)) => {
                ranges.extend(class.iter().map(|one| (char::from(one.start()), char::from(one.end()))));
            }
            kind => waiting.extend(kind.subs()),
        }
    }
    ranges.into_iter().flat_map(|(first, last)| [Some(first), (last..=char::MAX).nth(1)]).flatten().collect()
}
