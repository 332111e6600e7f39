//! A transcript as rules see it: conversations, HTTP exchanges, and messages paired with their replies.
//!
//! It is built once, in linear time, and needs no more of a record than its sender and message.

mod asides;
mod attempts;
mod build;
mod cause;
mod crowds;
mod endings;
mod exchange;
mod index;
mod inspect;
mod json;
mod message;
mod obstacle;
mod outcome;
mod pairing;
mod report;
mod revisions;
mod salvage;
mod select;
mod tasks;

pub use asides::without_asides;
pub use build::kind_of;
pub use exchange::is_loopback_url;
pub use index::{Conversation, Ending, Exchange, Index, Msg, Task};
pub use json::{elements, entries, has_member, holds, is_string_list, show, show_text};
pub use obstacle::Obstacle;
pub use outcome::Identity;
pub use pairing::loose_id;
pub use report::{Report, is_result_of};
pub use salvage::{Salvage, salvage};
pub use select::{View, in_order};
