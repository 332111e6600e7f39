//! What a tool says when it cannot do as asked.

use std::fmt::Display;

use itertools::Itertools;

use crate::reservations::store::StoreError;

/// The most rooms or reservations that a refusal names.
const MOST_NAMED: usize = 10;

/// Text that tells a model what to change, so that its next call can succeed.
pub struct Refusal(pub String);

pub type Result<T, E = Refusal> = std::result::Result<T, E>;

impl Refusal {
    /// A write can fail after it has taken effect, as when the database goes away during a commit.
    pub fn unconfirmed(error: StoreError) -> Self {
        let advice = "Try again later; with an idempotency_key, a booking is safe to retry.";
        Self(format!("The change was not confirmed: {error}. {advice}"))
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Self(format!("The reservations cannot be read: {error}."))
    }
}

pub fn short_list(items: impl ExactSizeIterator<Item: Display>) -> String {
    let count = items.len();
    let named = items.take(MOST_NAMED).join(", ");
    match count {
        0 => "none".into(),
        1..=MOST_NAMED => named,
        _ => format!("{named} and {} more", count - MOST_NAMED),
    }
}
