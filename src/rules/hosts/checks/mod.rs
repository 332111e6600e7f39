//! The checks that a row of limits is made of: of the whole server, of each tool, and of each call.

mod call;
mod content;
mod javascript;
mod measure;
mod names;
mod node;
mod pages;
mod server;
mod tool;

pub use call::CallCheck;
pub use server::ServerCheck;
pub use tool::ToolCheck;
