//! Child processes that take their descendants with them.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};

use itertools::Itertools;
use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use crate::sys::lang::tell;

const SIGTERM: u8 = 15;

/// A program to start. It is never run through a shell.
#[derive(Clone, Debug, Default)]
pub struct ProcessSpec {
    pub program: OsString,
    pub args: Vec<OsString>,
    /// Variables of ours that the child must not inherit.
    pub hidden: Vec<String>,
    /// Variables to set. These win over `hidden`.
    pub env: Vec<(String, OsString)>,
    pub folder: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum SpawnError {
    #[error("{}", tell!("`{program}` was not found; {}", "no se encontró `{program}`; {}", how_to_get(program)))]
    NotFound { program: String },
    #[error("{}", tell!("`{program}` could not be started: {cause}", "no se pudo iniciar `{program}`: {cause}"))]
    Failed { program: String, cause: io::Error },
}

/// A child in its own process group (on Windows, job object). Dropping it kills them all,
/// and so does our own death.
#[derive(Debug)]
pub struct ProcessTree {
    child: Box<dyn ChildWrapper>,
    killed: bool,
    _watchdog: Option<Child>,
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl ProcessSpec {
    pub fn new(program: impl Into<OsString>, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { program: program.into(), args: args.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Starts the program with all three standard streams piped.
    pub fn spawn(&self) -> Result<(ProcessTree, Pipes), SpawnError> {
        let program = self.program.to_string_lossy().into_owned();
        let mut command = Command::new(self.locate());
        command.args(&self.args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        for name in &self.hidden {
            command.env_remove(name);
        }
        command.envs(self.env.iter().cloned());
        if let Some(folder) = &self.folder {
            if !folder.is_dir() {
                let cause = io::Error::other(tell!(
                    "its folder {} does not exist",
                    "su carpeta {} no existe",
                    folder.display()
                ));
                return Err(SpawnError::Failed { program, cause });
            }
            command.current_dir(folder);
        }
        let mut command = CommandWrap::from(command);
        command.wrap(KillOnDrop);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        {
            // Without a group of its own, the child would get the console's Ctrl-C too.
            const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
            let mut flags = process_wrap::tokio::CreationFlags(Default::default());
            flags.0.0 = CREATE_NEW_PROCESS_GROUP;
            command.wrap(flags).wrap(process_wrap::tokio::JobObject);
        }
        let mut child = command.spawn().map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => SpawnError::NotFound { program },
            _ => SpawnError::Failed { program, cause },
        })?;
        let pipes = Pipes {
            stdin: child.stdin().take().expect("stdin is piped"),
            stdout: child.stdout().take().expect("stdout is piped"),
            stderr: child.stderr().take().expect("stderr is piped"),
        };
        let watchdog = child.id().and_then(start_watchdog);
        Ok((ProcessTree { child, killed: false, _watchdog: watchdog }, pipes))
    }

    /// Windows looks for `.exe` files only, and `npx` is a `.cmd` file.
    pub fn locate(&self) -> OsString {
        if cfg!(windows)
            && let Ok(found) = which::which(&self.program)
        {
            return found.into();
        }
        self.program.clone()
    }

    /// The program and its arguments.
    pub fn words(&self) -> Vec<String> {
        std::iter::once(&self.program).chain(&self.args).map(|word| word.to_string_lossy().into_owned()).collect()
    }
}

/// The words as a person would type them. For display only.
pub fn command_line(words: &[String]) -> String {
    words.iter().map(|word| quote(word)).join(" ")
}

/// Quotes a word so that this system's usual shells read it as text.
pub fn quote(word: &str) -> String {
    if cfg!(windows) { quote_for_windows(word) } else { quote_for_sh(word) }
}

fn quote_for_sh(word: &str) -> String {
    if is_plain(word, "-_./:=+@") { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// Double quotes suit both cmd and PowerShell. A word that either would change in them is quoted for PowerShell.
fn quote_for_windows(word: &str) -> String {
    if is_plain(word, r"-_./:=+@\") && !word.starts_with('@') {
        return word.to_owned();
    }
    // PowerShell takes typographic quotes for plain ones.
    if !word.contains(['"', '“', '”', '„', '$', '`', '%']) && !word.ends_with('\\') {
        return format!("\"{word}\"");
    }
    let doubled = |c: char| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 });
    format!("'{}'", word.chars().flat_map(doubled).collect::<String>())
}

fn is_plain(word: &str, punctuation: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || punctuation.contains(c))
}

impl ProcessTree {
    /// Waits for the child itself, not for its descendants. Safe to cancel.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.inner_mut().wait().await
    }

    /// Asks the whole tree to stop.
    pub fn terminate(&mut self) {
        self.pass_on(SIGTERM);
    }

    /// Sends the whole tree a signal. Windows has none, so there it is killed.
    pub fn pass_on(&mut self, signal: u8) {
        // It fails only when nothing is left to signal.
        #[cfg(unix)]
        let _ = self.child.signal(signal.into());
        #[cfg(not(unix))]
        {
            let _ = signal;
            self.kill();
        }
    }

    pub fn kill(&mut self) {
        // Only once: the id of a group that is gone may be given to another program.
        if !self.killed {
            self.killed = true;
            let _ = self.child.start_kill();
        }
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The signal that ended a process, where there are signals.
pub fn signal_of(status: ExitStatus) -> Option<i32> {
    #[cfg(unix)]
    return std::os::unix::process::ExitStatusExt::signal(&status);
    #[cfg(not(unix))]
    return status.code().and(None);
}

/// Adds a shell to the process group. If we are killed, the shell's input closes and it kills the group.
///
/// Linux's parent-death signal would reach only the child, and not the server that `npx` or `uvx` starts.
#[cfg(unix)]
fn start_watchdog(group: u32) -> Option<Child> {
    const SCRIPT: &str = "trap '' HUP INT QUIT TERM USR1 USR2; read -r line; kill -TERM 0; sleep 1; kill -KILL 0";
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT]).env_clear().current_dir("/").process_group(group.try_into().ok()?);
    // On a system with no shell, the server still sees its input close.
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

/// The system ends the job object when we end.
#[cfg(not(unix))]
fn start_watchdog(_: u32) -> Option<Child> {
    None
}

fn how_to_get(program: &str) -> String {
    match program {
        "npx" | "node" => tell!("install Node.js from https://nodejs.org", "instale Node.js desde https://nodejs.org"),
        "uvx" | "uv" => {
            tell!("install uv from https://docs.astral.sh/uv", "instale uv desde https://docs.astral.sh/uv")
        }
        _ if program.contains(' ') => tell!(
            "give the program and each argument as separate words",
            "escriba el programa y cada argumento como palabras separadas"
        ),
        _ => tell!("check its spelling and that it is on PATH", "revise cómo está escrito y que esté en PATH"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_missing_program_says_what_to_do() {
        let error = ProcessSpec::new("no such-program", ["a"]).spawn().err().unwrap();
        assert_eq!(
            error.to_string(),
            "`no such-program` was not found; give the program and each argument as separate words"
        );
    }

    #[cfg(unix)]
    #[tokio::test]
    async fn dropping_the_tree_ends_grandchildren() {
        use tokio::io::AsyncReadExt;

        let spec = ProcessSpec::new("sh", ["-c", "sleep 600 & echo started; wait"]);
        let (tree, mut pipes) = spec.spawn().unwrap();
        pipes.stdout.read_exact(&mut [0; 8]).await.unwrap();
        drop(tree);
        // The pipe ends only when `sleep`, which holds it too, is gone.
        let ended = tokio::time::timeout(std::time::Duration::from_secs(60), pipes.stdout.read(&mut [0])).await;
        assert_eq!(ended.unwrap().unwrap(), 0);
    }

    #[cfg(unix)]
    #[test]
    fn a_displayed_command_is_safe_to_paste() {
        let spec = ProcessSpec::new("node", ["mi servidor.js", "$(id)", "it's", ""]);
        assert_eq!(command_line(&spec.words()), r"node 'mi servidor.js' '$(id)' 'it'\''s' ''");
    }

    #[test]
    fn on_windows_a_word_is_quoted_for_both_shells_where_that_can_be_done() {
        for (word, quoted) in [
            (r"C:\José\a.pcap", r"C:\José\a.pcap"),
            (r"Mis documentos\it's.pcap", r#""Mis documentos\it's.pcap""#),
            ("@all", r#""@all""#),
            (r"a b\", r"'a b\'"),
            ("$(id) it's", "'$(id) it''s'"),
            ("”’; id", "'”’’; id'"),
        ] {
            assert_eq!(quote_for_windows(word), quoted);
        }
    }
}
