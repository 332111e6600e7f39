//! A throwaway PostgreSQL server for one test.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::harness::{Site, unprivileged};
use crate::support::{Lab, Ran, Running, run};

/// It listens on a Unix socket, so that no other test can take its address during a restart.
pub struct Cluster {
    folder: TempDir,
    port: u16,
    pooler: Option<Running>,
}

const POOLER_PORT: u16 = 6432;

impl Cluster {
    pub fn start() -> Self {
        let cluster = Self::create(5432, "listen_addresses = ''");
        cluster.resume();
        cluster
    }

    /// Also on a loopback port, where it offers TLS and demands the password.
    pub fn start_with_tls(certificate: &str, key: &str) -> Self {
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let cluster = Self::create(port, "listen_addresses = '127.0.0.1'\nssl = on");
        for (name, pem) in [("data/server.crt", certificate), ("data/server.key", key)] {
            let mut tee = Command::new("tee");
            unprivileged(tee.arg(cluster.path(name)), cluster.folder.path());
            run(tee, pem).exits(0);
            std::fs::set_permissions(cluster.path(name), PermissionsExt::from_mode(0o600)).unwrap();
        }
        cluster.resume();
        cluster
    }

    /// Behind PgBouncer in transaction mode, which here also wipes a session after each transaction.
    pub fn with_pooler(mut self) -> Self {
        let (socket, port) = (self.folder.path().display(), self.port);
        let settings = format!(
            "[databases]\nrooms = host={socket} port={port}\n[pgbouncer]\nunix_socket_dir = {socket}\n\
             listen_port = {POOLER_PORT}\nauth_type = trust\nauth_file = users\npool_mode = transaction\n\
             default_pool_size = 3\nserver_reset_query_always = 1\nserver_round_robin = 1\n"
        );
        std::fs::write(self.path("pooler.ini"), settings).unwrap();
        std::fs::write(self.path("users"), "\"ana\" \"\"\n").unwrap();
        let mut pooler = Running(self.tool("pgbouncer", &["pooler.ini"]).stderr(Stdio::piped()).spawn().unwrap());
        let mut log = BufReader::new(pooler.0.stderr.take().unwrap()).lines().map_while(Result::ok);
        assert!(log.any(|line| line.contains("process up")), "PgBouncer did not start");
        std::thread::spawn(move || log.count());
        self.pooler = Some(pooler);
        self
    }

    pub fn site(&self) -> Site {
        let port = if self.pooler.is_some() { POOLER_PORT } else { self.port };
        let socket = self.folder.path().to_str().unwrap().replace('/', "%2F");
        Site { lab: Lab::new(), database_url: Some(format!("postgres://ana@{socket}:{port}/rooms")) }
    }

    pub fn tcp_url(&self, password: &str, query: &str) -> String {
        format!("postgres://ana:{password}@127.0.0.1:{}/rooms{query}", self.port)
    }

    /// As the superuser, in the servers' database.
    pub fn sql(&self, statement: &str) -> Ran {
        let (socket, port) = (self.folder.path().to_str().unwrap(), &self.port.to_string());
        run(self.tool("psql", &["-XAt", "-h", socket, "-p", port, "-U", "postgres", "-c", statement, "rooms"]), "")
    }

    /// As in a crash: nothing is flushed.
    pub fn halt(&self) {
        run(self.tool("pg_ctl", &["stop", "-D", "data", "-m", "immediate"]), "").exits(0);
    }

    pub fn resume(&self) {
        let started = run(self.tool("pg_ctl", &["start", "-D", "data", "-l", "log", "-t", "240"]), "");
        assert_eq!(started.status, Some(0), "{started:?} {:?}", std::fs::read_to_string(self.path("log")));
    }

    /// The servers' role is no superuser, as on a hosted database.
    fn create(port: u16, settings: &str) -> Self {
        let cluster = Self { folder: tempfile::tempdir().unwrap(), port, pooler: None };
        let options = ["-D", "data", "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync"];
        let mut initdb = cluster.tool("initdb", &options);
        initdb.args(["--auth-local=trust", "--auth-host=scram-sha-256"]);
        run(initdb, "").exits(0);
        // Only processes crash in these tests, and what they wrote stays in the kernel's cache.
        let socket = cluster.folder.path().display();
        let settings = format!("{settings}\nport = {port}\nunix_socket_directories = '{socket}'\nfsync = off\n");
        std::fs::write(cluster.path("data/postgresql.auto.conf"), settings).unwrap();
        let setup = "CREATE ROLE ana LOGIN PASSWORD 'hunter2-secret'\nCREATE DATABASE rooms OWNER ana\n";
        run(cluster.tool("postgres", &["--single", "-D", "data", "postgres"]), setup).exits(0);
        cluster
    }

    fn tool(&self, name: &str, args: &[&str]) -> Command {
        let mut command = Command::new(find(name));
        unprivileged(command.args(args).current_dir(self.folder.path()).env("LC_ALL", "C"), self.folder.path());
        command
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.tool("pg_ctl", &["stop", "-D", "data", "-m", "immediate"]).output();
    }
}

/// Debian keeps the server's programs off the PATH.
fn find(program: &str) -> PathBuf {
    let among_peers = std::env::var_os("MCP_LAB_PEERS").map(|peers| Path::new(&peers).join("postgres"));
    let debian = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten().map(|entry| entry.path());
    let folders = among_peers.into_iter().chain(debian).map(|home| home.join("bin")).chain(["/usr/sbin".into()]);
    let found =
        folders.map(|folder| folder.join(program)).find(|path| path.exists()).or_else(|| which::which(program).ok());
    found.unwrap_or_else(|| panic!("{program} is not installed: run this through scripts/interop"))
}
