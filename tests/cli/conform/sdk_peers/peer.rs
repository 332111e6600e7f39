//! The minimal servers of `scripts/peers/sdks`, and the reports on each.

use std::sync::OnceLock;

use serde_json::Value;

use crate::support::{BINARY, Lab, Ran, peer, project, run};

pub struct Peer {
    /// The name of its file in `src/sdk/faults`.
    pub table: &'static str,
    pub name: &'static str,
    pub version: &'static str,
    command: fn() -> Vec<String>,
    /// The flags of the smaller servers that it is run as, beside those of `WAYS`.
    smaller: &'static [&'static [&'static str]],
    /// The rules that its low-level server's own handlers break, on purpose.
    pub handlers_faults: &'static [&'static str],
    /// The newest major version, which may have mended a fault.
    pub successor: Option<&'static Peer>,
    /// The file that pins its release, and what stands before the number there.
    pin: (&'static str, &'static str),
    runs: OnceLock<Vec<Run>>,
}

pub struct Run {
    pub flags: &'static [&'static str],
    pub report: Value,
}

/// The options of `conform` and the flags of the server.
const WAYS: [(&[&str], &[&str]); 3] =
    [(&[], &[]), (&["--revision", "all"], &["--http"]), (&[], &["--http", "--stateless"])];
/// Over stdio each revision costs seconds of waiting, so of the older ones only that with batches is run.
const WITH_BATCHES: &[&str] = &["--revision", "2025-03-26"];

const BOTH_APIS: &[&[&str]] = &[&["--tools-only"], &["--low-level"]];
const CARELESS_HANDLERS: &[&str] = &["pagination/invalid-cursor", "tools/unknown-tool-error"];

pub static TYPESCRIPT_1: Peer = Peer {
    table: "typescript-1",
    name: "TypeScript SDK",
    version: "1",
    command: || vec!["node".into(), script("typescript_1.cjs")],
    smaller: BOTH_APIS,
    handlers_faults: CARELESS_HANDLERS,
    successor: Some(&TYPESCRIPT_2),
    pin: ("sdks/package.json", r#"/sdk": ""#),
    runs: OnceLock::new(),
};

pub static TYPESCRIPT_2: Peer = Peer {
    table: "typescript-2",
    name: "TypeScript SDK",
    version: "2",
    command: || vec!["node".into(), script("typescript_2.cjs")],
    smaller: BOTH_APIS,
    handlers_faults: CARELESS_HANDLERS,
    successor: None,
    pin: ("sdks/package.json", r#"/server": ""#),
    runs: OnceLock::new(),
};

pub static PYTHON_1: Peer = Peer {
    table: "python-1",
    name: "Python SDK",
    version: "1",
    command: || vec![peer("sdks/python-1/bin/python"), script("python_1.py")],
    smaller: BOTH_APIS,
    // This SDK turns whatever a tool's handler raises into a result, so no author can refuse an unknown tool.
    handlers_faults: &["pagination/invalid-cursor"],
    successor: Some(&PYTHON_2),
    pin: ("sdks/python-1.txt", "mcp=="),
    runs: OnceLock::new(),
};

pub static PYTHON_2: Peer = Peer {
    table: "python-2",
    name: "Python SDK",
    version: "2",
    command: || vec![peer("python/bin/python"), script("python_2.py")],
    smaller: BOTH_APIS,
    handlers_faults: CARELESS_HANDLERS,
    successor: None,
    pin: ("requirements.txt", "mcp=="),
    runs: OnceLock::new(),
};

pub static FASTMCP_2: Peer = fastmcp("fastmcp-2", "2", || fastmcp_command("2"), Some(&FASTMCP_4), "sdks/fastmcp-2.txt");
pub static FASTMCP_3: Peer = fastmcp("fastmcp-3", "3", || fastmcp_command("3"), Some(&FASTMCP_4), "sdks/fastmcp-3.txt");
pub static FASTMCP_4: Peer = fastmcp("fastmcp-4", "4", || fastmcp_command("4"), None, "sdks/fastmcp-4.txt");

pub static RMCP: Peer = Peer {
    table: "rmcp",
    name: "rmcp",
    version: "3",
    command: || vec![peer("sdks/rmcp/debug/examples/minimal")],
    smaller: &[],
    handlers_faults: &[],
    successor: None,
    pin: ("../benchmarks/rmcp-server/Cargo.toml", r#"rmcp = { version = "="#),
    runs: OnceLock::new(),
};

impl Peer {
    /// They are made once, since the test of an older version reads them too.
    pub fn runs(&self) -> &[Run] {
        let ways = WAYS.into_iter().chain(self.smaller.iter().map(|flags| (&[][..], *flags)));
        self.runs.get_or_init(|| {
            std::thread::scope(|scope| {
                // It mostly waits for the reply to a batch.
                let with_batches = scope.spawn(|| self.run(WITH_BATCHES, &[]));
                let mut runs: Vec<_> = ways.map(|(options, flags)| self.run(options, flags)).collect();
                runs.push(with_batches.join().unwrap());
                runs
            })
        })
    }

    pub fn release(&self) -> String {
        let (file, before) = self.pin;
        let pins = std::fs::read_to_string(project(&format!("scripts/peers/{file}"))).unwrap();
        let (_, rest) = pins.split_once(before).unwrap();
        rest.chars().take_while(|character| character.is_ascii_digit() || *character == '.').collect()
    }

    fn run(&self, options: &[&str], flags: &'static [&'static str]) -> Run {
        let mut server = (self.command)();
        server.extend(flags.iter().map(ToString::to_string));
        Run { flags, report: isolated(&[options, &["--format", "json", "--timeout", "12"]].concat(), &server).json() }
    }
}

impl Run {
    pub fn is_low_level(&self) -> bool {
        self.flags.contains(&"--low-level")
    }
}

/// `conform` with these options, on a server that has a scratch home and can reach only loopback.
pub fn isolated(options: &[&str], server: &[String]) -> Ran {
    let lab = Lab::new();
    let mut command = lab.program(script("conform"));
    command.env("NODE_PATH", peer("sdks/node/node_modules"));
    command.arg(BINARY).args(options).arg("--").args(server);
    run(command, "")
}

const fn fastmcp(
    table: &'static str,
    version: &'static str,
    command: fn() -> Vec<String>,
    successor: Option<&'static Peer>,
    pins: &'static str,
) -> Peer {
    Peer {
        table,
        name: "FastMCP",
        version,
        command,
        smaller: &[&["--tools-only"]],
        handlers_faults: &[],
        successor,
        pin: (pins, "fastmcp=="),
        runs: OnceLock::new(),
    }
}

fn fastmcp_command(version: &str) -> Vec<String> {
    vec![peer(&format!("sdks/fastmcp-{version}/bin/python")), script("fast_mcp.py")]
}

fn script(name: &str) -> String {
    project(&format!("scripts/peers/sdks/{name}"))
}
