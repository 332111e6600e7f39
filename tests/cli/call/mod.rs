//! `call`, and through it the client.
