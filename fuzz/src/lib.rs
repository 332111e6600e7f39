//! What each fuzz target does with its input. Besides panics, hangs and allocations, they check what must hold of any input.

pub mod connection;
pub mod messages;
pub mod mutate;

// The product's modules, of which the targets call only a part.
macro_rules! product {
    ($($name:ident = $path:literal;)*) => {$(
        #[allow(dead_code, unused_imports)]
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
