//! Keeps what we make up away from real hosts.

use std::sync::LazyLock;

use regex::Regex;

const RESERVED_HOST: &str = "mcp-lab.invalid";

/// What follows `scheme://` or `@`.
static HOST: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?<lead>://|[A-Za-z0-9]@)(?<host>[^/?#: "'\n]+)"#).expect("a valid pattern"));

/// The text with the reserved name in place of every other host.
pub fn redirected(text: &str) -> String {
    if !text.contains("://") && !text.contains('@') {
        return text.to_owned();
    }
    let replace = |found: &regex::Captures<'_>| {
        let host = if is_reserved(&found["host"]) { &found["host"] } else { RESERVED_HOST };
        format!("{}{host}", &found["lead"])
    };
    HOST.replace_all(text, replace).into_owned()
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
        assert_eq!(redirected("ana@example.com"), "ana@example.com");
        assert!(leads_nowhere("https://mcp-lab.invalid/a") && leads_nowhere("www.example.org"));
        assert!(!leads_nowhere("github.com") && !leads_nowhere("https://notexample.com"));
    }
}
