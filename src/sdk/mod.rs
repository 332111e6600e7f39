//! Which SDK a server is built on, and which of its faults a minimal server on that SDK has too.

mod answer;
mod blame;
mod marks;
mod recognise;
mod rows;
mod table;

pub use blame::{Blamed, blame};
pub use recognise::{Recognised, recognise};
pub use table::Sdk;
