//! What can be wrong in a script, and on which line.

use super::fields::VERSION;
use crate::script::operators::ExpressionError;
use crate::sys::text::{excerpt, printable};

#[derive(Debug, thiserror::Error)]
#[error("{file}, line {line}: {mistake}\n{line:>5} | {source_line}")]
pub struct ScriptError {
    file: String,
    pub line: usize,
    pub mistake: Box<Mistake>,
    source_line: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Mistake {
    /// In the words of the library that read it.
    #[error("{0}")]
    Unreadable(String),
    #[error(transparent)]
    Expression(#[from] ExpressionError),
    #[error("it has format version {0} and this release reads up to {VERSION}; upgrade mcp-lab")]
    NewerVersion(u32),
    #[error("there are no steps; begin with `- call: TOOL`")]
    NoSteps,
    #[error(
        "a step needs exactly one of call, request, notify, raw, raw_base64, connect, subscribe, unsubscribe, wait and \
         notification"
    )]
    NotOneAction,
    #[error("`{field}` goes with {belongs}")]
    StrayField { field: &'static str, belongs: &'static str },
    #[error("another step is named `{}`; give each its own name", excerpt(.0, 80))]
    NameTaken(String),
    #[error("a name is made of A-Z, a-z, 0-9, `_` and `-`")]
    BadName,
    #[error("`fails` takes true, false, maybe, gracefully or an error code")]
    BadFails,
    #[error("`{0}` takes a time of up to 24h, such as 500ms, 2s or 1m; a bare number is seconds")]
    BadTime(&'static str),
    #[error("`every` must be at least 10ms, so that the tries are no flood")]
    PauseTooShort,
    #[error("`every` is {every}, and the step's `timeout` only {timeout}")]
    PauseTooLong { every: String, timeout: String },
    #[error("`until` needs a condition, such as `$.result.structuredContent.state: done`")]
    NoCondition,
    #[error("`{0}` takes the URI of a resource")]
    NoUri(&'static str),
    #[error("this is not base64")]
    BadBase64,
    #[error("an answer is `elicitation:`, `sampling:` or `roots:`, and under it the result to send")]
    BadAnswer,
    #[error("a mask needs a `path`, a `pattern` or both")]
    EmptyMask,
    #[error("there is no variable `{0}` here; set it in `vars`, or `capture` it in an earlier step")]
    UnknownVariable(String),
    #[error("there is no variable `{name}` here; did you mean `{meant}`?")]
    MisspeltVariable { name: String, meant: String },
}

/// A mistake, and its line.
pub struct Fault(pub usize, pub Mistake);

impl Fault {
    pub fn in_file(self, file: &str, text: &str) -> ScriptError {
        let Self(line, mistake) = self;
        let source: String = text.lines().nth(line.saturating_sub(1)).unwrap_or_default().chars().take(160).collect();
        ScriptError { file: file.to_owned(), line, mistake: mistake.into(), source_line: printable(&source).into() }
    }
}
