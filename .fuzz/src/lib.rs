//! What each fuzz target does with its input. Besides panics, hangs and allocations, they check what must hold of any input.

pub mod connection;
pub mod messages;
pub mod mutate;

// The product's modules. The targets call only a part of them, and they are linted in their own package.
macro_rules! product {
    ($($name:ident = $path:literal;)*) => {$(
        #[allow(dead_code, unused_imports, clippy::all)]
        #[path = $path]
        mod $name;
    )*};
}

product! {
    capture = "../../src/capture/mod.rs";
    config = "../../src/config/mod.rs";
    dissect = "../../src/dissect/mod.rs";
    framing = "../../src/framing/mod.rs";
    jsonrpc = "../../src/jsonrpc/mod.rs";
    mcp = "../../src/mcp/mod.rs";
    rules = "../../src/rules/mod.rs";
    sys = "../../src/sys/mod.rs";
    transcript = "../../src/transcript/mod.rs";
    typed_url = "../../src/net/url.rs";
}

/// The rest of `net` would bring an HTTP client and server.
mod net {
    pub(crate) use crate::typed_url as url;
}
