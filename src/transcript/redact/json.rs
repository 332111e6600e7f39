//! Walks JSON, or as much of it as there is, and says what each string and number stands under.
//!
//! A parser would stop at a fault, drop a repeated member, and not say where in the text a value is.

use std::ops::Range;

use super::escapes::Escapes;
use super::names::{Names, Place, Suspicion, is_descriptive};
use crate::jsonrpc::string_end;

/// Containers that are nested deeper share the state of the last.
const DEEPEST: usize = 512;
/// How much of an object is searched for the member that says what its `value` is.
const SIBLINGS: usize = 512;

/// A member's name, a string or a number.
pub struct Scalar {
    /// Without its quotes.
    pub span: Range<usize>,
    pub is_number: bool,
    pub suspicion: Suspicion,
    /// It is a name, or a value that the protocol defines, such as a method.
    pub is_vocabulary: bool,
}

/// An object or array that is open.
#[derive(Clone, Copy, Default)]
struct Container {
    is_object: bool,
    /// From the name that the container stands under.
    inherited: Suspicion,
    /// For the next value.
    next: Suspicion,
    /// Where it opens.
    start: usize,
    has_entry: bool,
    role: Role,
    /// The role of the latest member.
    member_role: Role,
}

/// What a member's name says about its value, other than a suspicion.
#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Data,
    Vocabulary,
    /// Its members are schemas, named after the members that they describe.
    Schemas,
    /// Its members are named after packages or other members, and hold no credential.
    Dependencies,
    /// A number under it counts things.
    Plural,
}

struct Walker<'a, V> {
    text: &'a [u8],
    names: &'a Names,
    visit: V,
    current: Container,
    outer: Vec<Container>,
    depth: usize,
}

/// Where the next JSON begins: the text itself, or an object or array in it that holds a string.
pub fn find_start(text: &[u8], from: usize) -> Option<usize> {
    let is_json = |whole: &[u8]| match whole {
        [b'"', ..] => string_end(whole, 1) + 1 == whole.len(),
        _ => matches!(whole.first(), Some(b'{' | b'[')),
    };
    if from == 0 && is_json(text.trim_ascii()) {
        return Some(text.len() - text.trim_ascii_start().len());
    }
    let opens = |at: &usize| matches!(text[at + 1..].trim_ascii_start().first(), Some(b'"' | b'{' | b'['));
    memchr::memchr2_iter(b'{', b'[', &text[from..]).map(|at| from + at).find(opens)
}

/// Visits the scalars of the JSON that begins at `start`. Gives the end of what was understood.
pub fn walk(text: &[u8], start: usize, names: &Names, visit: impl FnMut(Scalar)) -> usize {
    Walker { text, names, visit, current: Container::default(), outer: Vec::new(), depth: 0 }.run(start)
}

impl<V: FnMut(Scalar)> Walker<'_, V> {
    fn run(&mut self, start: usize) -> usize {
        let (mut at, mut understood) = (start, start);
        while let Some(&byte) = self.text.get(at) {
            let mut is_whole_value = true;
            at = match byte {
                b' ' | b'\t' | b'\n' | b'\r' | b',' | b':' => {
                    is_whole_value = false;
                    at + 1
                }
                b'{' | b'[' => self.open(byte == b'{', at),
                b'}' | b']' => self.close(at),
                b'"' => {
                    let span = at + 1..string_end(self.text, at + 1);
                    let after = self.text.len().min(span.end + 1);
                    if self.current.is_object && self.text[after..].trim_ascii_start().starts_with(b":") {
                        is_whole_value = false;
                        self.name(span);
                    } else {
                        self.string(span);
                    }
                    after
                }
                _ => match self.word(at) {
                    Some(end) => end,
                    None => break,
                },
            };
            if is_whole_value {
                understood = at;
            }
            if self.depth == 0 {
                break;
            }
        }
        understood
    }

    fn open(&mut self, is_object: bool, at: usize) -> usize {
        self.depth += 1;
        if self.depth <= DEEPEST {
            let Container { role, member_role, mut next, .. } = self.current;
            if role == Role::Schemas && is_object {
                next = next.min(Suspicion::Likely);
            }
            let inner =
                Container { is_object, inherited: next, next, role: member_role, start: at, ..Container::default() };
            self.outer.push(std::mem::replace(&mut self.current, inner));
        } else {
            self.current.is_object |= is_object;
        }
        at + 1
    }

    fn close(&mut self, at: usize) -> usize {
        if self.depth <= DEEPEST {
            self.current = self.outer.pop().unwrap_or_default();
        }
        self.depth -= 1;
        at + 1
    }

    fn name(&mut self, span: Range<usize>) {
        let decoded = Escapes::Json.decode(&self.text[span.clone()]);
        let name = str::from_utf8(&decoded).unwrap_or_default();
        let Container { inherited, role, .. } = self.current;
        // A member inherits less suspicion than the object that it is in, as `x` does in `{"credentials": {"x": …}}`.
        let from_above = match (name, inherited) {
            ("value" | "Value" | "valor", _) => {
                inherited.max(self.label(&["name", "Name", "key", "Key", "nombre", "field", "selector"]))
            }
            (_, Suspicion::Named) => Suspicion::Named,
            // What a browser's tool types into a field.
            ("text", _) => self.label(&["element", "selector"]),
            (_, Suspicion::Sure) if !is_descriptive(name) => Suspicion::Likely,
            (_, Suspicion::Likely | Suspicion::Code) if !is_descriptive(name) => Suspicion::Slight,
            _ => Suspicion::None,
        };
        let own = match self.names.judge(name, Place::Member) {
            _ if role == Role::Dependencies => Suspicion::None,
            // Beside a user's name, `clave` is a password.
            Suspicion::Likely
                if matches!(name, "clave" | "pass" | "pwd")
                    && self.sibling(&["usuario", "correo", "user", "username", "email"]).is_some() =>
            {
                Suspicion::Sure
            }
            own => own,
        };
        self.current.next = own.max(from_above);
        self.current.member_role = role_of(name);
        (self.visit)(Scalar { span, is_number: false, suspicion: Suspicion::None, is_vocabulary: true });
    }

    fn string(&mut self, span: Range<usize>) {
        let text = str::from_utf8(&self.text[span.clone()]).unwrap_or_default();
        let Container { is_object, inherited, mut next, role, member_role, has_entry, .. } = self.current;
        // In a list, an option names the value after it, and so may the first of a pair.
        if !is_object {
            let is_option = text.starts_with("--");
            let announced = match (is_option, has_entry) {
                (true, _) if !text.contains('=') => self.names.judge(text, Place::Setting),
                (false, false) => self.names.judge(text, Place::Member).min(Suspicion::Slight),
                _ => Suspicion::None,
            };
            (self.current.next, self.current.has_entry) = (announced.max(inherited), true);
            if is_option {
                next = inherited;
            }
        }
        let is_vocabulary = if is_object { member_role } else { role } == Role::Vocabulary;
        (self.visit)(Scalar { span, is_number: false, suspicion: next, is_vocabulary });
    }

    /// What the name in `{"name": "API_KEY", "value": "…"}` says.
    fn label(&self, names: &[&str]) -> Suspicion {
        match self.sibling(names) {
            Some(("element" | "selector", description)) => self.names.judge_words_of(description),
            Some((_, label)) => self.names.judge(label, Place::Member),
            None => Suspicion::None,
        }
    }

    /// The first member of the open object that has one of these names and holds a string.
    fn sibling(&self, names: &[&str]) -> Option<(&str, &str)> {
        let start = self.current.start + 1;
        let text = &self.text[start.min(self.text.len())..self.text.len().min(start + SIBLINGS)];
        let (mut at, mut name) = (0, "");
        loop {
            // A container inside it ends the search.
            let quote = at + text.get(at..)?.iter().position(|byte| b"\"{}[".contains(byte))?;
            if text[quote] != b'"' {
                return None;
            }
            let end = string_end(text, quote + 1);
            let string = str::from_utf8(&text[quote + 1..end]).unwrap_or_default();
            if names.contains(&name) && text[at..quote].trim_ascii() == b":" {
                return Some((name, string));
            }
            (at, name) = (end + 1, string);
        }
    }

    /// Passes a number or a literal, and gives its end. `None` for anything else.
    fn word(&mut self, start: usize) -> Option<usize> {
        let length =
            self.text[start..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
        let span = start..start + length;
        match &self.text[span.clone()] {
            b"true" | b"false" | b"null" => {}
            [b'-' | b'0'..=b'9', rest @ ..] if rest.iter().all(|byte| b"0123456789+-.eE".contains(byte)) => {
                let Container { next, member_role, .. } = self.current;
                let suspicion =
                    if member_role == Role::Plural && next < Suspicion::Named { Suspicion::None } else { next };
                let is_vocabulary = member_role == Role::Vocabulary;
                (self.visit)(Scalar { span: span.clone(), is_number: true, suspicion, is_vocabulary });
            }
            _ => return None,
        }
        Some(span.end)
    }
}

fn role_of(name: &str) -> Role {
    match name {
        "jsonrpc" | "id" | "name" | "method" | "code" | "type" | "role" | "mimeType" | "protocolVersion"
        | "required" | "level" | "resultType" | "cacheScope" | "action" | "mode" => Role::Vocabulary,
        "properties" | "$defs" | "definitions" => Role::Schemas,
        "dependencies" | "devDependencies" | "dependentRequired" => Role::Dependencies,
        _ if name.ends_with('s') && !name.ends_with("ss") => Role::Plural,
        _ => Role::Data,
    }
}
