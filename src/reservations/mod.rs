//! The room-reservation service.
