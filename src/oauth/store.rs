//! The folder of logins: one private file for each resource and issuer.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};
use url::Url;

use super::failure::Failure;
use super::login::Login;
use crate::net::url::at_usual_path;
use crate::sys::files;
use crate::sys::lang::tell;

const VERSION: u32 = 1;
/// Longer than any renewal takes.
const LONGEST_WAIT: Duration = Duration::from_secs(90);
const RECHECK: Duration = Duration::from_millis(20);

#[derive(Clone, Default)]
pub struct Store {
    folder: PathBuf,
}

/// While it lives, no other process changes this login.
pub struct Locked {
    path: PathBuf,
    _lock: File,
}

#[derive(Serialize, Deserialize)]
struct Stored<L> {
    version: u32,
    login: L,
}

impl Store {
    pub fn in_home(home: &Path) -> Self {
        Self { folder: home.join("logins") }
    }

    /// Every login, or for a file that cannot be read, why not.
    pub fn all(&self) -> Vec<Result<Login, Failure>> {
        self.files("").iter().filter_map(|path| read(path).transpose()).collect()
    }

    /// The login whose token may go to this URL. A damaged file stops only the commands for its own server.
    pub fn find(&self, url: &Url) -> Result<Option<Login>, Failure> {
        let logins: Result<Vec<_>, _> = self.files(&prefix_of(url)).iter().map(|path| read(path)).collect();
        Ok(logins?
            .into_iter()
            .flatten()
            .filter(|login| login.is_for(url))
            .max_by_key(|login| login.tokens.access.issued_at))
    }

    /// As [`Self::find`], for a URL that may have `/mcp` left out. Gives the whole URL too.
    pub fn find_near(&self, url: &Url) -> Result<Option<(Url, Login)>, Failure> {
        for url in [Some(url.clone()), at_usual_path(url)].into_iter().flatten() {
            if let Some(login) = self.find(&url)? {
                return Ok(Some((url, login)));
            }
        }
        Ok(None)
    }

    /// The logins at this URL's path, whatever query their resources have.
    pub fn all_at(&self, url: &Url) -> Vec<Login> {
        self.files(&prefix_of(url)).iter().filter_map(|path| read(path).ok()?).collect()
    }

    pub fn path_of(&self, login: &Login) -> PathBuf {
        let name = short_hash(&format!("{} {}", login.resource, login.issuer));
        self.folder.join(format!("{}{name}.json", prefix_of(&login.server)))
    }

    /// Waits for any process that is renewing it.
    pub async fn lock(&self, login: &Login) -> Result<Locked, Failure> {
        let path = self.path_of(login);
        // The login's own file is replaced at each change, and a lock on it would go with it.
        let file =
            files::open_private_append(&path.with_extension("lock")).map_err(|error| unwritable(&path, &error))?;
        let end = Instant::now() + LONGEST_WAIT;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Locked { path, _lock: file }),
                Err(TryLockError::Error(error)) => return Err(unwritable(&path, &error)),
                Err(TryLockError::WouldBlock) if Instant::now() < end => sleep(RECHECK).await,
                Err(TryLockError::WouldBlock) => break,
            }
        }
        let problem = tell!("another mcp-lab holds {path}", "otro mcp-lab retiene {path}", path = path.display());
        let way_out =
            tell!("End it, or let it go on if it is stopped.", "Termínelo, o déjelo seguir si está detenido.");
        Err(Failure { way_out, ..Failure::of_storage(problem) })
    }

    /// Deletes this server's files that cannot be read, and says whether there were any.
    pub fn remove_damaged(&self, url: &Url) -> Result<bool, Failure> {
        let damaged: Vec<_> = self.files(&prefix_of(url)).into_iter().filter(|path| read(path).is_err()).collect();
        damaged.iter().try_for_each(|path| fs::remove_file(path).map_err(|error| unwritable(path, &error)))?;
        Ok(!damaged.is_empty())
    }

    fn files(&self, prefix: &str) -> Vec<PathBuf> {
        let is_wanted = |name: &str| name.starts_with(prefix) && name.ends_with(".json");
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        entries.filter(|entry| entry.file_name().to_str().is_some_and(is_wanted)).map(|entry| entry.path()).collect()
    }
}

impl Locked {
    /// `None` after a logout.
    pub fn read(&self) -> Result<Option<Login>, Failure> {
        read(&self.path)
    }

    pub fn write(&self, login: &Login) -> Result<(), Failure> {
        let json = to_text(login).map_err(io::Error::other);
        json.and_then(|json| files::write_private(&self.path, json.as_bytes()))
            .map_err(|error| unwritable(&self.path, &error))
    }

    pub fn remove(self) -> Result<(), Failure> {
        // A writer that was killed may have left tokens in a draft.
        match files::remove_drafts(&self.path).and_then(|()| fs::remove_file(&self.path)) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(unwritable(&self.path, &error)),
            _ => Ok(()),
        }
    }
}

fn read(path: &Path) -> Result<Option<Login>, Failure> {
    let unreadable = |why: String| {
        Failure::of_storage(tell!(
            "the login in {path} could not be read: {why}",
            "no se pudo leer la sesión de {path}: {why}",
            path = path.display()
        ))
    };
    let text = match files::read_text(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        text => text.map_err(|error| unreadable(error.to_string()))?,
    };
    from_text(&text).map(Some).map_err(unreadable)
}

pub fn to_text(login: &Login) -> serde_json::Result<String> {
    serde_json::to_string_pretty(&Stored { version: VERSION, login })
}

pub fn from_text(text: &str) -> Result<Login, String> {
    // The parser's own words could quote a token.
    let damaged =
        |error: serde_json::Error| tell!("line {line} is damaged", "la línea {line} está dañada", line = error.line());
    if serde_json::from_str::<Stored<serde::de::IgnoredAny>>(text).map_err(damaged)?.version > VERSION {
        return Err(tell!("a newer mcp-lab wrote it", "la escribió un mcp-lab más nuevo"));
    }
    Ok(serde_json::from_str::<Stored<Login>>(text).map_err(damaged)?.login)
}

fn unwritable(path: &Path, error: &io::Error) -> Failure {
    Failure::of_storage(tell!(
        "{path} could not be written: {error}",
        "no se pudo escribir {path}: {error}",
        path = path.display()
    ))
}

/// How the names of a server's files begin.
fn prefix_of(url: &Url) -> String {
    format!("{}-", short_hash(&format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))))
}

fn short_hash(text: &str) -> String {
    digest(&SHA256, text.as_bytes()).as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}
