//! Warnings about the input, each with its way out, and notes on the alignment.

use std::collections::HashMap;

use super::advice::with_advice;
use super::{hosts, rpc};
use crate::capture::{Correlation, Note};
use crate::dissect::{Capture, Warning};
use crate::framing::MESSAGE_LIMIT;
use crate::report::correlation::words::{code, date, duration, path};
use crate::sys::lang::{Lang, say};
use crate::sys::text::excerpt;

/// Of warnings or notes that differ only in their stream or line.
const MOST_ALIKE: usize = 5;
const LONGEST_CAUSE: usize = 500;

pub fn warnings(correlation: &Correlation, capture: &Capture, lang: Lang) -> Vec<String> {
    let is_unreadable = |other: &Warning| matches!(other, Warning::MonitorMode { .. } | Warning::UnknownLink { .. });
    let matters = |warning: &&Warning| match warning {
        // Once the conversation is found, these are only other programs' traffic.
        Warning::Quic { .. } | Warning::UnknownLink { .. } => correlation.streams.is_empty(),
        Warning::NoCandidates if correlation.survey.focus.as_ref().is_some_and(|focus| focus.is_asked) => false,
        Warning::NoCandidates => !capture.warnings.iter().any(is_unreadable),
        _ => true,
    };
    let of_log =
        correlation.notes.iter().filter(|item| item.is_warning()).map(|item| note_in(correlation, capture, item, lang));
    of_log
        .chain(few_of_each(capture.warnings.iter().filter(matters), lang, |item| warning(item, capture, lang)))
        .collect()
}

pub fn notes(correlation: &Correlation, capture: &Capture, lang: Lang) -> Vec<String> {
    let mut notes = hosts::notes(correlation, capture, lang);
    // The notes on hosts say it better.
    let is_said = |note: &&Note| matches!(note, Note::NeedsLogOrKeys { .. }) && correlation.survey.focus.is_some();
    notes.extend(few_of_each(
        correlation.notes.iter().filter(|note| !note.is_warning() && !is_said(note)),
        lang,
        |item| note_in(correlation, capture, item, lang),
    ));
    notes.extend(rpc::not_mcp(&correlation.entries, lang));
    notes
}

fn note_in(correlation: &Correlation, capture: &Capture, item: &Note, lang: Lang) -> String {
    match item {
        Note::NeedsLogOrKeys { .. } => with_advice(note(item, lang), correlation, capture, lang),
        // With `--server`, the log was sought among that host's connections alone.
        Note::ForeignLog { .. } if correlation.survey.focus.as_ref().is_some_and(|focus| focus.is_asked) => say!(
            lang,
            "The log fits no connection to this host. Leave `--server` out to seek its messages in the whole capture.",
            "El registro no encaja con ninguna conexión a este host. Omita `--server` para buscar sus mensajes en toda la captura.",
        ),
        other => note(other, lang),
    }
}

fn few_of_each<'a, T: 'a>(items: impl Iterator<Item = &'a T>, lang: Lang, word: impl Fn(&T) -> String) -> Vec<String> {
    let mut counts = HashMap::new();
    let mut left_out = 0;
    let mut sentences = Vec::new();
    for item in items {
        let count = counts.entry(std::mem::discriminant(item)).or_insert(0);
        *count += 1;
        if *count <= MOST_ALIKE { sentences.push(word(item)) } else { left_out += 1 }
    }
    if left_out > 0 {
        sentences.push(say!(lang, "More of the same kinds: {left_out}.", "Otros avisos del mismo tipo: {left_out}."));
    }
    sentences
}

fn warning(warning: &Warning, capture: &Capture, lang: Lang) -> String {
    match *warning {
        Warning::CutOff { after_frame } => say!(
            lang,
            "The file is cut off or damaged after frame {after_frame}; this report covers what comes before. Stop a capture before you copy its file.",
            "El archivo está cortado o dañado después de la trama {after_frame}; este informe cubre lo anterior. Detenga la captura antes de copiar su archivo.",
        ),
        Warning::SnapLength { bytes, frames } => say!(
            lang,
            "A snap length of {bytes} bytes cut {frames} short, and what was cut cannot be read or decrypted. Capture again with no limit on the packet size (`-s 0`).",
            "Un límite de {bytes} bytes por paquete recortó {frames}, y lo recortado no se puede leer ni descifrar. Capture de nuevo sin límite de tamaño (`-s 0`).",
            frames = lang.frames(frames),
        ),
        Warning::MonitorMode { frames } => say!(
            lang,
            "The capture holds raw 802.11 ({frames}), as monitor mode gives it. That is not read, and Wi-Fi encryption would hide even its IP headers. Turn monitor mode off, and capture on the computer that runs the client.",
            "La captura contiene 802.11 sin procesar ({frames}), como el del modo monitor. No se analiza, y el cifrado de Wi-Fi ocultaría hasta sus cabeceras IP. Desactive el modo monitor y capture en el equipo que ejecuta el cliente.",
            frames = lang.frames(frames),
        ),
        Warning::UnknownLink { link_type, frames } => say!(
            lang,
            "Link type {link_type} ({frames}) cannot be read. Capture on an Ethernet, Wi-Fi, VPN or loopback interface.",
            "El tipo de enlace {link_type} ({frames}) no se puede leer. Capture en una interfaz Ethernet, Wi-Fi, VPN o de loopback.",
            frames = lang.frames(frames),
        ),
        Warning::Quic { frames } => say!(
            lang,
            "The capture holds QUIC ({frames}), which HTTP/3 uses and which is not read. If that is the MCP client's, turn HTTP/3 off in it, or use `mcp-lab capture-demo`, which speaks TCP.",
            "La captura contiene QUIC ({frames}), que se usa en HTTP/3 y no se analiza. Si es del cliente MCP, desactive HTTP/3 en él o use `mcp-lab capture-demo`, que usa TCP.",
            frames = lang.frames(frames),
        ),
        Warning::NoCandidates => {
            let names = lang.list(capture.file.interfaces.iter().map(code));
            let names = if names.is_empty() { names } else { format!(" ({names})") };
            let found = if capture.other_http.is_empty() {
                lang.pick(
                    "No JSON-RPC was found, and no encrypted connection that could hold it.",
                    "No se halló JSON-RPC, ni ninguna conexión cifrada que pudiera contenerlo.",
                )
            } else {
                lang.pick(
                    "No JSON-RPC was found in the HTTP of this capture, so no MCP either.",
                    "En el HTTP de esta captura no se halló JSON-RPC ni, por tanto, MCP.",
                )
            };
            say!(
                lang,
                "{found} If you expected some, the capture may be from the wrong interface{names}: a server on this computer shows only on the loopback interface, a remote one on Wi-Fi, Ethernet or the VPN, and a stdio server on none. Start the capture before the client.",
                "{found} Si esperaba hallarlo, quizá la captura sea de la interfaz equivocada{names}: un servidor en este equipo solo aparece en la interfaz de loopback; uno remoto, en Wi-Fi, Ethernet o la VPN; y uno por stdio, en ninguna. Inicie la captura antes que el cliente.",
            )
        }
        Warning::EmptyKeyLog => say!(
            lang,
            "The key log holds no TLS secrets. It must be the file that the client wrote while `SSLKEYLOGFILE` was set; a certificate or a private key is of no use.",
            "El archivo de claves no contiene secretos TLS. Debe ser el que escribió el cliente con `SSLKEYLOGFILE` definida; un certificado o una clave privada no sirven.",
        ),
        Warning::ForeignKeyLog { handshakes } => say!(
            lang,
            "The key log has no secrets for the TLS in this capture ({connections}); it may be from another run or another program. Keys are new for every connection, so set `SSLKEYLOGFILE` and capture in the same run.",
            "El archivo de claves no tiene secretos para el TLS de esta captura ({connections}); puede ser de otra ejecución o de otro programa. Las claves cambian en cada conexión, así que defina `SSLKEYLOGFILE` y capture en la misma ejecución.",
            connections = lang.connections(handshakes),
        ),
        Warning::KeysWithoutHandshake { streams } => say!(
            lang,
            "The keys cannot be used for {connections} whose TLS handshake is not whole in the capture. Start the capture before the client, and keep whole packets.",
            "Las claves no sirven para {connections} cuya negociación TLS no está completa en la captura. Inicie la captura antes que el cliente y guarde los paquetes enteros.",
            connections = lang.connections(streams),
        ),
        Warning::WrongKeys { streams } => say!(
            lang,
            "The key log names {connections} that its secrets do not decrypt. It may be incomplete or edited: use the file as the client wrote it.",
            "El archivo de claves nombra {connections} que sus secretos no descifran. Puede estar incompleto o editado: use el archivo tal como lo escribió el cliente.",
            connections = lang.connections(streams),
        ),
        Warning::UnsupportedCipher { cipher } => say!(
            lang,
            "The cipher suite `{cipher}` cannot be decrypted; AES-GCM and ChaCha20-Poly1305 can.",
            "El conjunto de cifrado `{cipher}` no se puede descifrar; AES-GCM y ChaCha20-Poly1305 sí.",
        ),
        Warning::MissingBytes { stream } => say!(
            lang,
            "Part of TCP stream {stream} is not in the capture, so a message may be missing. A capture filter or a larger buffer (`-B`) keeps the capture program from dropping packets.",
            "Parte del flujo TCP {stream} no está en la captura, por lo que puede faltar algún mensaje. Un filtro de captura o un búfer mayor (`-B`) evita que el programa de captura descarte paquetes.",
        ),
        Warning::TooLarge { stream } => say!(
            lang,
            "A body in TCP stream {stream} was skipped: it is over the limit of {limit} MiB for a message, or inflates beyond the limit for a capture. Wireshark's Follow Stream shows it.",
            "Se omitió un cuerpo del flujo TCP {stream}: supera el límite de {limit} MiB por mensaje, o al descomprimirse excede el límite por captura. La opción Seguir flujo de Wireshark lo muestra.",
            limit = MESSAGE_LIMIT >> 20,
        ),
        Warning::Undecodable { stream } => say!(
            lang,
            "A body in TCP stream {stream} could not be decompressed: it is damaged, or not gzip, deflate, brotli or zstd. Have the client send `Accept-Encoding: identity`.",
            "No se pudo descomprimir un cuerpo del flujo TCP {stream}: está dañado o no es gzip, deflate, brotli ni zstd. Haga que el cliente envíe `Accept-Encoding: identity`.",
        ),
    }
}

fn note(note: &Note, lang: Lang) -> String {
    let relation = |offset: jiff::SignedDuration| {
        if offset.is_negative() { lang.pick("behind", "atrasado") } else { lang.pick("ahead of", "adelantado") }
    };
    match note {
        Note::DefaultLog { name } => say!(
            lang,
            "No log was named, so {name} was used: it covers the capture's time.",
            "No se indicó un registro, así que se usó {name}: cubre el periodo de la captura.",
            name = path(name),
        ),
        Note::NeedsLogOrKeys { streams } => say!(
            lang,
            "The content of {connections} cannot be read.",
            "No se puede leer el contenido de {connections}.",
            connections = lang.connections(*streams),
        ),
        Note::OtherProgramsLog { name, account } => format!("{}: {}.", path(name), account.say(lang)),
        Note::UnreadLog { cause } => say!(
            lang,
            "The log was not used, so this report rests on the capture alone. {cause}.",
            "No se usó el registro, así que este informe se basa solo en la captura. {cause}.",
            cause = excerpt(cause, LONGEST_CAUSE),
        ),
        Note::UntimedLog { name } => say!(
            lang,
            "The log {name} was not used: it does not give its messages' times, and none of them can be read in the capture. Encrypted messages are placed by their times, so have the program log the time of each, or give the TLS keys with `--keylog`.",
            "No se usó el registro {name}: no indica la hora de sus mensajes, y ninguno de ellos se puede leer en la captura. Los mensajes cifrados se ubican por su hora, así que haga que el programa registre la de cada uno, o indique las claves TLS con `--keylog`.",
            name = path(name),
        ),
        Note::ForeignLog { log, capture } => {
            let period = |&(start, end)| format!("{} – {}", date(start), date(end));
            let (log, capture) = (period(log), period(capture));
            say!(
                lang,
                "The log does not belong to this capture, as far as can be told: no clock offset was found at which its messages fit. The log covers {log}, and the capture {capture}. Use the log of the run that was captured.",
                "El registro no corresponde a esta captura, hasta donde se puede saber: no se halló ningún desfase de reloj con el que encajen sus mensajes. El registro cubre {log}, y la captura {capture}. Use el registro de la ejecución capturada.",
            )
        }
        Note::ClockOffset { offset } => say!(
            lang,
            "The log's clock seems to be {amount} {relation} the capture's. The match allows for that.",
            "El reloj del registro parece ir {amount} {relation} respecto al de la captura. La correlación lo tiene en cuenta.",
            amount = duration(*offset),
            relation = relation(*offset),
        ),
        Note::TimeZoneSlip { offset } => say!(
            lang,
            "The log's clock seems to be {amount} {relation} the capture's, as when local time is written as UTC. The match allows for that.",
            "El reloj del registro parece ir {amount} {relation} respecto al de la captura, como cuando se escribe la hora local como si fuera UTC. La correlación lo tiene en cuenta.",
            amount = duration(*offset),
            relation = relation(*offset),
        ),
        Note::ServerAbsent { server, messages, stdio: true } => say!(
            lang,
            "The server {server} ({messages}) is a local process. It speaks over pipes, which no capture shows.",
            "El servidor {server} ({messages}) es un proceso local. Se comunica por tuberías, que ninguna captura muestra.",
            server = code(server),
            messages = lang.messages(*messages),
        ),
        Note::ServerAbsent { server, messages, stdio: false } => say!(
            lang,
            "The server {server} ({messages}) was not found in the capture. It may be a local process, or on another interface.",
            "El servidor {server} ({messages}) no se halló en la captura. Puede ser un proceso local o estar en otra interfaz.",
            server = code(server),
            messages = lang.messages(*messages),
        ),
        Note::OutsideCapture { messages } => say!(
            lang,
            "The log has {messages} from before the capture began or after it ended.",
            "El registro tiene {messages} de antes del inicio de la captura o de después de su fin.",
            messages = lang.messages(*messages),
        ),
        Note::NotFound { messages } => say!(
            lang,
            "No frames were found for {messages} logged while the capture ran: perhaps never sent, missed by the capture, or not recognized in it.",
            "No se hallaron tramas para {messages} del periodo de la captura: quizá no hubo envío, o la captura perdió esas tramas, o no se reconocieron.",
            messages = lang.messages(*messages),
        ),
        Note::DiffersFromWire { line } => say!(
            lang,
            "Line {line} of the log differs from the JSON on the wire.",
            "La línea {line} del registro difiere del JSON que viajó por la red.",
        ),
        Note::WireOnly { messages } => say!(
            lang,
            "The capture has {messages} that no line of the log matches, listed last.",
            "La captura tiene {messages} sin línea en el registro, al final de la tabla.",
            messages = lang.messages(*messages),
        ),
        Note::Inferred { messages, ambiguous } => {
            let messages = lang.messages(*messages);
            let doubt = match ambiguous {
                0 => String::new(),
                _ => say!(
                    lang,
                    " For {ambiguous}, other frames fit nearly as well.",
                    " En {ambiguous}, otras tramas encajan casi igual de bien."
                ),
            };
            say!(
                lang,
                "The frames of {messages} were inferred from order, direction, size and time, since their bytes cannot be read.{doubt}",
                "Las tramas de {messages} se infirieron por orden, sentido, tamaño y tiempo, ya que sus bytes no se pueden leer.{doubt}",
            )
        }
    }
}
