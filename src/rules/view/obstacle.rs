//! The reasons for which a server may refuse what a client sent.

/// Something that keeps a request from being served, whatever its method and params are.
///
/// A server may check in any order, so a rule demands a certain refusal only where there is one obstacle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// Not JSON, or not a JSON-RPC request or notification.
    Malformed,
    /// In an array, in a revision that has no batches.
    Batched,
    /// Another request has the same id.
    ReusedId,
    /// Before the handshake was complete.
    Early,
    /// Of an era that the server, or this connection, does not speak.
    WrongEra,
    MetaVersionMissing,
    MetaCapabilitiesMissing,
    /// `_meta` names a version that we do not know as a stateless one.
    MetaVersionUnknown,
    ForeignOrigin,
    /// `Accept` or `Content-Type` is not what the transport asks for.
    MediaType,
    SessionMissing,
    /// The server accepted a DELETE for the session.
    SessionEnded,
    /// The server never issued this id, or has let it expire.
    SessionUnknown,
    VersionHeaderMissing,
    /// It differs from `_meta`, or from what the handshake settled on.
    VersionHeaderWrong,
    MethodHeaderMissing,
    MethodHeaderWrong,
    NameHeaderMissing,
    NameHeaderWrong,
    ParamHeaderMissing,
    ParamHeaderWrong,
    /// An `Mcp-Name` or `Mcp-Param-*` holds bytes that no header may.
    HeaderBytes,
    /// A probe sent it at great size, or with a quirk. It may be refused, though not in silence.
    Quirk,
    /// A probe sent it in the manner of some real client. That is no reason to refuse it, but a failure is
    /// then about the manner, and not about what was asked.
    Habit,
    /// The server asked for credentials, or for better ones.
    Unauthorized,
    /// A rate limit, a redirect, or a gateway whose server is not up.
    Unavailable,
}
