//! `conform` on tools, resources and prompts.
