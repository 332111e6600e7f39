//! The server that the demo talks to. It must be on HTTP, or there would be no packets.

use anyhow::{Context as _, bail};
use http::HeaderMap;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::args::Args;
use crate::cli::Context;
use crate::cli::serve::{self, BuiltIn};
use crate::cli::target::{self, Named, Starter};
use crate::mcp::ToolFilter;
use crate::net::tls::TlsOptions;
use crate::sys::lang::tell;
use crate::transport::{Endpoint, Target};

pub struct Server {
    pub name: String,
    pub endpoint: Endpoint,
    pub tools: ToolFilter,
    /// The built-in server, which runs until it is dropped, and its data.
    pub _built_in: Option<(BuiltIn, tempfile::TempDir)>,
}

pub async fn choose_server(args: &Args, context: &Context) -> anyhow::Result<Server> {
    if let Some(name) = &args.server
        && let target::Server::Other(named) =
            Starter::new(&args.connect, context).by_name(name, args.config.as_deref())?
    {
        let Named { name, target: Target::Http(endpoint), tools, .. } = *named else {
            bail!(tell!(
                "`{name}` runs on stdio, so it sends no packets to capture; name an HTTP server, or `builtin`",
                "`{name}` usa stdio, así que no envía paquetes que capturar; indique un servidor HTTP o `builtin`"
            ));
        };
        return Ok(Server { name, endpoint, tools, _built_in: None });
    }
    let tools = ToolFilter::default();
    let url = match &args.url {
        Some(typed) => Some(target::parse_url(typed)?),
        None if args.server.is_some() => None,
        None => context.environment()?.reservations_url()?,
    };
    if url.is_none() && args.server.is_none() {
        target::refuse_omission_in_ci(context)?;
    }
    if let Some(url) = url {
        let endpoint = args.connect.endpoint(url, HeaderMap::new(), context)?;
        return Ok(Server { name: "reservations_remote".into(), endpoint, tools, _built_in: None });
    }
    let folder = tempfile::tempdir()
        .with_context(|| tell!("a temporary folder could not be made", "no se pudo crear una carpeta temporal"))?;
    let built_in = serve::start_built_in(folder.path(), true).await?;
    let mut tls = TlsOptions { skips_system_roots: true, ..args.connect.tls(context)? };
    for root in CertificateDer::pem_slice_iter(built_in.root.as_deref().unwrap_or_default().as_bytes()) {
        tls.extra_roots.push(root.with_context(|| {
            tell!("the throwaway certificate could not be read", "no se pudo leer el certificado desechable")
        })?);
    }
    let headers = args.connect.endpoint(built_in.url.clone(), HeaderMap::new(), context)?.headers;
    let endpoint = Endpoint::new(built_in.url.clone(), headers, tls);
    Ok(Server { name: "reservations".into(), endpoint, tools, _built_in: Some((built_in, folder)) })
}
