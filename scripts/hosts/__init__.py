"""Runs real hosts offline, and compares what they do with what mcp-lab predicts."""
