//! Accepts connections and serves HTTP on them.
