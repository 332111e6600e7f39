# Findings on ../features_server.py, on the Python SDK, over stdio. The reasons are model-written, from the specification's text.
version: 1
known:
  # Warnings
  - id: completion/unknown-prompt
    reason: "Our handler is called for any prompt name, and suggests the same. The completion page advises -32602 for an unknown one."
  - id: jsonrpc/parse-error
    reason: "A line that is not JSON is dropped in silence. JSON-RPC has error -32700 for it."
  - id: pagination/invalid-cursor
    reason: "Lists have one page, and any cursor is ignored. The pagination page advises -32602 for an invalid one."
  - id: resources/not-found-32002
    reason: "A missing resource gets -32602, the code of 2026-07-28. Up to 2025-11-25 the resources page advises -32002."
  - id: tools/unknown-tool-error
    reason: "An unknown tool gets a result with isError. The tools page counts that case among protocol errors."
