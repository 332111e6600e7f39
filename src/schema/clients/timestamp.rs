//! Times as the TypeScript client reads them in a message.

use std::sync::LazyLock;

use regex::Regex;

use crate::schema::formats::is_date;

/// As Zod reads one. Some of its releases take a time with no seconds.
pub fn is_timestamp(text: &str) -> bool {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        let clock = "([01][0-9]|2[0-3]):[0-5][0-9]";
        Regex::new(&format!(r"^{clock}(:[0-5][0-9](\.[0-9]+)?)?(Z|[+-]{clock})$")).expect("a valid pattern")
    });
    text.split_once('T').is_some_and(|(date, time)| is_date(date) && TIME.is_match(time))
}
