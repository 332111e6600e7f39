//! What reading a capture file gives, in either format.

use crate::dissect::Frame;

/// What a file holds, in its order.
pub enum Item<'a> {
    Packet(Frame<'a>),
    /// No packet, but Wireshark gives it a frame number.
    Numbered,
    Secrets(&'a [u8]),
    Other,
}

/// The file ends, or makes no sense, inside a block.
pub struct CutOff;
