//! What would name the messages of connections that cannot be read. It asks for nothing that was given.

use crate::capture::Correlation;
use crate::dissect::Capture;
use crate::sys::lang::Lang;

/// The sentence, followed by the advice if there is any.
pub fn with_advice(sentence: String, correlation: &Correlation, capture: &Capture, lang: Lang) -> String {
    let advice = match (correlation.was_given_log(), capture.has_keys) {
        (false, false) => lang.pick(
            "To name the messages, give the client's log of that run with `--log`, or its TLS keys with `--keylog`.",
            "Para identificar los mensajes, indique el registro del cliente de esa ejecución con `--log`, o sus claves TLS con `--keylog`.",
        ),
        (false, true) => lang.pick(
            "To name the messages, give the client's log of that run with `--log`.",
            "Para identificar los mensajes, indique el registro del cliente de esa ejecución con `--log`.",
        ),
        (true, false) => lang.pick(
            "To read the messages, give the client's TLS keys with `--keylog`.",
            "Para leer los mensajes, indique las claves TLS del cliente con `--keylog`.",
        ),
        (true, true) => return sentence,
    };
    format!("{sentence} {advice}")
}
