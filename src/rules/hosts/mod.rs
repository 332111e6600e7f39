//! What each host, model API and SDK client will do with a server, judged from a transcript.
//!
//! `limits/` holds the knowledge, as one file of rows for each host. `checks/` holds the few ways in which a row can
//! test or edit what passes through, and `predict` takes a server through each host's rows in order.

mod checks;
#[cfg(any(test, fuzzing))]
#[allow(clippy::unwrap_used, reason = "only tests and fuzz targets are built with it")]
pub mod example;
mod limit;
mod passage;
mod predict;
mod served;
mod table;
#[cfg(test)]
mod tests;
mod verdicts;

pub use limit::{Effect, Host, Limit, Reach};
pub use passage::Offer;
pub use predict::{Finding, Forecast, Prediction, forecasts};
pub use table::{all, find, limit};
pub use verdicts::{checks, rule};
