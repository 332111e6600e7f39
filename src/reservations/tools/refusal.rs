//! What a tool says when it cannot do as asked.

use crate::reservations::store::StoreError;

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
