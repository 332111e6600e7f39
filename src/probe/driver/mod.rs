//! Sends what a case gives it, and sees it through rate limits, crashes and hangs. It knows no case.

mod connection;
mod delivery;
mod gaps;
mod inbox;
mod leftovers;
mod lists;
mod oauth;
mod opening;
mod pace;
mod pending;
mod processes;
mod reply;
mod request;
mod retry;
mod rounds;
mod run;
mod session;
mod spelling;
mod stand_in;
mod tasks;
mod tools;
mod traffic;

pub use delivery::send_all;
pub use gaps::TOO_MUCH_TRAFFIC;
pub use lists::{Listed, Offer, as_main_client};
pub use oauth::OauthChannel;
pub use pending::Pending;
pub use processes::Processes;
pub use reply::Reply;
pub use request::{ACCEPT_STREAM_FIRST, FOREIGN_ORIGIN, FUTURE_VERSION, INVENTED_VERSION, JSON_WITH_CHARSET, Request};
pub use rounds::{Asker, converse};
pub use run::Run;
pub use session::Session;
pub use stand_in::{FormAnswer, answer as stand_in_answer, client_capabilities};
pub use tasks::Running;
pub use traffic::resembles_message;
