//! Runs the binary in a folder of its own, away from the developer's settings.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_mcp-lab");
/// As a command that mcp-lab suggests has it on this system.
pub const EVERY_TOOL_FLAGS: &str =
    if cfg!(windows) { r#"--tools="*" --allow-writes"# } else { "--tools='*' --allow-writes" };
/// The variables that would lead to the developer's own servers.
const HOSTS_FOLDERS: [&str; 6] =
    ["XDG_CONFIG_HOME", "APPDATA", "LOCALAPPDATA", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"];

/// An empty working folder. Its name has a space and an accent, as users' folders do.
pub struct Lab {
    folder: PathBuf,
    /// It holds the working folder, so that a search for configurations ends there.
    home: TempDir,
}

/// What a finished command left.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A process that is killed when the test ends.
pub struct Running(pub Child);

impl Lab {
    pub fn new() -> Self {
        // On macOS the temporary folder is behind a link, and a program sees its working folder without that.
        let temporary = std::env::temp_dir();
        let temporary = if cfg!(unix) { temporary.canonicalize().unwrap() } else { temporary };
        let home = tempfile::tempdir_in(temporary).unwrap();
        let folder = home.path().join("mcp lab é");
        std::fs::create_dir(&folder).unwrap();
        Self { folder, home }
    }

    /// The home folder that `mcp-lab` sees.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn logins(&self) -> PathBuf {
        self.home().join("logins")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The lines of an NDJSON file.
    pub fn read_lines(&self, name: &str) -> Vec<Value> {
        self.read(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// `mcp-lab` with these arguments.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(args).env("HOME", self.home()).env("USERPROFILE", self.home());
        // A login must open no real browser. Given a URL, the binary just refuses it.
        command.env("MCP_LAB_HOME", self.home()).env("BROWSER", BINARY);
        for name in HOSTS_FOLDERS {
            command.env_remove(name);
        }
        command
    }

    /// Any program, in this folder and with none of our variables.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder);
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            let ours = ["DATABASE_URL", "HOST", "PORT", "SSLKEYLOGFILE", "CI", "CLICOLOR_FORCE"].contains(&&*text);
            if ours
                || ["MCP_", "ANTHROPIC_", "RENDER", "GITHUB_", "INPUT_"].iter().any(|prefix| text.starts_with(prefix))
            {
                command.env_remove(name);
            }
        }
        // The tests expect English, whatever the developer's system speaks.
        command.env("MCP_LAB_LANG", "en");
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        run(self.command(args), "")
    }

    /// `serve --http` on this folder's data, and its URL.
    pub fn serve_http(&self) -> (Running, String) {
        start_listening(self.serve_command())
    }

    pub fn serve_http_with_token(&self, token: &str) -> (Running, String) {
        let mut command = self.serve_command();
        command.env("MCP_AUTH_TOKEN", token);
        start_listening(command)
    }

    fn serve_command(&self) -> Command {
        let mut command = self.command(&["serve", "--http"]);
        command.env("PORT", "0");
        command
    }
}

/// Runs a command to its end with this input. The time limit only keeps a hang from stopping the suite.
pub fn run(command: Command, input: impl Into<Vec<u8>>) -> Ran {
    let output = assert_cmd::Command::from_std(command).write_stdin(input).timeout(Duration::from_secs(300)).output();
    let output = output.unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// Starts a server and waits for the first URL that it prints, on either stream.
pub fn start_listening(mut command: Command) -> (Running, String) {
    let (reader, writer) = std::io::pipe().unwrap();
    let child = command.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
    let running = Running(child);
    drop(command);
    let mut lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
    let mut seen = String::new();
    while let Some(line) = lines.next() {
        seen += &format!("{}\n", String::from_utf8_lossy(&line));
        if let Some(url) = seen.split_whitespace().find(|word| word.starts_with("http") && word.contains("://")) {
            std::thread::spawn(move || lines.for_each(drop));
            return (running, url.to_owned());
        }
    }
    panic!("the server ended without printing a URL:\n{seen}");
}

/// The official server-everything on `streamableHttp` or `sse`, and its URL.
pub fn start_everything(lab: &Lab, transport: &str) -> (Running, String) {
    let mut node = lab.program("node");
    node.args(["--import", &project("scripts/peers/on_loopback.mjs")]);
    node.args([&peer("node/node_modules/.bin/mcp-server-everything"), transport]);
    let (server, origin) = start_listening(node);
    (server, origin + if transport == "sse" { "/sse" } else { "/mcp" })
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, words: &str) -> Self {
        assert!(self.stdout.contains(words), "no `{words}` in stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Checks stderr.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "no `{words}` in stderr:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A file of the repository.
pub fn project(path: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path).to_str().unwrap().to_owned()
}

/// A file that `scripts/interop` has installed, such as `python/bin/python`.
pub fn peer(path: &str) -> String {
    let folder = std::env::var("MCP_LAB_PEERS").expect("MCP_LAB_PEERS is not set: run this through scripts/interop");
    let path = Path::new(&folder).join(path);
    assert!(path.exists(), "{} is missing: run scripts/interop", path.display());
    path.to_str().unwrap().to_owned()
}

/// The body of an HTTP request whose head has been read.
pub fn read_body(input: &mut impl BufRead, content_length: Option<&str>, is_chunked: bool) -> Option<Vec<u8>> {
    let mut body = vec![0; content_length.map_or(0, |length| length.parse().unwrap())];
    input.read_exact(&mut body).ok()?;
    if !is_chunked {
        return Some(body);
    }
    loop {
        let size = usize::from_str_radix(&input.by_ref().lines().next()?.ok()?, 16).ok()?;
        let mut chunk = vec![0; size + "\r\n".len()];
        input.read_exact(&mut chunk).ok()?;
        if size == 0 {
            return Some(body);
        }
        body.extend(&chunk[..size]);
    }
}
