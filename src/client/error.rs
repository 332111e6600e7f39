//! Why a request got no result.

use std::time::Duration;

use http::StatusCode;
use tokio::time::timeout;

use super::Stray;
use crate::jsonrpc::{ErrorObject, Payload};
use crate::mcp::Revision;
use crate::sys::lang::tell;
use crate::sys::text;
use crate::transport::{Arrival, Ending, HttpError, HttpReply, Link, LinkError, OldSseError};

/// How long the body of a refusal is waited for. It only adds to the message.
const REFUSAL_BODY_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The server answered, with an error.
    #[error(transparent)]
    Rpc(#[from] ErrorObject),
    #[error("{0}")]
    CannotStart(String),
    #[error("{0}")]
    Ended(Ending),
    #[error(transparent)]
    Http(#[from] HttpError),
    /// An HTTP error with no JSON-RPC error in it, or one about credentials.
    #[error("{}", tell!("the server answered HTTP {status}{detail}", "el servidor respondió HTTP {status}{detail}"))]
    Status {
        status: StatusCode,
        detail: String,
        /// A login for more scope would help.
        lacks_scope: bool,
    },
    #[error("{}", tell!(
        "no answer to {method} within {} s{detail}",
        "no hubo respuesta a {method} en {} s{detail}",
        after.as_secs_f32()
    ))]
    Timeout { method: String, after: Duration, detail: String },
    #[error(transparent)]
    Protocol(#[from] ProtocolError),
    #[error(transparent)]
    Limit(#[from] Limit),
    #[error(transparent)]
    Task(#[from] TaskError),
    /// The connection had ended before this request, which was not sent.
    #[error("{}", tell!("the connection to the server is closed", "la conexión con el servidor está cerrada"))]
    Closed,
}

/// The server answered, in a way that leaves us no next step.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ProtocolError {
    #[error("{}", tell!("the server does not speak {0}", "el servidor no admite la revisión {0}", .0))]
    RevisionNotSpoken(Revision),
    #[error("{}", tell!(
        "the server offers the protocol version {0}, and this release speaks {ours}",
        "el servidor ofrece la versión {0} del protocolo, y este mcp-lab admite {ours}",
        .0, ours = Revision::ALL.map(Revision::as_str).join(", ")
    ))]
    NoCommonRevision(String),
    #[error("{}", tell!(
        "the server answered HTTP {status} with no JSON-RPC response{body}; check that the URL is an MCP endpoint",
        "el servidor respondió HTTP {status} sin una respuesta JSON-RPC{body}; \
         compruebe que la URL sea la de un servidor MCP"
    ))]
    NoResponse { status: StatusCode, body: String },
    #[error("{}", tell!(
        "the result of {method} has no `{member}` array",
        "el resultado de {method} no tiene el arreglo `{member}`"
    ))]
    NoEntries { method: &'static str, member: &'static str },
    #[error("{}", tell!(
        "the server needs `{method}`, which was not answered: {cause}",
        "el servidor necesita `{method}`, que no se respondió: {cause}"
    ))]
    UnansweredQuestion { method: String, cause: Box<ErrorObject> },
    /// Only a client that is measuring reports this and the next. Another gets over them.
    #[error("the server ended the session (HTTP 404), and a new one was opened")]
    SessionEnded,
    #[error("{0}")]
    Misdirected(Stray),
    #[error(transparent)]
    OldSse(OldSseError),
}

/// Why a task that was created gave no outcome. The tool may have acted.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum TaskError {
    #[error("{}", tell!(
        "the task had not ended within the timeout of {} s ({status})",
        "la tarea no había terminado en el tiempo límite de {} s ({status})",
        after.as_secs_f32()
    ))]
    TooLong { after: Duration, status: String },
    #[error("{}", tell!("the server ended the task with no result ({0})", "el servidor terminó la tarea sin resultado ({0})", .0))]
    Cancelled(String),
    #[error("{}", tell!(
        "the task was lost, since {method} failed: {cause}",
        "se perdió la tarea, porque {method} falló: {cause}"
    ))]
    Lost { method: &'static str, cause: Box<Error> },
    #[error("{}", tell!(
        "the server's report of the task has no valid `{0}`",
        "el informe del servidor sobre la tarea no tiene un `{0}` válido",
        .0
    ))]
    Lacks(&'static str),
}

/// The server sent more than we take.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Limit {
    #[error("{}", tell!(
        "the server still asks for input after the limit of {0} rounds",
        "el servidor sigue pidiendo datos tras el límite de {0} rondas",
        .0
    ))]
    Rounds(usize),
    #[error("{}", tell!(
        "the task has put more than the limit of {0} questions",
        "la tarea hizo más preguntas que el límite de {0}",
        .0
    ))]
    Questions(usize),
    #[error("{}", tell!(
        "{method} did not end within the limit of {pages} pages and {} MiB",
        "{method} no terminó dentro del límite de {pages} páginas y {} MiB",
        weight >> 20
    ))]
    Pages { method: &'static str, pages: usize, weight: usize },
    #[error("{}", tell!(
        "the server passed the limit of {messages} messages or {} MiB that answer no request{noise}",
        "el servidor superó el límite de {messages} mensajes o {} MiB que no responden a ninguna solicitud{noise}",
        weight >> 20
    ))]
    Flood { messages: usize, weight: usize, noise: String },
    #[error("{}", tell!(
        "the server sent JSON beyond our limits: nested over 127 deep, too large for memory once parsed, or with a \
         lone surrogate or a number too large",
        "el servidor envió un JSON que supera nuestros límites: tiene más de 128 niveles, no cabe en la memoria al \
         analizarlo, o contiene un sustituto Unicode suelto o un número demasiado grande"
    ))]
    Json,
}

impl Error {
    /// Whether the server may have acted on the request without our hearing of it. Such a
    /// write must not be sent again.
    pub fn leaves_fate_unknown(&self) -> bool {
        match self {
            Self::Rpc(_)
            | Self::CannotStart(_)
            | Self::Closed
            | Self::Http(HttpError::Unreachable(_) | HttpError::Login(_)) => false,
            Self::Status { status, .. } => !status.is_client_error(),
            _ => true,
        }
    }

    /// What a task was lost to, if that was trouble that any request could meet. Otherwise the error itself.
    pub fn cause(&self) -> &Self {
        match self {
            Self::Task(TaskError::Lost { cause, .. }) if !matches!(**cause, Self::Rpc(_)) => cause,
            _ => self,
        }
    }

    /// Whether the server sent more than we take, as it would again.
    pub fn is_limit(&self) -> bool {
        matches!(
            self.cause(),
            Self::Limit(_) | Self::Http(HttpError::TooLong(_)) | Self::Ended(Ending { limit: Some(_), .. })
        )
    }

    /// Whether the login has ended or lacks a scope, which is no fault of the server.
    pub fn needs_login(&self) -> bool {
        matches!(self.cause(), Self::Http(HttpError::Login(_)) | Self::Status { lacks_scope: true, .. })
    }

    pub fn has_status(&self, codes: &[u16]) -> bool {
        matches!(self.cause(), Self::Status { status, .. } if codes.contains(&status.as_u16()))
    }

    /// For a reply whose status says no, and whose body has not been read.
    pub(super) async fn of_refusal(link: &Link, mut reply: HttpReply) -> Self {
        let body = match timeout(REFUSAL_BODY_WAIT, reply.next()).await {
            Ok(Ok(body)) => body.map(Arrival::into_payload),
            _ => None,
        };
        Self::of_status(link, &reply, body.as_ref())
    }

    pub(super) fn of_status(link: &Link, reply: &HttpReply, body: Option<&Payload>) -> Self {
        let way_in = link.endpoint().and_then(|endpoint| endpoint.way_in(reply.status, reply.challenge()));
        let lacks_scope = reply.status == StatusCode::FORBIDDEN && way_in.is_some();
        let way_out = match (reply.status.as_u16(), reply.headers.get("location"), way_in) {
            (.., Some(way_in)) => format!("; {way_in}"),
            (300..=399, Some(location), _) => {
                tell!(
                    "; it points to {}: use that URL if you trust it",
                    "; redirige a {}: use esa URL si confía en ella",
                    text::excerpt(location, 200)
                )
            }
            (404 | 405, ..) => {
                tell!("; check the URL, whose path is usually /mcp", "; revise la URL, cuya ruta suele ser /mcp")
            }
            _ => String::new(),
        };
        Self::Status { status: reply.status, detail: in_brackets(body) + &way_out, lacks_scope }
    }
}

impl From<LinkError> for Error {
    fn from(error: LinkError) -> Self {
        match error {
            LinkError::Closed => Self::Closed,
            LinkError::Ended(ending) => Self::Ended(ending),
            LinkError::Http(error) => Self::Http(error),
        }
    }
}

/// What a body says, to follow its status in a message.
pub(super) fn in_brackets(body: Option<&Payload>) -> String {
    let Some(body) = body else { return String::new() };
    let whole = body.text();
    let message = body.json().and_then(|json| json["error"]["message"].as_str());
    match message.unwrap_or(&whole).trim() {
        "" => String::new(),
        page if page.starts_with('<') => tell!(" (a web page)", " (una página web)"),
        words => format!(" ({})", text::excerpt(words, 160)),
    }
}
