//! Why an entry cannot be used. No message quotes a value, which may be a credential.

use std::path::PathBuf;

use itertools::Itertools;

use super::document::BACKSLASHES;
use crate::net::url::BadUrl;
use crate::sys::text::excerpt;

/// How much text one entry may have with its variables filled in.
pub const MOST_MEBIBYTES: usize = 4;
const MOST_MISSING_NAMED: usize = 10;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("`command`, `cwd`, `envFile` and `url` must be strings, `args` a list, and `env` and `headers` objects")]
    WrongType,
    #[error("it has both `command` and `url`; keep one")]
    CommandAndUrl,
    #[error("it needs a `command` or a `url`")]
    NoCommandOrUrl,
    #[error("an extension of Zed starts it, and only Zed knows how; give the server's own command after `--`")]
    Extension,
    #[error("a path holds a control character; {BACKSLASHES}")]
    ControlInPath,
    #[error("the header `{}` has characters that HTTP does not allow", excerpt(.0, 60))]
    BadHeader(String),
    #[error("`url`: {0}")]
    BadUrl(BadUrl),
    #[error("its `envFile` {} could not be read: {}", .0.display(), .1)]
    EnvFile(PathBuf, std::io::Error),
    #[error("with its variables filled in, it is larger than {MOST_MEBIBYTES} MiB")]
    TooLong,
    #[error("{}", .0.iter().take(MOST_MISSING_NAMED).join(", and "))]
    Missing(Vec<Missing>),
    #[error(
        "{credential} is yours, but {url_name} only in {file} chooses the host, so nothing was sent there; \
         if you trust that URL, set {url_name} in the environment too"
    )]
    UntrustedUrl { credential: String, url_name: String, file: String },
}

/// A variable that has no value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Missing {
    #[error("the variable {} is not set; set it in the environment or in .env", excerpt(.0, 60))]
    Variable(String),
    #[error(
        "${{input:{}}} has no value; set the variable {}, or run this at a terminal",
        excerpt(id, 60),
        excerpt(variable, 70)
    )]
    Input { id: String, variable: String },
    #[error("${{{0}}} has no value, as this file belongs to no project; run this in one, or set the variable {0}")]
    Project(String),
    #[error("${{{}}} has a value only inside the editor; write the value in its place", excerpt(.0, 60))]
    Editor(String),
}

impl Missing {
    /// The variable to set, or else the one that is written.
    pub fn name(&self) -> &str {
        match self {
            Self::Variable(name) | Self::Input { variable: name, .. } | Self::Project(name) | Self::Editor(name) => {
                name
            }
        }
    }
}
