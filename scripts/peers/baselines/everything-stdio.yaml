# Findings on server-everything over stdio. The reasons are model-written, from the specification's text.
version: 1
known:
  # Warnings
  - id: completion/missing-argument
    reason: "A request without `argument` or `ref` gets -32603. The completion page advises -32602."
  - id: jsonrpc/error-message-concise
    reason: "The validator's whole report, indented over many lines, is the error's message. The schema advises one short sentence there."
  - id: jsonrpc/invalid-params
    reason: "Params that fail validation get -32603, the code for a fault of the server. JSON-RPC has -32602 for them."
  - id: jsonrpc/invalid-request
    reason: "A request with a wrong `jsonrpc` or `method` is dropped in silence. JSON-RPC has error -32600 for it."
  - id: jsonrpc/parse-error
    reason: "A line that is not JSON is dropped in silence. JSON-RPC has error -32700 for it."
  - id: logging/set-level-invalid
    reason: "An unknown level gets -32603. The logging page advises -32602."
  - id: pagination/invalid-cursor
    reason: "Lists have one page, and any cursor is ignored. The pagination page advises -32602 for an invalid one."
  - id: resources/not-found-32002
    reason: "A missing resource gets -32602, the code of 2026-07-28. Up to 2025-11-25 the resources page advises -32002."
  - id: tasks/forbidden-tool-32601
    reason: "A call with `task` of a tool that has no tasks runs the tool, and then gets -32602. The tasks page advises -32601."
  - id: tools/unknown-tool-error
    reason: "An unknown tool gets a result with isError. The tools page counts that case among protocol errors."
