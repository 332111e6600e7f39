//! The arguments that name an HTTP server to log in to.

use std::path::PathBuf;

use anyhow::bail;
use url::Url;

use super::configuration::Configuration;
use super::starter::resolve;
use super::typed_url::parse_url;
use crate::cli::Context;
use crate::cli::connect::ConnectArgs;
use crate::cli::flags::SERVER;
use crate::config::Launch;
use crate::net::tls::TlsOptions;
use crate::sys::lang::tell;
use crate::sys::text::excerpt;

#[derive(clap::Args)]
pub struct UrlArgs {
    /// The server's URL
    url: Option<String>,

    /// A server that `mcp-lab servers` lists; it must have a URL
    #[arg(long, value_name = "NAME", conflicts_with = "url", help_heading = SERVER)]
    server: Option<String>,

    /// Any host's configuration file; it is searched for --server [default: those of the project, and then your own]
    #[arg(long, value_name = "FILE", requires = "server", help_heading = SERVER)]
    config: Option<PathBuf>,

    /// Also trust the certificate authorities in this PEM file
    #[arg(long, value_name = "FILE", help_heading = SERVER)]
    ca_cert: Option<PathBuf>,
}

impl UrlArgs {
    /// `None` when no server was named.
    pub fn url(&self, context: &Context) -> anyhow::Result<Option<Url>> {
        let url = match (&self.url, &self.server) {
            (Some(typed), _) => parse_url(typed)?,
            (None, Some(name)) => {
                let configuration = Configuration::read(self.config.as_deref(), context)?;
                let entry = configuration.choose(name)?.ok_or_else(|| configuration.lacks(name))?;
                let Launch::Url { url, .. } = resolve(entry, &Default::default(), &[], context)?.launch? else {
                    let name = excerpt(name, 60);
                    bail!(tell!(
                        "`{name}` runs on stdio, which has no login",
                        "`{name}` usa stdio, que no tiene inicio de sesión"
                    ));
                };
                url
            }
            (None, None) => return Ok(None),
        };
        context.redactor().learn_from_url(url.as_str());
        Ok(Some(url))
    }

    pub fn tls(&self, context: &Context) -> anyhow::Result<TlsOptions> {
        ConnectArgs { ca_cert: self.ca_cert.clone(), ..ConnectArgs::default() }.trust(context)
    }
}
