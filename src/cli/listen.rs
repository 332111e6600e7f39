//! The `--listen` of `record` and `replay`.

use anyhow::Context as _;

use crate::net::listener::Listener;

/// A bare port is one of 127.0.0.1.
pub async fn listen(typed: &str) -> anyhow::Result<Listener> {
    let address = typed.trim().trim_start_matches("http://").split('/').next().unwrap_or_default();
    let bound = match address.trim_start_matches(':').parse::<u16>() {
        Ok(port) => Listener::bind(("127.0.0.1", port), None).await,
        Err(_) => Listener::bind(address, None).await,
    };
    bound.with_context(|| format!("could not listen on `{typed}`; give a free port, as in 127.0.0.1:9000"))
}
