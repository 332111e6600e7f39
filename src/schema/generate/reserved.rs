//! Keeps what we make up away from real hosts.

use std::sync::LazyLock;

use regex::Regex;

const RESERVED_HOST: &str = "mcp-lab.invalid";

/// What follows `scheme://` or `@`.
static HOST: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?<lead>://|[A-Za-z0-9]@)(?<host>[^/?#: "'\n]+)"#).expect("a valid pattern"));

/// A host with no scheme before it. Only some endings are taken, since `main.py` and `notes.md` could be hosts too.
static BARE_HOST: LazyLock<Regex> = LazyLock::new(|| {
    let endings =
        "com|org|net|edu|gov|info|io|dev|app|ai|co|cloud|local|internal|uk|de|fr|es|eu|us|ca|mx|gt|ar|cl|br|cn|jp";
    let names = format!(r"www(\.[a-z0-9-]+)+|([a-z0-9-]+\.)+({endings})|localhost|[0-9]{{1,3}}(\.[0-9]{{1,3}}){{3}}");
    Regex::new(&format!(r"(?i-u)(?<lead>^|[ ,=])(?<host>{names})(?<rest>$|[ ,:/])")).expect("a valid pattern")
});

/// The text with the reserved name in place of every other host.
pub fn redirected(text: &str) -> String {
    let replace = |found: &regex::Captures<'_>| {
        let host = if is_reserved(&found["host"]) { &found["host"] } else { RESERVED_HOST };
        format!("{}{host}{}", &found["lead"], found.name("rest").map_or("", |rest| rest.as_str()))
    };
    BARE_HOST.replace_all(&HOST.replace_all(text, replace), replace).into_owned()
}

/// Whether an address of any form, a bare host too, names a reserved host.
pub fn leads_nowhere(address: &str) -> bool {
    let host = HOST.captures(address).and_then(|found| found.name("host")).map_or(address, |host| host.as_str());
    is_reserved(host) && redirected(address) == address
}

fn is_reserved(host: &str) -> bool {
    let host = format!(".{}", host.trim_end_matches('.').to_lowercase());
    [".invalid", ".example", ".example.com", ".example.org", ".example.net"].iter().any(|end| host.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_real_host_gives_way_to_a_reserved_one() {
        assert_eq!(redirected("see https://github.com/a/b"), "see https://mcp-lab.invalid/a/b");
        assert_eq!(redirected("http://localhost:80 ana@gmail.com"), "http://mcp-lab.invalid:80 ana@mcp-lab.invalid");
        assert_eq!(redirected("www.bbc.co.uk/rss or 8.8.8.8"), "mcp-lab.invalid/rss or mcp-lab.invalid");
        for harmless in ["ana@example.com", "example.org", "main.py", "1.2.3"] {
            assert_eq!(redirected(harmless), harmless);
        }
        assert!(leads_nowhere("https://mcp-lab.invalid/a") && leads_nowhere("www.example.org"));
        assert!(!leads_nowhere("github.com") && !leads_nowhere("https://notexample.com"));
    }
}
