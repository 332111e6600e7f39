//! Where a value departs from its shape, and which rule that concerns.

use std::fmt;

use serde::Deserialize;

/// One place where a value has the wrong shape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub part: Part,
    /// Such as `tools[2].inputSchema.type`. Empty for the value itself.
    pub path: String,
    pub expected: String,
    /// `None` for a member that is missing.
    pub found: Option<String>,
}

/// The innermost piece of a message that has a rule of its own. A rule takes the faults of
/// its own part, so that none is reported twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Part {
    /// Whatever no other part claims: the rule about this method's params or result.
    Own,
    /// The params or the result is not even an object.
    Envelope,
    /// The `_meta` of the params or result, apart from the next three.
    Meta,
    ProgressToken,
    ServerInfo,
    SubscriptionId,
    ResultType,
    Ttl,
    CacheScope,
    /// A content block.
    Block,
    /// A content block of a type that only a later revision has.
    TooNew,
    Base64,
    Annotations,
    Icon,
    /// A tool's `inputSchema` is not an object of type `object`.
    InputSchema,
    OutputSchema,
    StructuredContent,
    InputResponses,
    ElicitationId,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path)?;
        }
        match &self.found {
            Some(found) => write!(f, "expected {}, found {found}", self.expected),
            None => write!(f, "missing, expected {}", self.expected),
        }
    }
}
