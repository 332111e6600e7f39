//! What the commands print: a module for each report, and the kit that they are all built with.

pub mod conformance;
pub mod correlation;
pub mod diff;
pub mod fuzz;
pub mod hosts;
pub mod kit;
pub mod load;
pub mod masks;
pub mod servers;
pub mod tools;
pub mod traffic;
