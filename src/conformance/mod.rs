//! Provokes the traffic that the rules judge.
