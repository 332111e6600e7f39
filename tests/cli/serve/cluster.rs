//! A throwaway PostgreSQL server for one test.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::harness::{Site, unprivileged};
use crate::support::{Lab, Ran, run};

/// It listens on a Unix socket, so that no other test can take its address during a restart.
pub struct Cluster {
    folder: TempDir,
    port: u16,
}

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

    pub fn site(&self) -> Site {
        let socket = self.folder.path().to_str().unwrap().replace('/', "%2F");
        Site { lab: Lab::new(), database_url: Some(format!("postgres://ana@{socket}:{}/rooms", self.port)) }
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
        let cluster = Self { folder: tempfile::tempdir().unwrap(), port };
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
    let mut homes = among_peers.into_iter().chain(debian).filter(|home| home.join("bin/initdb").exists());
    let found = homes.next().map(|home| home.join("bin").join(program)).or_else(|| which::which(program).ok());
    found.expect("PostgreSQL is not installed: run this through scripts/interop")
}
