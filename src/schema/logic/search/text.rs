//! Finds a text for plain demands.

use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;
use jsonschema::error::ValidationErrorKind;
use jsonschema::{PatternOptions, Validator};
use serde_json::{Value, json};

use super::Outcome;
use super::automaton::{self, Automaton};
use super::formats;
use super::number::{Demand, counts, first_listed, fits_listings, listings};
use super::outcome::LARGEST_VALUE;
use crate::schema::logic::kinds::Kinds;
use crate::schema::logic::term::{Node, Term};
use crate::schema::logic::terms::Terms;
use crate::schema::validate::with_formats;

const STEPS_TO_COMPILE: usize = 2000;
const MOST_BACKTRACKING: usize = 10_000;
/// Listed texts that the automaton is told to avoid, one by one as it meets them.
const MOST_AVOIDED: usize = 20;

#[derive(Default)]
pub struct Texts {
    pub named: HashMap<(Term, String), Option<bool>>,
    /// For a pattern or a format. `None` if the validator does not know it.
    checks: HashMap<Rc<Node>, Option<Validator>>,
    automata: HashMap<String, Option<Rc<Automaton>>>,
    found: HashMap<Vec<Demand>, Outcome>,
}

impl Texts {
    pub fn find(&mut self, terms: &Terms, demands: &[Demand]) -> Outcome {
        let Some(lengths) = counts(demands) else { return Outcome::None };
        let mut fits = |value: &Value| self.fits(terms, demands, lengths, value);
        if let Some(outcome) = first_listed(terms, Kinds::STRING, demands, &mut fits) {
            return outcome;
        }
        let is_fit = |value: &Value| fits_listings(demands, &Terms::key(value)) && fits(value) == Some(true);
        if let Some(value) = guesses(demands, lengths).take_while(|_| terms.spend(1)).map(Value::from).find(is_fit) {
            return Outcome::scalar(value);
        }
        if let Some(known) = self.found.get(demands) {
            return known.clone();
        }
        let outcome = self.by_automaton(terms, demands, lengths);
        self.found.insert(demands.to_vec(), outcome.clone());
        outcome
    }

    /// `None` if we cannot tell.
    fn fits(&mut self, terms: &Terms, demands: &[Demand], (least, most): (u64, u64), value: &Value) -> Option<bool> {
        let length = value.as_str()?.chars().count();
        if !(least..=most).contains(&(length as u64)) {
            return Some(false);
        }
        let mut answer = Some(true);
        for (node, holds) in demands.iter().filter(|(node, _)| matches!(**node, Node::Pattern(_) | Node::Format(_))) {
            terms.spend(1 + length / 16);
            let check = self.checks.entry(node.clone()).or_insert_with(|| compile(terms, node));
            match check.as_ref().map(|check| check.validate(value)) {
                // No validator refuses a text for a format that it does not know.
                None if *holds && matches!(**node, Node::Format(_)) => {}
                None => answer = None,
                Some(Err(error)) if matches!(error.kind(), ValidationErrorKind::BacktrackLimitExceeded { .. }) => {
                    terms.spend(MOST_BACKTRACKING);
                    answer = None;
                }
                Some(result) if result.is_ok() != *holds => return Some(false),
                Some(_) => {}
            }
        }
        answer
    }

    fn by_automaton(&mut self, terms: &Terms, demands: &[Demand], lengths: (u64, u64)) -> Outcome {
        let (mut automata, mut has_doubt) = (Vec::new(), false);
        for (node, holds) in demands {
            let automaton = match &**node {
                Node::Pattern(pattern) => self.automaton(terms, pattern),
                Node::Format(name) => formats::pattern(name).and_then(|pattern| self.automaton(terms, &pattern)),
                _ => continue,
            };
            has_doubt |= automaton.is_none();
            automata.extend(automaton.map(|automaton| (automaton, *holds)));
        }
        for _ in 0..MOST_AVOIDED {
            let outcome = automaton::shortest(terms, &automata, lengths);
            let Some(value) = outcome.value() else { return outcome.doubted_if(has_doubt) };
            if fits_listings(demands, &Terms::key(value)) {
                let has_doubt = self.fits(terms, demands, lengths, value) != Some(true);
                return outcome.doubted_if(has_doubt);
            }
            terms.spend(STEPS_TO_COMPILE);
            let exactly = format!("^{}$", regex::escape(value.as_str().unwrap_or_default()));
            automata.extend(Automaton::new(&exactly).map(|automaton| (Rc::new(automaton), false)));
        }
        Outcome::Perhaps
    }

    fn automaton(&mut self, terms: &Terms, pattern: &str) -> Option<Rc<Automaton>> {
        let build = || {
            let translated = terms.spend(STEPS_TO_COMPILE).then(|| jsonschema_regex::to_rust_regex(pattern))?;
            Automaton::new(&translated.ok()?).map(Rc::new)
        };
        self.automata.entry(pattern.to_owned()).or_insert_with(build).clone()
    }
}

fn compile(terms: &Terms, node: &Node) -> Option<Validator> {
    let schema = match node {
        _ if !terms.spend(STEPS_TO_COMPILE) => return None,
        Node::Pattern(pattern) => json!({"pattern": pattern}),
        Node::Format(name) => json!({"format": name}),
        _ => return None,
    };
    let patterns = PatternOptions::fancy_regex().backtrack_limit(MOST_BACKTRACKING).size_limit(automaton::MOST_BYTES);
    let options = with_formats(jsonschema::options().offline()).should_ignore_unknown_formats(false);
    options.with_pattern_options(patterns).build(&schema).ok()
}

/// Texts that read well, and so are tried before the shortest one is worked out.
fn guesses(demands: &[Demand], (least, most): (u64, u64)) -> impl Iterator<Item = String> {
    let mut guesses = Vec::new();
    for (node, _) in demands.iter().filter(|(_, holds)| *holds) {
        match &**node {
            Node::Format(name) => {
                let samples = formats::samples(name).iter();
                guesses.extend(samples.flat_map(|sample| [(*sample).to_owned(), lengthened(sample, least)]));
            }
            Node::Pattern(pattern) if pattern.contains("(?") => {
                guesses.extend(jsonschema_regex::pattern_witness(pattern))
            }
            _ => {}
        }
    }
    let length = least.max(1).min(most).min(LARGEST_VALUE as u64) as usize;
    let avoided: usize = listings(demands, false).map(|listing| listing.len()).sum();
    let letters = ('a'..='z').take(1 + avoided).map(move |letter| letter.to_string().repeat(length));
    let numbered = (0..avoided).map(move |number| format!("{number:a>length$}"));
    let mixed = ["Aa1!", "!"].map(|start| start.chars().cycle().take(length.max(start.len())).collect());
    guesses.into_iter().unique().chain(letters).chain(numbered).chain(mixed)
}

/// An address can be made longer at its first letter, or at its end.
fn lengthened(sample: &str, least: u64) -> String {
    let filler = "a".repeat((least.min(LARGEST_VALUE as u64) as usize).saturating_sub(sample.len()));
    if sample.contains('@') { filler + sample } else { sample.to_owned() + &filler }
}
