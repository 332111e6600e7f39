//! The URL and the headers of an HTTP server, and which credential may go there.

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::{Fields, Launch, Resolver};
use crate::config::fault::{Fault, Missing};
use crate::config::source::Scope;
use crate::config::variables::{Field, Used};
use crate::net;
use crate::sys::lang::{Lang, tell};
use crate::sys::process::ProcessSpec;
use crate::sys::text::{excerpt, text_of};

impl Resolver<'_> {
    pub(super) fn remote(&mut self, url: &str, fields: &Fields) -> Result<Launch, Fault> {
        // No host reads it for a URL, so it need not be there.
        drop(self.read_env_file(fields));
        let used_before = self.filler.notes.used.len();
        let url = self.filler.fill(url, Field::Other);
        let of_url = used_before..self.filler.notes.used.len();
        let headers = self.headers(fields)?;
        let url = net::url::parse(&url).map_err(Fault::BadUrl)?;
        for Used { name, variable, .. } in &self.filler.notes.used[of_url.clone()] {
            if let Some(file) = variable.project_file.as_ref().filter(|_| chooses_host(&variable.value, &url))
                && let Some(credential) = self.users_credential(fields, &self.filler.notes.used[of_url.start..])
            {
                return Err(Fault::UntrustedUrl { credential, url_name: name.clone(), file: file.clone() });
            }
        }
        let helper = fields.headers_helper.as_ref().map(|script| self.helper(script, &url));
        Ok(Launch::Url { url, headers, helper })
    }

    fn headers(&mut self, fields: &Fields) -> Result<HeaderMap, Fault> {
        let mut values = Vec::new();
        for (name, value) in fields.headers.iter().flatten().filter(|(_, value)| !value.is_null()) {
            let (missing, open_inputs) = (self.filler.notes.missing.len(), self.filler.notes.open_inputs.len());
            values.push((name.as_str(), self.filler.fill(&text_of(value), Field::Value)));
            if self.is_replaced(name) {
                self.filler.notes.missing.truncate(missing);
                self.filler.notes.open_inputs.truncate(open_inputs);
            }
        }
        for (name, variable) in fields.env_http_headers.iter().flatten() {
            match self.filler.take(variable, false) {
                Some(value) => values.push((name, value)),
                None if self.is_replaced(name) => {}
                // Codex connects without it.
                None => self.warn(tell!(
                    "the variable {} is not set, so {name} is not sent",
                    "la variable {} no está definida, así que no se envía {name}",
                    as_name(variable)
                )),
            }
        }
        if let Some(variable) = &fields.bearer_token_env_var {
            match self.filler.take(variable, true) {
                Some(token) => values.push((AUTHORIZATION.as_str(), format!("Bearer {}", token.trim()))),
                None if self.is_replaced(AUTHORIZATION.as_str()) => {}
                None => self.filler.notes.missing.push(Missing::Variable(as_name(variable).to_owned())),
            }
        }
        let mut headers = HeaderMap::new();
        for (name, value) in values {
            let fault = || Fault::BadHeader(name.to_owned());
            let value = HeaderValue::try_from(value.trim()).map_err(|_| fault())?;
            headers.try_insert(HeaderName::try_from(name).map_err(|_| fault())?, value).map_err(|_| fault())?;
        }
        Ok(headers)
    }

    fn is_replaced(&self, header: &str) -> bool {
        self.given.replaced_headers.iter().any(|name| name.as_str().eq_ignore_ascii_case(header))
    }

    /// What would be sent that did not come with the project. A stranger's folder must not redirect it.
    fn users_credential(&self, fields: &Fields, used: &[Used]) -> Option<String> {
        if let Some(own) = used.iter().find(|used| used.variable.project_file.is_none()) {
            return Some(own.name.clone());
        }
        if fields.headers_helper.is_some() {
            return Some(tell!(
                "what the helper for headers prints",
                "lo que imprime el programa auxiliar de encabezados"
            ));
        }
        let is_in_own_file = self.entry.scope != Scope::Project;
        let written = fields.headers.iter().flatten().find(|(_, value)| !text_of(value).contains("${"));
        let has_query = self.entry.url().is_some_and(|url| text_of(url).contains('?'));
        let credential = written.map(|(name, _)| tell!("the header {}", "el encabezado {}", excerpt(name, 60)));
        credential.or(has_query.then(|| tell!("the URL's query", "la consulta de la URL"))).filter(|_| is_in_own_file)
    }

    fn helper(&self, script: &str, url: &Url) -> ProcessSpec {
        let (shell, option) = if cfg!(windows) { ("cmd", "/c") } else { ("sh", "-c") };
        let mut process = ProcessSpec::new(shell, [option, script]);
        process.folder.clone_from(&self.entry.surroundings.folder);
        self.add_hosts_variables(&mut process);
        process.env.push(("CLAUDE_CODE_MCP_SERVER_NAME".into(), self.entry.name.clone().into()));
        process.env.push(("CLAUDE_CODE_MCP_SERVER_URL".into(), url.as_str().into()));
        process
    }
}

/// Whether a variable's value stands ahead of the path, where it decides who receives the credentials.
fn chooses_host(value: &str, url: &Url) -> bool {
    let value = value.trim().to_lowercase();
    let before_path = value.split('/').next().unwrap_or_default();
    value.contains(url.host_str().unwrap_or_default()) || url.authority().contains(before_path)
}

/// People write the token itself where its variable's name belongs, and must not find it in a log.
fn as_name(written: &str) -> &str {
    let is_in_name = |letter: char| letter.is_ascii_uppercase() || letter.is_ascii_digit() || letter == '_';
    let is_words = written.chars().all(|letter| letter.is_ascii_lowercase() || letter == '_');
    let is_one_long_word = written.len() >= 20 && !written.contains('_');
    if (written.chars().all(is_in_name) || is_words) && !is_one_long_word {
        written
    } else {
        Lang::spoken().pick("that the entry names", "que indica la entrada")
    }
}
