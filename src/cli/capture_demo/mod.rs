//! `mcp-lab capture-demo`.

mod args;
mod conversation;
mod server;

use std::path::Path;

use anyhow::Context as _;
use tokio::io::{AsyncBufReadExt, BufReader};

pub use args::Args;

use super::capture_logs::{self, DEMO_LOG};
use super::{Context, Signals, Status, connect, output};
use crate::capture::live::{self, Sniffer, Traffic};
use crate::capture::{self, file};
use crate::report::correlation as report;
use crate::report::kit::terminal;
use crate::sys::lang::tell;
use crate::sys::process::quote;
use crate::sys::text;
use crate::transcript::Record;
use crate::transport::Target;
use conversation::converse;
use server::{Server, choose_server};

pub const SIGNALS: Signals = Signals::EndCommand;

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    let lang = args.language.speak(context)?;
    let key_log = args.connect.key_log_path(context)?;
    context.files().replaces("--pcap", args.pcap.as_deref())?;
    context.files().adds_to("--log", Some(&args.log))?;
    context.files().adds_to(connect::key_log_name(), key_log.as_deref())?;
    let Server { name, endpoint, tools, _built_in } = choose_server(&args, context).await?;
    let recorder = context.recorder(Some(&args.log))?;
    recorder.keep_in_memory();
    let traffic = Traffic::of(&endpoint.url).await?;
    let interface = if traffic.is_loopback() {
        tell!("the loopback one ({})", "la de loopback ({})", live::loopback_title())
    } else {
        tell!(
            "the one that you reach the network by, such as Wi-Fi",
            "la que usa para salir a la red, como la de Wi-Fi"
        )
    };
    let plan = tell!(
        "Server:          {endpoint}\nInterface:       {interface}\nCapture filter:  {}\n",
        "Servidor:           {endpoint}\nInterfaz:           {interface}\nFiltro de captura:  {}\n",
        traffic.filter()
    );
    output::print(&text::printable(&plan))?;

    if args.wait {
        output::note(tell!(
            "Start the capture in Wireshark, then press Enter.",
            "Inicie la captura en Wireshark y pulse Enter."
        ));
        let mut stdin = BufReader::new(tokio::io::stdin());
        stdin
            .read_until(b'\n', &mut Vec::new())
            .await
            .with_context(|| tell!("stdin could not be read", "no se pudo leer la entrada estándar"))?;
    }
    let mut sniffer = None;
    if let Some(path) = &args.pcap {
        let prepare = |process| args.connect.child(process, context);
        sniffer = Some(Sniffer::start(&traffic, args.interface.as_deref(), path, prepare).await?);
    }
    let shown = endpoint.to_string();
    // The endpoint is given away, so that its connection closes while the capture still runs.
    let outcome = converse(Target::Http(endpoint), &recorder, &name, &tools, args.timeout).await;
    if let Some(sniffer) = sniffer {
        sniffer.stop().await?;
    }
    let status = outcome.context(shown)?;

    let records = recorder.records();
    warn_of_other_addresses(&records, &traffic);
    let key_log = key_log.filter(|path| path.is_file());
    if let Some(path) = &args.pcap {
        let capture = file::read(path, key_log.as_deref())?;
        // The log is read back from its file, which gives the records their line numbers.
        let is_ours = |record: &Record| records.first().is_some_and(|ours| ours.run == record.run);
        let log = capture_logs::own_log(&args.log, context, is_ours)?;
        let command = format!("mcp-lab correlate {}", quote(&path.to_string_lossy()));
        let correlation = capture::correlate(&capture, &log).with_survey(&capture, None, command);
        let document = report::document(&correlation, &capture, &path.to_string_lossy(), lang);
        output::print(&format!("\n{}", terminal::render(&document)))?;
    }
    output::note(next_step(&args, key_log.as_deref()));
    Ok(status)
}

/// A name can resolve differently the second time, and a proxy takes the traffic elsewhere.
fn warn_of_other_addresses(records: &[Record], traffic: &Traffic) {
    let mut reached = records.iter().filter_map(|record| record.http.as_ref()?.server_address);
    if let Some(other) = reached.find(|address| !traffic.is_loopback() && !traffic.addresses.contains(&address.ip())) {
        output::warn(tell!(
            "the conversation went to {other}, which the capture filter leaves out; \
             run this again, or capture with the filter `tcp port {}`",
            "la conversación fue a {other}, que el filtro de captura excluye; \
             repita el comando o capture con el filtro `tcp port {}`",
            other.port()
        ));
    }
}

fn next_step(args: &Args, key_log: Option<&Path>) -> String {
    let word = |path: &Path| quote(&path.to_string_lossy());
    let (lead, capture) = match &args.pcap {
        Some(path) => (tell!("For a report to hand in", "Para obtener un informe que entregar"), word(path)),
        None => (
            tell!("Stop the capture and save it. Then", "Detenga la captura y guárdela. Después"),
            tell!("CAPTURE.pcapng", "CAPTURA.pcapng"),
        ),
    };
    let log = if args.log == Path::new(DEMO_LOG) { String::new() } else { format!(" --log {}", word(&args.log)) };
    let keys = key_log.map(|path| format!(" --keylog {}", word(path))).unwrap_or_default();
    let lang = args.language.to_flag().map(|flag| format!(" {flag}")).unwrap_or_default();
    tell!(
        "\nLogged to {}. {lead}:\n  mcp-lab correlate {capture}{log}{keys}{lang} --out report.html",
        "\nEl registro está en {}. {lead}:\n  mcp-lab correlate {capture}{log}{keys}{lang} --out informe.html",
        args.log.display()
    )
}
