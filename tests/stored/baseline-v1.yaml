# Failures that `mcp-lab conform --baseline` excuses.
version: 1
known:
  - id: jsonrpc/version-field
    reason: "Errors come from a gateway."
  - id: ping/empty-result
    revision: 2025-11-25
    reason: "The SDK has no ping."
