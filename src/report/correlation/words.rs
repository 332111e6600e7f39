//! The report's two languages, and how it writes numbers.
//!
//! In the report's text, backticks mark what is set as code.

use std::fmt::Display;

use jiff::{SignedDuration, Timestamp};

use crate::capture::{Confidence, Entry};
use crate::jsonrpc::Kind;
use crate::sys::text::excerpt;

/// The longest name from the wire or the log that is shown.
const LONGEST_NAME: usize = 80;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Lang {
    /// English
    #[default]
    En,
    /// Spanish
    Es,
}

/// Formats the English or the Spanish sentence. They stand together so that neither is forgotten.
macro_rules! say {
    ($lang:expr, $english:literal, $spanish:literal $(,)?) => {
        match $lang {
            $crate::report::correlation::Lang::En => format!($english),
            $crate::report::correlation::Lang::Es => format!($spanish),
        }
    };
}
pub(super) use say;

impl Lang {
    pub(super) fn pick<T>(self, english: T, spanish: T) -> T {
        if self == Self::En { english } else { spanish }
    }

    /// Each noun is given in the singular and the plural, as `frame/frames`.
    pub(super) fn count(self, number: impl TryInto<u64>, english: &str, spanish: &str) -> String {
        let (number, forms) = (number.try_into().unwrap_or_default(), self.pick(english, spanish));
        let (one, many) = forms.split_once('/').unwrap_or((forms, forms));
        format!("{number} {}", if number == 1 { one } else { many })
    }

    pub(super) fn messages(self, number: usize) -> String {
        self.count(number, "message/messages", "mensaje/mensajes")
    }

    pub(super) fn connections(self, number: impl TryInto<u64>) -> String {
        self.count(number, "connection/connections", "conexión/conexiones")
    }

    pub(super) fn frames(self, number: impl TryInto<u64>) -> String {
        self.count(number, "frame/frames", "trama/tramas")
    }

    /// `a, b and c`. A long list is cut.
    pub(super) fn list(self, items: impl IntoIterator<Item = impl Display>) -> String {
        const MOST: usize = 12;
        let mut items = items.into_iter();
        let mut shown: Vec<_> = items.by_ref().take(MOST).map(|item| item.to_string()).collect();
        if let more @ 1.. = items.count() {
            shown.push(say!(self, "{more} more", "{more} más"));
        }
        match shown.split_last() {
            Some((last, before @ [_, ..])) => format!("{} {} {last}", before.join(", "), self.pick("and", "y")),
            _ => shown.concat(),
        }
    }

    pub(super) fn kind(self, entry: &Entry) -> &'static str {
        let spanish = match entry.kind {
            _ if entry.synchronization => "sincronización",
            Kind::Request => "solicitud",
            Kind::Response => "respuesta",
            Kind::Notification => "notificación",
        };
        self.pick(entry.kind_name(), spanish)
    }

    pub(super) fn confidence(self, confidence: Confidence) -> &'static str {
        let spanish = match confidence {
            Confidence::Exact => "exacta",
            Confidence::Inferred => "inferida",
            Confidence::Ambiguous => "ambigua",
            Confidence::Absent => "ausente",
        };
        self.pick(confidence.name(), spanish)
    }
}

/// Outside text as one short, printable line with no backtick in it.
pub fn plain(text: &str) -> String {
    excerpt(text, LONGEST_NAME).replace('`', "\\u0060")
}

pub fn code(text: impl Display) -> String {
    format!("`{}`", plain(&text.to_string()))
}

pub fn milliseconds(duration: SignedDuration) -> String {
    format!("{:.1}", duration.as_millis_f64())
}

pub fn duration(duration: SignedDuration) -> String {
    match duration.as_secs_f64().abs() {
        ..0.001 => format!("{:.2} ms", duration.as_millis_f64().abs()),
        ..1.0 => format!("{} ms", milliseconds(duration.abs())),
        seconds @ ..120.0 => format!("{seconds:.2} s"),
        seconds @ ..3570.0 => format!("{:.0} min", seconds / 60.0),
        seconds => match (seconds / 60.0).round() as u64 {
            minutes if minutes % 60 == 0 => format!("{} h", minutes / 60),
            minutes => format!("{} h {} min", minutes / 60, minutes % 60),
        },
    }
}

pub fn clock(at: Timestamp) -> String {
    at.strftime("%H:%M:%S%.3f").to_string()
}

pub fn date(at: Timestamp) -> String {
    at.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

/// Ascending numbers, with three or more in a row written as a range.
pub fn runs(numbers: &[u32], through: &str) -> Vec<String> {
    let runs = numbers.chunk_by(|one, next| one.checked_add(1) == Some(*next));
    runs.flat_map(|run| match run {
        [first, _, .., last] => vec![format!("{first}{through}{last}")],
        _ => run.iter().map(u32::to_string).collect(),
    })
    .collect()
}

/// Short enough for a table's cell. The display filter beside it has them all.
pub fn frame_list(frames: &[u32]) -> String {
    match (runs(frames, "–"), frames) {
        (runs, [first, .., last]) if runs.len() > 3 => format!("{first}…{last} ({})", frames.len()),
        (runs, _) => runs.join(", "),
    }
}
