//! What the search knows of the values of `format`.

/// For each format, a plain text and then the odd ones that a pattern for it may leave out.
const SAMPLES: [(&str, &[&str]); 13] = [
    ("date", &["2030-01-31", "2028-02-29"]),
    ("date-time", &["2030-01-31T09:00:00Z", "2030-01-31T09:00:00+02:00", "2030-01-31T09:00:00.123Z"]),
    ("time", &["09:00:00Z", "09:00:00+02:00"]),
    ("duration", &["P1D", "PT1H30M", "P1W"]),
    ("email", &["a@example.com", "a!b@example.com", "a@b.cd"]),
    ("uuid", &["00000000-0000-4000-8000-000000000000", "00000000-0000-0000-0000-000000000001"]),
    ("uri", &["https://example.com", "urn:a:b", "http://example.com/a?b=c"]),
    ("url", &["https://example.com"]),
    ("uri-reference", &["/a"]),
    ("hostname", &["example.com"]),
    ("ipv4", &["192.0.2.1"]),
    ("ipv6", &["2001:db8::1"]),
    ("json-pointer", &["/a"]),
];

const DATE: &str = concat!(
    r"(\d{4}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)",
    r"|(\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)-02-29)"
);
const TIME: &str = r"\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d(:?\d\d)?)";
const USER: &str = "[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+";
const LABEL: &str = "[A-Za-z0-9-]+";
const HEX: &str = "[0-9A-Fa-f]";

pub fn samples(format: &str) -> &'static [&'static str] {
    SAMPLES.iter().find(|(name, _)| *name == format).map_or(&[], |(_, samples)| samples)
}

/// Matches exactly the texts of the format, so that a pattern which only spells it out is seen to add nothing.
pub fn pattern(format: &str) -> Option<String> {
    Some(match format {
        "date" => format!("^{DATE}$"),
        "time" => format!("^{TIME}$"),
        "date-time" => format!("^{DATE}[Tt\\s\u{85}]{TIME}$"),
        "email" => format!(r"^{USER}(\.{USER})*@{LABEL}(\.{LABEL})+$"),
        "uuid" => format!("^([Uu][Rr][Nn]:[Uu][Uu][Ii][Dd]:)?{HEX}{{8}}(-{HEX}{{4}}){{3}}-{HEX}{{12}}$"),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use regex::Regex;

    use super::*;
    use crate::schema::formats::OF_TEXT;

    #[test]
    fn a_formats_pattern_agrees_with_its_check_on_each_near_miss() {
        for (name, has_format) in OF_TEXT {
            assert!(samples(name).iter().all(|sample| has_format(sample)), "{name}");
            let Some(pattern) = pattern(name) else { continue };
            let regex = Regex::new(&jsonschema_regex::to_rust_regex(&pattern).unwrap()).unwrap();
            let edits = ["", "0", "1", "2", "3", "4", "9", "00", "a", "g", "t", " ", ".", "..", "-", ":", "@", "ñ"];
            for (sample, edit) in samples(name).iter().cartesian_product(edits) {
                for text in (0..sample.len()).map(|at| [&sample[..at], edit, &sample[at + 1..]].concat()) {
                    assert_eq!(regex.is_match(&text), has_format(&text), "{name}: {text}");
                }
            }
        }
    }
}
