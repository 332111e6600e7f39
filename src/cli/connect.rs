//! What a server is reached with: headers, credentials and trust, or a child's environment.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, anyhow, bail};
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::browser::Terminal;
use super::flags::SERVER;
use super::{Context, output};
use crate::client::{self, ProtocolError};
use crate::config::CREDENTIALS;
use crate::net;
use crate::net::tls::{self, KeyLogFile, TlsOptions};
use crate::net::url::at_usual_path;
use crate::oauth::Keeper;
use crate::sys::lang::{Lang, tell};
use crate::sys::process::ProcessSpec;
use crate::transport::{Endpoint, Target};

#[derive(clap::Args, Clone, Default)]
pub struct ConnectArgs {
    /// Send this HTTP header to the server; may be repeated
    #[arg(long = "header", short = 'H', value_name = "'NAME: VALUE'", help_heading = SERVER)]
    pub headers: Vec<String>,

    /// Send the token in this environment variable as a bearer token
    #[arg(long, value_name = "NAME", help_heading = SERVER)]
    pub bearer_env: Option<String>,

    /// Also trust the certificate authorities in this PEM file
    #[arg(long, value_name = "FILE", help_heading = SERVER)]
    pub ca_cert: Option<PathBuf>,

    /// Append TLS keys to this file, for Wireshark [default: SSLKEYLOGFILE, if set]
    #[arg(long, value_name = "FILE", help_heading = SERVER)]
    pub keylog: Option<PathBuf>,
}

impl ConnectArgs {
    /// Keeps our credentials from a child, and the child's own from the log.
    pub fn child(&self, mut process: ProcessSpec, context: &Context) -> ProcessSpec {
        process.hidden.extend(CREDENTIALS.into_iter().map(str::to_owned).chain(self.bearer_env.clone()));
        process.hidden.extend(context.client_secret_variables());
        context.learn_variables();
        let mut redactor = context.redactor();
        for (name, value) in &process.env {
            redactor.learn(name, &value.to_string_lossy());
        }
        redactor.learn_from_command(&process.words());
        process
    }

    /// Also keeps outputs off the files that its command names.
    pub fn stdio_server(&self, process: ProcessSpec, context: &Context) -> anyhow::Result<Target> {
        let folder = process.folder.clone().unwrap_or_default();
        for word in process.words() {
            // A file may also follow `--option=`, or be in a line for a shell.
            let option_value = word.split_once('=').map(|(_, value)| value);
            for name in word.split([' ', '=', '"', '\'']).chain(option_value).chain([&*word]) {
                context.files().server_is_given(&folder.join(name))?;
            }
        }
        // The server may be ours, and a broken `.env` is reported where a setting is needed.
        if context.environment().is_ok() {
            context.uses_data_folder()?;
        }
        Ok(Target::Stdio(self.child(process, context)))
    }

    /// Adds the flags' headers and trust. `MCP_AUTH_TOKEN` goes to `MCP_RESERVATIONS_URL` alone.
    pub fn endpoint(&self, url: Url, mut headers: HeaderMap, context: &Context) -> anyhow::Result<Endpoint> {
        let environment = context.environment()?;
        context.learn_variables();
        headers.extend(self.headers.iter().map(|header| parse_header(header)).collect::<anyhow::Result<HeaderMap>>()?);
        let ours = environment.reservations_url().ok().flatten();
        // The setting and the command line may each leave `/mcp` out.
        let url = ours.clone().filter(|ours| at_usual_path(&url).as_ref() == Some(ours)).unwrap_or(url);
        let is_our_deployment = ours.as_ref() == Some(&url);
        let token = match &self.bearer_env {
            Some(name) => Some(variable(name, "--bearer-env", context)?.to_owned()),
            None if is_our_deployment && !headers.contains_key(AUTHORIZATION) => {
                environment.deployment()?.and_then(|remote| remote.token)
            }
            None => None,
        };
        if let Some(token) = token {
            context.redactor().add_secret(&token);
            let value = HeaderValue::try_from(format!("Bearer {}", token.strip_prefix("Bearer ").unwrap_or(&token)));
            headers.insert(
                AUTHORIZATION,
                value.map_err(|_| {
                    anyhow!(tell!(
                        "the token has a line break or control character",
                        "el token tiene un salto de línea o un carácter de control"
                    ))
                })?,
            );
        }
        if headers.contains_key(AUTHORIZATION) && url.scheme() == "http" && !net::url::is_loopback(&url) {
            output::warn(tell!(
                "the credentials travel unencrypted; use https:// if the server has it",
                "las credenciales viajan sin cifrar; use https:// si el servidor lo admite"
            ));
        }
        for (name, value) in &mut headers {
            value.set_sensitive(true);
            context.redactor().learn(name.as_str(), &String::from_utf8_lossy(value.as_bytes()));
        }
        context.redactor().learn_from_url(url.as_str());
        let tls = if url.scheme() == "https" { self.tls(context)? } else { TlsOptions::default() };
        let mut endpoint = Endpoint::new(url, headers, tls);
        endpoint.how_to_pass_a_token = Lang::spoken().pick(
            "pass --bearer-env NAME or --header, or set MCP_AUTH_TOKEN for MCP_RESERVATIONS_URL",
            "use --bearer-env NOMBRE o --header, o defina MCP_AUTH_TOKEN para MCP_RESERVATIONS_URL",
        );
        self.add_login(&mut endpoint, context)?;
        Ok(endpoint)
    }

    /// The headers that the flags set, whatever an entry says of them.
    pub fn header_names(&self) -> Vec<HeaderName> {
        let typed = self.headers.iter().filter_map(|header| parse_header(header).ok()).map(|(name, _)| name);
        typed.chain(self.bearer_env.as_ref().map(|_| AUTHORIZATION)).collect()
    }

    /// A token that the user gives comes before a login.
    fn add_login(&self, endpoint: &mut Endpoint, context: &Context) -> anyhow::Result<()> {
        let has_own = endpoint.headers.contains_key(AUTHORIZATION) || !endpoint.url.username().is_empty();
        let Some(store) = context.logins().filter(|_| !has_own) else { return Ok(()) };
        let Some((url, login)) = store.find_near(&endpoint.url)? else { return Ok(()) };
        context.files().reads(&store.path_of(&login))?;
        let setup = Terminal::new(context)?.with(store, self.trust(context)?);
        let keeper = Keeper::new(setup, url.clone(), login);
        context.uses_login(&keeper);
        (endpoint.url, endpoint.login) = (url, Some(keeper));
        Ok(())
    }

    /// The key log that was asked for, by flag or by variable.
    pub fn key_log_path(&self, context: &Context) -> anyhow::Result<Option<PathBuf>> {
        Ok(self.keylog.clone().or(context.environment()?.get("SSLKEYLOGFILE").map(PathBuf::from)))
    }

    /// The authorities to trust, with no key log.
    pub fn trust(&self, context: &Context) -> anyhow::Result<TlsOptions> {
        let mut options = TlsOptions::default();
        if let Some(path) = &self.ca_cert {
            context.files().reads(path)?;
            options.extra_roots = tls::read_certificates(path).with_context(|| {
                tell!("--ca-cert {} could not be read", "no se pudo leer --ca-cert {}", path.display())
            })?;
        }
        Ok(options)
    }

    pub fn tls(&self, context: &Context) -> anyhow::Result<TlsOptions> {
        let mut options = self.trust(context)?;
        if let Some(path) = self.key_log_path(context)? {
            context.files().adds_to(key_log_name(), Some(&path))?;
            let file = KeyLogFile::open(&path).with_context(|| {
                tell!("the key log {} could not be opened", "no se pudo abrir el archivo de claves {}", path.display())
            })?;
            options.key_log = Some(Arc::new(file));
        }
        Ok(options)
    }
}

pub fn key_log_name() -> &'static str {
    Lang::spoken().pick("the key log", "el archivo de claves")
}

/// Adds the flag that is the way out of a failure to connect.
pub fn with_way_out(error: client::Error) -> anyhow::Error {
    match error {
        client::Error::Protocol(ProtocolError::RevisionNotSpoken(_)) => {
            anyhow!(tell!(
                "{error}; leave --revision out to let it choose",
                "{error}; omita --revision para que el servidor elija"
            ))
        }
        other => other.into(),
    }
}

fn parse_header(typed: &str) -> anyhow::Result<(HeaderName, HeaderValue)> {
    // The text is not shown: it may be a credential.
    let (name, value) = typed.split_once(':').or_else(|| typed.split_once('=')).unwrap_or_default();
    match (HeaderName::try_from(name.trim()), HeaderValue::try_from(value.trim())) {
        (Ok(name), Ok(value)) => Ok((name, value)),
        _ => bail!(tell!(
            "--header takes the form 'Name: value', on one line",
            "--header lleva la forma 'Nombre: valor', en una sola línea"
        )),
    }
}

pub fn variable<'a>(name: &str, flag: &str, context: &'a Context) -> anyhow::Result<&'a str> {
    context.environment()?.get(name).ok_or_else(|| {
        // Somebody who passes the token itself by mistake must not see it in a CI log.
        let is_name = name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
        let shown = if is_name { name } else { Lang::spoken().pick("that variable", "esa variable") };
        anyhow!(tell!(
            "{flag} takes the name of a variable, and {shown} is not set; set it in the environment or in .env",
            "{flag} recibe el nombre de una variable, y {shown} no está definida; defínala en el entorno o en .env"
        ))
    })
}
