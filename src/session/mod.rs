//! Scripted sessions and their snapshots.
