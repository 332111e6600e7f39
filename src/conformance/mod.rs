//! Provokes the traffic that the rules judge.

pub mod baseline;
mod features;
