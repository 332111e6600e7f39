//! Keeps outside text as text in Markdown.
