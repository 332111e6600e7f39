//! Reads `messages.shapes`.
//!
//! | Notation | Meaning |
//! |---|---|
//! | `Name = A`, `params m = A`, `result m = A` | a definition; the last two are for the method `m` |
//! | `{ a: A, b?: B, ...C }` | an object with `a`, perhaps `b`, and the members of `C` |
//! | `A[]`, `map(A)` | an array of `A`, an object whose values are all `A` |
//! | `A \| B`, `A & B` | either; `A` and, once that holds, `B` |
//! | `"text"` | that very string |
//! | `count`, `fraction` | an integer from 0 up, a number from 0 to 1 |
//! | `[since..until] X` | the definition, member or alternative exists in those revisions only |
//! | `<Part> X` | faults in the shape belong to that [`Part`]; before a member, its absence does too |
//!
//! The text is ours and is compiled in, so a mistake in it panics, in the first test that runs.

use std::collections::HashMap;
use std::sync::Arc;

use super::Part;
use crate::mcp::Revision;

pub type Definitions = HashMap<String, Arc<Shape>>;

#[derive(Debug)]
pub enum Shape {
    Any,
    Boolean,
    Number,
    Integer,
    Count,
    Fraction,
    String,
    Base64,
    Literal(&'static str),
    Array(Arc<Shape>),
    Map(Arc<Shape>),
    Object(Vec<Member>),
    /// `later` holds the alternatives that only later revisions allow.
    Either {
        now: Vec<Arc<Shape>>,
        later: Vec<Arc<Shape>>,
    },
    Both(Arc<Shape>, Arc<Shape>),
    Claimed(Part, Arc<Shape>),
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: &'static str,
    pub required: bool,
    pub part: Option<Part>,
    pub shape: Arc<Shape>,
}

/// The definitions that hold in one revision.
pub fn read(text: &'static str, revision: Revision) -> Definitions {
    let tokens: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).flat_map(tokens).collect();
    let mut reader = Reader { tokens, at: 0, revision, done: Definitions::new() };
    let mut definitions = Definitions::new();
    while reader.at < reader.tokens.len() {
        let span = reader.span();
        let name = match reader.next() {
            side @ ("params" | "result") => format!("{side} {}", reader.next()),
            name => name.to_owned(),
        };
        reader.expect("=");
        let shape = reader.either();
        if span == Span::Now {
            definitions.insert(name, shape);
        }
    }
    definitions
}

fn tokens(mut line: &'static str) -> impl Iterator<Item = &'static str> {
    std::iter::from_fn(move || {
        line = line.trim_start();
        let through = |end| line[1..].find(end).expect("a closing mark") + 2;
        let length = match line.chars().next()? {
            '"' => through('"'),
            '[' => through(']'),
            '<' => through('>'),
            '.' => "...".len(),
            _ => line.find(|c: char| !c.is_alphanumeric() && !"_/$".contains(c)).unwrap_or(line.len()).max(1),
        };
        let (token, rest) = line.split_at(length);
        line = rest;
        Some(token)
    })
}

/// When something exists, seen from the revision being read.
#[derive(PartialEq)]
enum Span {
    Earlier,
    Now,
    Later,
}

struct Reader {
    tokens: Vec<&'static str>,
    at: usize,
    revision: Revision,
    done: Definitions,
}

impl Reader {
    fn either(&mut self) -> Arc<Shape> {
        let (mut now, mut later) = (Vec::new(), Vec::new());
        loop {
            match (self.span(), self.both()) {
                (Span::Now, shape) => now.push(shape),
                (Span::Later, shape) => later.push(shape),
                (Span::Earlier, _) => {}
            }
            if !self.accept("|") {
                return if now.len() == 1 { now.remove(0) } else { Arc::new(Shape::Either { now, later }) };
            }
        }
    }

    fn both(&mut self) -> Arc<Shape> {
        let first = self.claimed();
        if self.accept("&") { Arc::new(Shape::Both(first, self.both())) } else { first }
    }

    fn claimed(&mut self) -> Arc<Shape> {
        if let Some(part) = self.part() {
            return Arc::new(Shape::Claimed(part, self.claimed()));
        }
        let shape = self.single();
        if self.accept("[]") { Arc::new(Shape::Array(shape)) } else { shape }
    }

    fn single(&mut self) -> Arc<Shape> {
        Arc::new(match self.next() {
            "any" => Shape::Any,
            "boolean" => Shape::Boolean,
            "number" => Shape::Number,
            "integer" => Shape::Integer,
            "count" => Shape::Count,
            "fraction" => Shape::Fraction,
            "string" => Shape::String,
            "base64" => Shape::Base64,
            "object" => Shape::Object(Vec::new()),
            "map" => Shape::Map(self.single()),
            "{" => Shape::Object(self.members()),
            "(" => {
                let inner = self.either();
                self.expect(")");
                return inner;
            }
            literal if literal.starts_with('"') => Shape::Literal(literal.trim_matches('"')),
            name => return self.definition(name),
        })
    }

    fn members(&mut self) -> Vec<Member> {
        let mut members: Vec<Member> = Vec::new();
        while !self.accept("}") {
            let span = self.span();
            let added = if self.accept("...") {
                let Shape::Object(spread) = &*self.single() else { panic!("only an object can be spread") };
                spread.clone()
            } else {
                let (part, name, required) = (self.part(), self.next().trim_matches('"'), !self.accept("?"));
                self.expect(":");
                vec![Member { name, required, part, shape: self.either() }]
            };
            if span == Span::Now {
                members.retain(|member| added.iter().all(|new| new.name != member.name));
                members.extend(added);
            }
            self.accept(",");
        }
        members
    }

    /// Reads a definition where it stands, so that a name may be used before it is defined.
    fn definition(&mut self, name: &str) -> Arc<Shape> {
        if !self.done.contains_key(name) {
            let found = self.tokens.windows(2).position(|pair| pair == [name, "="]);
            let back = std::mem::replace(&mut self.at, found.unwrap_or_else(|| panic!("{name} is not defined")) + 2);
            let shape = self.either();
            self.done.insert(name.to_owned(), shape);
            self.at = back;
        }
        self.done[name].clone()
    }

    fn span(&mut self) -> Span {
        let Some((since, until)) = self.enclosed('[', ']').and_then(|span| span.split_once("..")) else {
            return Span::Now;
        };
        let revision = |text: &str| (!text.is_empty()).then(|| text.parse().expect("a revision"));
        if revision(since).is_some_and(|since| !self.revision.is_within(since, None)) {
            Span::Later
        } else if self.revision.is_within(self.revision, revision(until)) {
            Span::Now
        } else {
            Span::Earlier
        }
    }

    fn part(&mut self) -> Option<Part> {
        self.enclosed('<', '>').map(|name| serde_json::from_value(name.into()).expect("the name of a part"))
    }

    fn enclosed(&mut self, open: char, close: char) -> Option<&'static str> {
        let inner = self.tokens.get(self.at)?.strip_prefix(open)?.strip_suffix(close)?;
        self.at += 1;
        Some(inner)
    }

    fn next(&mut self) -> &'static str {
        self.at += 1;
        self.tokens[self.at - 1]
    }

    fn accept(&mut self, token: &str) -> bool {
        let found = self.tokens.get(self.at) == Some(&token);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, token: &str) {
        assert!(self.accept(token), "expected {token} after {:?}", &self.tokens[self.at.saturating_sub(6)..self.at]);
    }
}
