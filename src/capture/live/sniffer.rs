//! Starts and stops the capture program.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::fs::File;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWriteExt, BufReader, Split};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::error::Error;
use super::interface::{loopback_interface, routed_interface};
use super::traffic::Traffic;
use crate::sys::process::{ProcessSpec, ProcessTree};
use crate::sys::{files, text};

/// Windows may ask the user for permission first.
const START_LIMIT: Duration = Duration::from_secs(60);
/// The system hands packets over in batches, so the last ones come late.
const LAST_PACKETS: Duration = Duration::from_millis(1500);
const STOP_LIMIT: Duration = Duration::from_secs(10);

/// Wireshark's installers do not put it on PATH.
const WIRESHARK_FOLDERS: [&str; 3] =
    [r"C:\Program Files\Wireshark", r"C:\Program Files (x86)\Wireshark", "/Applications/Wireshark.app/Contents/MacOS"];

/// A capture program at work. Dropping it stops the program.
pub struct Sniffer {
    process: ProcessTree,
    saving: JoinHandle<io::Result<()>>,
    path: PathBuf,
}

impl Sniffer {
    /// Returns once packets are being captured. `prepare` makes the description of each child.
    pub async fn start(
        traffic: &Traffic,
        interface: Option<&str>,
        path: &Path,
        prepare: impl Fn(ProcessSpec) -> ProcessSpec,
    ) -> Result<Self, Error> {
        let in_folders =
            || WIRESHARK_FOLDERS.iter().find_map(|folder| which::which(Path::new(folder).join("dumpcap")).ok());
        let dumpcap = which::which("dumpcap").ok().or_else(in_folders);
        let tcpdump = which::which("tcpdump").ok();
        let interface = match (interface, &dumpcap) {
            (Some(named), _) => Some(named.to_owned()),
            _ if traffic.is_loopback() => Some(loopback_interface().to_owned()),
            (None, Some(dumpcap)) => {
                let list = prepare(ProcessSpec::new(dumpcap, ["-D", "-M"]));
                timeout(START_LIMIT, routed_interface(list, traffic)).await.ok().flatten()
            }
            (None, None) => None,
        };
        let interface = interface.or_else(|| cfg!(target_os = "linux").then(|| "any".into()));
        let filter = traffic.strict_filter();

        // Both write to our pipe, since both give up the right to write most files.
        let dumpcap = dumpcap.map(|program| (program, vec!["-q", "-p", "-w", "-", "-f"]));
        let tcpdump = tcpdump.map(|program| (program, vec!["-n", "-p", "-U", "-w", "-"]));
        let mut first_failure = None;
        for (program, options) in dumpcap.into_iter().chain(tcpdump) {
            let on = interface.iter().flat_map(|interface| ["-i", interface.as_str()]);
            match Self::run(&prepare(ProcessSpec::new(program, on.chain(options).chain([&*filter]))), path).await {
                Ok(sniffer) => return Ok(sniffer),
                Err(error) => first_failure = first_failure.or(Some(error)),
            }
        }
        Err(first_failure.unwrap_or(Error::NoProgram))
    }

    /// Waits for the last packets, and for the file to be whole.
    pub async fn stop(mut self) -> Result<(), Error> {
        sleep(LAST_PACKETS).await;
        self.process.terminate();
        let saved = match timeout(STOP_LIMIT, &mut self.saving).await {
            Ok(saved) => saved,
            Err(_) => {
                self.process.kill();
                self.saving.await
            }
        };
        saved.map_err(io::Error::other).flatten().map_err(|cause| Error::Write { path: self.path, cause })
    }

    async fn run(spec: &ProcessSpec, path: &Path) -> Result<Self, Error> {
        let (process, mut pipes) = spec.spawn()?;
        let mut lines = BufReader::new(pipes.stderr).split(b'\n');
        let mut said = String::new();
        if timeout(START_LIMIT, wait_until_capturing(&mut lines, &mut said)).await != Ok(true) {
            let program = Path::new(&spec.program).file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let (lowercase, said) = (said.to_lowercase(), text::excerpt(&said, 200));
            if ["no such device", "no device", "no interface"].iter().any(|words| lowercase.contains(words)) {
                return Err(Error::UnknownInterface { program, said });
            }
            return Err(Error::Refused { program, said });
        }
        // A full pipe would stop the program.
        tokio::spawn(async move { while let Ok(Some(_)) = lines.next_segment().await {} });

        // Only now, so that a refusal leaves an earlier capture as it was.
        let created = files::create_private(path);
        let mut file = File::from_std(created.map_err(|cause| Error::Write { path: path.to_owned(), cause })?);
        let saving = tokio::spawn(async move {
            tokio::io::copy(&mut pipes.stdout, &mut file).await?;
            file.flush().await
        });
        Ok(Self { process, saving, path: path.to_owned() })
    }
}

/// `false` if the program's standard error ends first. Its complaints are added to `said`.
async fn wait_until_capturing(lines: &mut Split<impl AsyncBufRead + Unpin>, said: &mut String) -> bool {
    while let Ok(Some(line)) = lines.next_segment().await {
        let line = String::from_utf8_lossy(&line);
        if line.starts_with("File:") || line.contains("listening on") {
            return true;
        }
        if !line.starts_with("Capturing on") {
            *said = format!("{said} {}", line.trim());
        }
    }
    false
}
