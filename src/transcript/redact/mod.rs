//! Takes credentials out of a record, and leaves every other byte as it was.

use std::borrow::Cow;
use std::ops::Range;

use super::{Event, Headers, Record};
use crate::jsonrpc::Payload;
use crate::mcp::headers::PARAM_PREFIX;

pub const REDACTED: &str = "[REDACTED]";

/// A shorter secret, such as `list`, is hidden only where it is a whole JSON string:
/// replacing it inside other words would wreck the messages.
const SHORTEST_SEARCHED: usize = 8;
/// Secrets are also learned from traffic, which a peer controls.
const MOST_SECRETS: usize = 128;
/// How deep JSON inside JSON strings is followed.
const MOST_NESTING: usize = 3;

/// How the name of a credential ends, in lower case and without punctuation.
const SECRET_ENDINGS: [&str; 19] = [
    "authorization",
    "password",
    "passwd",
    "passphrase",
    "contraseña",
    "secret",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "accesstoken",
    "refreshtoken",
    "authtoken",
    "apitoken",
    "bearertoken",
    "sessiontoken",
    "idtoken",
    "cookie",
    "credentials",
];

#[derive(Clone, Debug, Default)]
pub struct Redactor {
    /// Longest first, so that a secret which holds another goes whole.
    secrets: Vec<String>,
    names: Vec<String>,
}

/// Where a name stands. Outside JSON, more names mean a credential: in a message,
/// `progressToken` and `key` are plain data.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Json,
    Elsewhere,
}

impl Redactor {
    /// Hides this value wherever it turns up.
    pub fn add_secret(&mut self, secret: &str) {
        let quoted = serde_json::Value::from(secret).to_string();
        let in_json = &quoted[1..quoted.len() - 1];
        let in_url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        // PHP escapes slashes in JSON.
        for form in [secret, in_json, &in_json.replace('/', r"\/"), &in_url] {
            if !form.is_empty() && form != REDACTED && !self.secrets.iter().any(|known| known == form) {
                self.secrets.push(form.to_owned());
            }
        }
        self.secrets.sort_by_key(|known| std::cmp::Reverse(known.len()));
    }

    /// Hides the value of any header, query parameter or JSON member with this name.
    pub fn add_name(&mut self, name: &str) {
        self.names.push(simplify(name).collect());
    }

    /// Remembers a header's credential, in case a peer repeats it in a body.
    pub fn learn(&mut self, name: &str, value: &str) {
        if self.secrets.len() < MOST_SECRETS && self.is_secret_name(name, Place::Elsewhere) {
            self.add_secret(split_scheme(value).1);
        }
    }

    /// Remembers the credentials in a command's arguments, which a server may repeat in its usage text.
    pub fn learn_from_arguments(&mut self, words: &[String]) {
        let announced = words.iter().zip(&words[1.min(words.len())..]).filter(|(flag, _)| flag.starts_with("--"));
        let announced = announced.map(|(flag, value)| (flag.as_str(), value.as_str()));
        for (name, value) in announced.chain(words.iter().filter_map(|word| word.split_once('='))) {
            if value.len() >= SHORTEST_SEARCHED && !value.starts_with('-') {
                self.learn(name, value);
            }
        }
    }

    pub fn record(&mut self, record: &mut Record) {
        if let Some(http) = &mut record.http {
            // Only what a client presents is learned. A server's `Surrogate-Key: tools` must not blank its messages.
            let presented =
                http.headers.0.iter().filter(|(name, _)| http.verb.is_some() && mirrored_argument(name).is_none());
            presented.for_each(|(name, value)| self.learn(name, value));
            self.headers(&mut http.headers);
            http.url.iter_mut().for_each(|url| self.in_place(url));
        }
        match &mut record.event {
            Event::Message(payload) | Event::Unfinished(payload) => {
                if let Cow::Owned(clean) = self.bytes(payload.bytes(), MOST_NESTING) {
                    record.size.get_or_insert(payload.bytes().len());
                    *payload = Payload::new(clean);
                }
            }
            Event::Open { target, .. } => *target = self.command_line(target),
            Event::Stderr(text) | Event::Limit(text) | Event::End { error: Some(text) } => self.in_place(text),
            _ => {}
        }
    }

    pub fn headers(&self, headers: &mut Headers) {
        for (name, value) in &mut headers.0 {
            let is_secret = match mirrored_argument(name) {
                Some(argument) => self.is_secret_name(argument, Place::Json),
                None => {
                    self.is_secret_name(name, Place::Elsewhere)
                        && !name.eq_ignore_ascii_case("access-control-allow-credentials")
                }
            };
            if is_secret {
                *value = format!("{}{REDACTED}", split_scheme(value).0);
            } else {
                self.in_place(value);
            }
        }
    }

    /// Any text: known secrets, credentials in URLs, and well-known members of JSON.
    pub fn text(&self, text: &str) -> String {
        let bytes = self.bytes(text.as_bytes(), MOST_NESTING);
        let edits = self.cut_edits(&bytes);
        String::from_utf8_lossy(&apply(bytes, edits)).into_owned()
    }

    /// The known secrets that are long enough to be sought inside other text. A shorter credential is
    /// often a placeholder, such as the `none` that local servers take.
    pub fn searched(&self) -> impl Iterator<Item = &str> {
        self.secrets.iter().map(String::as_str).filter(|secret| secret.len() >= SHORTEST_SEARCHED)
    }

    /// Hides the known secrets and nothing else, for a result that must otherwise stay whole.
    pub fn known_secrets<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.searched().fold(text.into(), |text, secret| match text.contains(secret) {
            true => text.replace(secret, REDACTED).into(),
            false => text,
        })
    }

    /// As [`Self::text`], and also `--token VALUE`, `API_KEY=VALUE` and `'X-Api-Key: VALUE'`.
    pub fn command_line(&self, line: &str) -> String {
        let mut hide_next = false;
        let words = line.split(' ').map(|word| {
            let was_announced = std::mem::take(&mut hide_next);
            let (name, value) = word.split_once(['=', ':']).unwrap_or((word, ""));
            let is_secret = self.is_secret_name(name, Place::Elsewhere) && !value.starts_with("//");
            let is_scheme = |word: &str| split_scheme(&format!("{} ", word.trim_start_matches('\''))).1.is_empty();
            if was_announced && !word.starts_with('-') && !is_scheme(word) {
                format!("{REDACTED}{}", closing_quote(word))
            } else if is_secret && !value.is_empty() && !is_scheme(value) {
                format!("{}{REDACTED}{}", &word[..=name.len()], if value.ends_with('\'') { "'" } else { "" })
            } else {
                let announces = is_secret && (word.starts_with("--") || name != word) && !word.ends_with('=');
                hide_next = announces || (was_announced && is_scheme(word)) || word.ends_with("Bearer");
                word.to_owned()
            }
        });
        self.text(&words.collect::<Vec<_>>().join(" "))
    }

    fn in_place(&self, text: &mut String) {
        *text = self.text(text);
    }

    fn bytes<'a>(&self, bytes: &'a [u8], nesting: usize) -> Cow<'a, [u8]> {
        let mut bytes = Cow::Borrowed(bytes);
        for secret in &self.secrets {
            let whole = secret.len() < SHORTEST_SEARCHED;
            let (needle, quotes) = if whole { (Cow::Owned(format!(":\"{secret}\"")), 2) } else { (secret.into(), 0) };
            let found = memchr::memmem::find_iter(&bytes, needle.as_bytes());
            let edits = found.map(|at| hide(at + quotes..at + quotes + secret.len())).collect();
            bytes = apply(bytes, edits);
        }
        let edits = self.json_edits(&bytes, nesting);
        bytes = apply(bytes, edits);
        let edits = self.url_edits(&bytes);
        apply(bytes, edits)
    }

    /// An error quotes an excerpt, which may have been cut in the middle of a secret.
    fn cut_edits(&self, bytes: &[u8]) -> Vec<Edit> {
        let (mut edits, mut from) = (Vec::new(), 0);
        for end in memchr::memmem::find_iter(bytes, "…") {
            let starts = self.secrets.iter().filter_map(|secret| {
                (SHORTEST_SEARCHED..secret.len())
                    .rfind(|length| bytes[from..end].ends_with(&secret.as_bytes()[..*length]))
            });
            edits.extend(starts.max().map(|length| hide(end - length..end)));
            from = end;
        }
        edits
    }

    /// Only strings are hidden, so that a schema's `"password": {…}` stays whole.
    fn json_edits(&self, bytes: &[u8], nesting: usize) -> Vec<Edit> {
        let mut edits = Vec::new();
        let mut previous: Option<Range<usize>> = None;
        while let Some(string) = next_string(bytes, previous.as_ref().map_or(0, |before| before.end + 1)) {
            let name = previous.filter(|name| bytes[name.end + 1..string.start - 1].trim_ascii() == b":");
            let name = name.and_then(|name| std::str::from_utf8(&bytes[name]).ok());
            let content = &bytes[string.clone()];
            if !content.is_empty() && name.is_some_and(|name| self.is_secret_name(name, Place::Json)) {
                edits.push(hide(string.clone()));
            } else if nesting > 0
                && matches!(content.first(), Some(b'{' | b'['))
                && let Ok(inner) = serde_json::from_slice::<String>(&bytes[string.start - 1..=string.end])
                && let Cow::Owned(clean) = self.bytes(inner.as_bytes(), nesting - 1)
            {
                let quoted = serde_json::Value::from(String::from_utf8_lossy(&clean)).to_string();
                edits.push((string.start - 1..string.end + 1, quoted.into()));
            }
            previous = Some(string);
        }
        edits
    }

    fn url_edits(&self, bytes: &[u8]) -> Vec<Edit> {
        let mut edits = Vec::new();
        let mut end = 0;
        for start in memchr::memmem::find_iter(bytes, b"://").map(|at| at + 3) {
            if start < end {
                continue;
            }
            let stops = |byte: &u8| byte.is_ascii_whitespace() || b"\"'<>\\)".contains(byte);
            end = bytes[start..].iter().position(stops).map_or(bytes.len(), |length| start + length);
            let Ok(url) = std::str::from_utf8(&bytes[start..end]) else { continue };
            let authority = url.split(['/', '?', '#']).next().unwrap_or_default();
            if let Some((user, password)) = authority.rsplit_once('@').and_then(|(login, _)| login.split_once(':')) {
                let at = start + user.len() + 1;
                edits.push(hide(at..at + password.len()));
            }
            let Some((before, query)) = url.split_once('?') else { continue };
            let mut at = start + before.len() + 1;
            for pair in query.split(['&', '#']) {
                // A value in braces is the variable of a URI template.
                if let Some((name, value)) = pair.split_once('=')
                    && !value.is_empty()
                    && !value.starts_with('{')
                    && self.is_secret_name(name, Place::Elsewhere)
                {
                    edits.push(hide(at + name.len() + 1..at + pair.len()));
                }
                at += pair.len() + 1;
            }
        }
        edits
    }

    fn is_secret_name(&self, name: &str, place: Place) -> bool {
        let mut buffer = [0; 64];
        let mut length = 0;
        for character in simplify(name) {
            let Some(room) = buffer.get_mut(length..length + character.len_utf8()) else { return false };
            length += character.encode_utf8(room).len();
        }
        let name = &buffer[..length];
        let ends = |ending: &str| name.ends_with(ending.as_bytes());
        name == b"token"
            || SECRET_ENDINGS.into_iter().any(ends)
            || self.names.iter().any(|added| added.as_bytes() == name)
            || (place == Place::Elsewhere
                && (["token", "key", "signature", "auth"].into_iter().any(ends) || name == b"sig"))
    }
}

type Edit = (Range<usize>, Cow<'static, str>);

fn hide(range: Range<usize>) -> Edit {
    (range, REDACTED.into())
}

/// The edits are in order and do not overlap.
fn apply(bytes: Cow<'_, [u8]>, edits: Vec<Edit>) -> Cow<'_, [u8]> {
    if edits.is_empty() {
        return bytes;
    }
    let mut edited = Vec::with_capacity(bytes.len());
    let mut copied = 0;
    for (range, replacement) in edits {
        edited.extend_from_slice(&bytes[copied..range.start]);
        edited.extend_from_slice(replacement.as_bytes());
        copied = range.end;
    }
    edited.extend_from_slice(&bytes[copied..]);
    Cow::Owned(edited)
}

/// What lies between the next pair of quotes.
fn next_string(bytes: &[u8], from: usize) -> Option<Range<usize>> {
    let start = from + memchr::memchr(b'"', bytes.get(from..)?)? + 1;
    let mut at = start;
    loop {
        at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
        if bytes[at] == b'"' {
            return Some(start..at);
        }
        at += 2;
    }
}

/// The name in an `Mcp-Param-*` header, which is judged as the argument itself would be.
fn mirrored_argument(header: &str) -> Option<&str> {
    let (prefix, name) = header.split_at_checked(PARAM_PREFIX.len())?;
    prefix.eq_ignore_ascii_case(PARAM_PREFIX).then_some(name)
}

fn simplify(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase())
}

/// Parts `Bearer ` from the token after it. The scheme is no secret, and helps to debug.
fn split_scheme(value: &str) -> (&str, &str) {
    let is_scheme =
        |word: &str| ["bearer", "basic", "token", "dpop"].iter().any(|known| word.eq_ignore_ascii_case(known));
    value.split_at(value.split_once(' ').filter(|(word, _)| is_scheme(word)).map_or(0, |(word, _)| word.len() + 1))
}

/// The quote that a word closes without having opened it.
fn closing_quote(word: &str) -> &str {
    if word.ends_with('\'') && !word.starts_with('\'') { "'" } else { "" }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::transcript::{Direction, Http};

    #[test]
    fn well_known_members_go_and_all_else_stays() {
        let clean = |text| Redactor::default().text(text);
        assert_eq!(
            clean(r#"{"n":1.0e2, "api_Key" : "a\"b","text":"{\"password\": \"x\"}"}"#),
            r#"{"n":1.0e2, "api_Key" : "[REDACTED]","text":"{\"password\": \"[REDACTED]\"}"}"#
        );
        let harmless = r#"{"password":{"type":"string"},"required":["password","a"],"progressToken":"t","key":"k"}"#;
        assert_eq!(clean(harmless), harmless);
    }

    #[test]
    fn urls_lose_passwords_and_keys() {
        assert_eq!(
            Redactor::default().text("at https://ana:p@ss@h.test/mcp?a=1&api_key=k&sig=s#f or db://h/{x}?token={t}"),
            "at https://ana:[REDACTED]@h.test/mcp?a=1&api_key=[REDACTED]&sig=[REDACTED]#f or db://h/{x}?token={t}"
        );
    }

    fn head(verb: Option<&str>, headers: &[(&str, &str)]) -> Record {
        let headers = Headers(headers.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect());
        let http = Http { verb: verb.map(Into::into), headers, ..Http::default() };
        Record {
            http: Some(Box::new(http)),
            ..Record::new(Default::default(), Direction::ClientToServer, Event::NoBody)
        }
    }

    #[test]
    fn a_headers_credential_is_hidden_when_a_peer_repeats_it() {
        let mut redactor = Redactor::default();
        let mut request = head(
            Some("POST"),
            &[("Authorization", "Bearer abc+/def=0123"), ("X-Api-Key", "list"), ("Mcp-Session-Id", "s1")],
        );
        redactor.record(&mut request);
        assert_eq!(
            request,
            head(
                Some("POST"),
                &[("Authorization", "Bearer [REDACTED]"), ("X-Api-Key", REDACTED), ("Mcp-Session-Id", "s1")]
            )
        );
        assert_eq!(
            redactor.text(r#"{"method":"tools/list","got":"list","why":"bad abc+/def=0123"}"#),
            r#"{"method":"tools/list","got":"[REDACTED]","why":"bad [REDACTED]"}"#
        );
    }

    #[test]
    fn a_header_that_only_looks_secret_does_not_blank_messages() {
        let mut redactor = Redactor::default();
        redactor
            .record(&mut head(None, &[("Surrogate-Key", "tools/list"), ("Access-Control-Allow-Credentials", "true")]));
        redactor.record(&mut head(Some("POST"), &[("Mcp-Param-Token", "object")]));
        let message = r#"{"method":"tools/list","a":"true","type":"object"}"#;
        assert_eq!(redactor.text(message), message);
    }

    #[test]
    fn command_lines_and_added_names() {
        let mut redactor = Redactor::default();
        redactor.add_name("reserved-by");
        assert_eq!(redactor.text(r#"{"reserved_by":"Ana"}"#), r#"{"reserved_by":"[REDACTED]"}"#);
        assert_eq!(
            redactor.command_line("env GH_TOKEN=a srv --api-key b --no-auth --port=1 'Authorization: Bearer c'"),
            "env GH_TOKEN=[REDACTED] srv --api-key [REDACTED] --no-auth --port=1 'Authorization: Bearer [REDACTED]'"
        );
        assert_eq!(
            redactor.command_line("srv -H 'X-Api-Key: a' -H Authorization:Basic b KEY= keep auth://c token last"),
            "srv -H 'X-Api-Key: [REDACTED]' -H Authorization:Basic [REDACTED] KEY= keep auth://c token last"
        );
    }

    #[test]
    fn a_secret_is_hidden_when_it_is_cut_short_or_escaped() {
        let mut redactor = Redactor::default();
        redactor.learn_from_arguments(&["--api-key", "abc/def+0123456", "--root", "/home/ana/notes"].map(String::from));
        assert_eq!(
            redactor.text(r"abc\/def+0123456 abc%2Fdef%2B0123456 (bad abc/def+01…) abc… /home/ana/notes"),
            "[REDACTED] [REDACTED] (bad [REDACTED]…) abc… /home/ana/notes"
        );
        assert_eq!(redactor.known_secrets(r#"{"token":"a"} abc/def+0123456"#), r#"{"token":"a"} [REDACTED]"#);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn json_stays_json(noise in r#"("|\\|:|://|@|\?|&|=|\{|token|secret-1|ñ){0,16}"#) {
            let mut redactor = Redactor::default();
            redactor.add_secret("secret-1");
            let clean = redactor.text(&serde_json::json!({"a": noise, "token": noise}).to_string());
            prop_assert!(serde_json::from_str::<serde_json::Value>(&clean).is_ok(), "{}", clean);
            prop_assert!(!redactor.text(&noise).contains("secret-1"));
        }
    }
}
