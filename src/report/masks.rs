//! The masks that a report suggests, as the user would type them.

use itertools::Itertools;

use crate::sys::text::printable;
use crate::transcript::mask::Suggestion;

const MOST_SUGGESTED: usize = 12;

/// Single quotes keep `$` and `\` as they are, in sh and in PowerShell.
pub fn as_options<'a>(suggestions: impl IntoIterator<Item = &'a Suggestion>) -> String {
    let option = |suggestion: &Suggestion| match suggestion {
        Suggestion::Path(path) => format!("--mask '{}'", path.replace('\'', r"\u0027")),
        Suggestion::Pattern(pattern) => format!("--mask-pattern '{}'", pattern.replace('\'', r"\x27")),
    };
    printable(&suggestions.into_iter().take(MOST_SUGGESTED).map(option).join(" ")).into_owned()
}

pub fn as_yaml<'a>(suggestions: impl IntoIterator<Item = &'a Suggestion>) -> String {
    let entry = |suggestion: &Suggestion| match suggestion {
        Suggestion::Path(path) => format!("'{}'", path.replace('\'', "''")),
        Suggestion::Pattern(pattern) => format!("{{pattern: '{}'}}", pattern.replace('\'', "''")),
    };
    printable(&format!("masks: [{}]", suggestions.into_iter().take(MOST_SUGGESTED).map(entry).join(", "))).into_owned()
}
