//! Probes for tools, resources, prompts and the utilities around them.
