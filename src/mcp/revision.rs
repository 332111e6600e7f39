//! What each revision does. Dates are compared in this file only.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Revision {
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

impl Revision {
    /// Oldest first.
    pub const ALL: [Self; 5] =
        [Self::V2024_11_05, Self::V2025_03_26, Self::V2025_06_18, Self::V2025_11_25, Self::V2026_07_28];
    pub const NEWEST_HANDSHAKE: Self = Self::V2025_11_25;
    pub const NEWEST_STATELESS: Self = Self::V2026_07_28;

    pub fn as_str(self) -> &'static str {
        match self {
            Self::V2024_11_05 => "2024-11-05",
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    /// The revision that a JSON string names, if we know it.
    pub fn from_value(value: &serde_json::Value) -> Option<Self> {
        value.as_str()?.parse().ok()
    }

    /// Whether it lies between two revisions, both included. No `until` means to this day.
    pub fn is_within(self, since: Self, until: Option<Self>) -> bool {
        self >= since && until.is_none_or(|until| self <= until)
    }

    /// Opens with `initialize`, and has `ping`, sessions and requests from the server.
    pub fn has_handshake(self) -> bool {
        self <= Self::NEWEST_HANDSHAKE
    }

    /// Carries version and capabilities in each request's `_meta`.
    pub fn is_stateless(self) -> bool {
        !self.has_handshake()
    }

    pub fn has_batches(self) -> bool {
        self == Self::V2025_03_26
    }

    /// Streamable HTTP, tool annotations, audio content and the `completions` capability.
    pub fn has_streamable_http(self) -> bool {
        self >= Self::V2025_03_26
    }

    /// `structuredContent`, `outputSchema`, `title` and resource links.
    pub fn has_structured_content(self) -> bool {
        self >= Self::V2025_06_18
    }

    pub fn has_version_header(self) -> bool {
        self >= Self::V2025_06_18
    }

    pub fn has_elicitation(self) -> bool {
        self >= Self::V2025_06_18
    }

    /// A schema without `$schema` is of JSON Schema 2020-12. Before, its dialect is not said.
    pub fn has_default_dialect(self) -> bool {
        self >= Self::V2025_11_25
    }

    /// The client may ask for a task. Later revisions have tasks as an extension.
    pub fn has_core_tasks(self) -> bool {
        self == Self::V2025_11_25
    }

    /// An error about unreadable input may leave `id` out. Before, it is null.
    pub fn has_optional_error_id(self) -> bool {
        self >= Self::V2025_11_25
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a known MCP revision; use one of {known}", known = Revision::ALL.map(Revision::as_str).join(", "))]
pub struct UnknownRevision(String);

impl FromStr for Revision {
    type Err = UnknownRevision;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|known| known.as_str() == text).ok_or_else(|| UnknownRevision(text.to_owned()))
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for Revision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Revision {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn revisions_sort_as_their_dates_do() {
        assert!(Revision::ALL.is_sorted() && Revision::ALL.map(Revision::as_str).is_sorted());
        for revision in Revision::ALL {
            assert_eq!(revision.as_str().parse(), Ok(revision));
        }
        assert!("2025-01-01".parse::<Revision>().unwrap_err().to_string().contains("2026-07-28"));
    }
}
