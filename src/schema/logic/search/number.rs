//! Finds a number, a boolean or null for plain demands.

use std::cmp::Ordering;
use std::rc::Rc;

use itertools::Itertools;
use serde_json::Value;

use super::Outcome;
use crate::jsonrpc::number;
use crate::schema::logic::kinds::Kinds;
use crate::schema::logic::term::{Listing, Node, Side};
use crate::schema::logic::terms::Terms;

/// A plain node, and whether the value must fit it or must not.
pub type Demand = (Rc<Node>, bool);

/// Numbers are counted in units of their last decimal place, in 128 bits.
const MOST_DECIMALS: usize = 18;
/// In units. A bound beyond this is taken as this.
const FAR: i128 = i128::MAX / 8;
const MOST_TRIES: usize = 1000;

/// The least and the most characters, items or members. `None` if no count will do.
pub fn counts(demands: &[Demand]) -> Option<(u64, u64)> {
    let (mut least, mut most) = (0, u64::MAX);
    for (node, holds) in demands {
        let Node::Count { side, limit, .. } = **node else { continue };
        match (side, holds) {
            (Side::Least, true) => least = least.max(limit),
            (Side::Most, true) => most = most.min(limit),
            (Side::Least, false) => most = most.min(limit.checked_sub(1)?),
            (Side::Most, false) => least = least.max(limit.checked_add(1)?),
        }
    }
    (least <= most).then_some((least, most))
}

/// The lists that the value must be in, or those that it must not be in.
pub fn listings(demands: &[Demand], is_in: bool) -> impl Iterator<Item = &Listing> {
    demands.iter().filter_map(move |(node, holds)| match &**node {
        Node::Among(listing) if *holds == is_in => Some(listing),
        _ => None,
    })
}

/// The first listed value of this kind that passes, or `None` if the demands list no values.
pub fn first_listed(
    terms: &Terms,
    kind: Kinds,
    demands: &[Demand],
    mut passes: impl FnMut(&Value) -> Option<bool>,
) -> Option<Outcome> {
    let shortest = listings(demands, true).min_by_key(|listing| listing.len())?;
    Some(Outcome::best(shortest.iter().map(|(key, value)| {
        if !terms.spend(1 + demands.len() / 4) {
            return Outcome::Perhaps;
        }
        match (Kinds::of(value) == kind && fits_listings(demands, key)).then(|| passes(value)) {
            Some(Some(true)) => Outcome::scalar(value.clone()),
            Some(None) => Outcome::Perhaps,
            _ => Outcome::None,
        }
    })))
}

pub fn fits_listings(demands: &[Demand], key: &str) -> bool {
    [true, false].into_iter().all(|is_in| listings(demands, is_in).all(|listing| listing.contains_key(key) == is_in))
}

pub fn scalar(terms: &Terms, kind: Kinds, demands: &[Demand]) -> Outcome {
    let values = match kind {
        Kinds::NULL => vec![Value::Null],
        Kinds::BOOLEAN => vec![false.into(), true.into()],
        _ => {
            let listed = first_listed(terms, kind, demands, |value| fits(demands, value));
            return listed.or_else(|| unlisted(terms, kind, demands)).unwrap_or(Outcome::Perhaps);
        }
    };
    values.into_iter().find(|value| fits_listings(demands, &Terms::key(value))).map_or(Outcome::None, Outcome::scalar)
}

fn fits(demands: &[Demand], value: &Value) -> Option<bool> {
    for (node, holds) in demands {
        let is_met = match &**node {
            Node::Bound { side, limit, is_open } => match number::compare(value, limit)? {
                Ordering::Equal => !is_open,
                order => order.is_gt() == (*side == Side::Least),
            },
            Node::MultipleOf(step) => {
                let places = decimals(value).max(decimals(step));
                exact(value, places)?.checked_rem(exact(step, places)?)? == 0
            }
            _ => continue,
        };
        if is_met != *holds {
            return Some(false);
        }
    }
    Some(true)
}

/// Tries the allowed multiples from the nearest to zero outwards. `None` if that decides nothing.
fn unlisted(terms: &Terms, kind: Kinds, demands: &[Demand]) -> Option<Outcome> {
    let written = demands.iter().filter_map(|(node, _)| match &**node {
        Node::Bound { limit: number, .. } | Node::MultipleOf(number) => Some(number),
        _ => None,
    });
    let avoided = listings(demands, false).flat_map(Listing::values).filter(|value| value.is_number()).collect_vec();
    // With one more place than any number has, every open range holds a value that is no multiple and is not listed.
    let places = written.chain(avoided.iter().copied()).map(decimals).max().unwrap_or(0) + 1;
    let one = exact(&1.into(), places)?;
    let (mut step, mut refused_steps) = if kind == Kinds::INTEGER { (one, Vec::new()) } else { (1, vec![one]) };
    let (mut low, mut high) = (-FAR, FAR);
    for (node, holds) in demands {
        match &**node {
            Node::Bound { side, limit, is_open } => {
                let (limit, margin) = (units(limit, places)?, i128::from(*is_open == *holds));
                if (*side == Side::Least) == *holds {
                    low = low.max(limit + margin);
                } else {
                    high = high.min(limit - margin);
                }
            }
            Node::MultipleOf(other) if *holds => step = common_multiple(step, exact(other, places)?)?,
            Node::MultipleOf(other) => refused_steps.push(exact(other, places)?),
            _ => {}
        }
    }
    if refused_steps.iter().any(|refused| step % refused == 0) {
        return Some(Outcome::None);
    }
    if low >= FAR || high <= -FAR {
        return None;
    }
    let (first, last) = (-(-low).div_euclid(step), high.div_euclid(step));
    let downwards = (first..=last.min(0)).rev();
    let mut candidates = downwards.interleave(first.max(1)..=last).map(|count| count * step);
    for candidate in candidates.by_ref().take(MOST_TRIES + avoided.len()) {
        terms.spend(1);
        if refused_steps.iter().all(|refused| candidate % refused != 0) {
            let value = written_out(candidate, one, places)?;
            if fits_listings(demands, &Terms::key(&value)) {
                return Some(Outcome::scalar(value));
            }
        }
    }
    (candidates.next().is_none() && low > 1 - FAR && high < FAR - 1).then_some(Outcome::None)
}

fn decimals(number: &Value) -> usize {
    Terms::key(number).split_once('.').map_or(0, |(_, decimals)| decimals.len())
}

fn units(number: &Value, places: usize) -> Option<i128> {
    let text = Terms::key(number);
    let (whole, decimals) = text.split_once('.').unwrap_or((&text, ""));
    if places > MOST_DECIMALS || text.contains(['e', 'E']) {
        return None;
    }
    let beyond = if text.starts_with('-') { -FAR } else { FAR };
    Some(format!("{whole}{decimals:0<places$}").parse().unwrap_or(beyond).clamp(-FAR, FAR))
}

fn exact(number: &Value, places: usize) -> Option<i128> {
    units(number, places).filter(|units| units.abs() < FAR)
}

fn written_out(units: i128, one: i128, places: usize) -> Option<Value> {
    let text = format!("{}{}.{:0places$}", if units < 0 { "-" } else { "" }, units.abs() / one, units.abs() % one);
    text.trim_end_matches('0').trim_end_matches('.').parse().ok().map(Value::Number)
}

fn common_multiple(one: i128, other: i128) -> Option<i128> {
    let (mut divisor, mut rest) = (one, other);
    while rest != 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    (one / divisor).checked_mul(other).filter(|multiple| (1..FAR).contains(multiple))
}
