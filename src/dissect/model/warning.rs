//! Why a capture tells less than it might.

use super::CipherSuite;

/// The report words each one, with its way out, in the reader's language.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Warning {
    /// The file ends, or is damaged, after this frame.
    CutOff { after_frame: u32 },
    /// Frames were stored only in part.
    SnapLength { bytes: u32, frames: u32 },
    /// Raw 802.11 frames.
    MonitorMode { frames: u32 },
    /// Frames of a link type that is not read.
    UnknownLink { link_type: u32, frames: u32 },
    /// No message was found, and there is QUIC, which is not read.
    Quic { frames: u32 },
    /// Nothing in the capture could be MCP, as when it was taken on the wrong interface.
    NoCandidates,
    /// The key log holds no line of secrets.
    EmptyKeyLog,
    /// The key log names none of the capture's connections.
    ForeignKeyLog { handshakes: u32 },
    /// There are keys, but no whole handshake to tie them to.
    KeysWithoutHandshake { streams: u32 },
    /// The key log names these connections, but its secrets decrypt nothing.
    WrongKeys { streams: u32 },
    /// There are keys for a connection whose cipher is not implemented.
    UnsupportedCipher { cipher: CipherSuite },
    /// A message or a connection could not be read for want of frames.
    MissingBytes { stream: u32 },
    /// A body is over the limit for one message, as sent or once decompressed.
    TooLarge { stream: u32 },
    /// A body is in an unknown content encoding, or is damaged.
    Undecodable { stream: u32 },
}
