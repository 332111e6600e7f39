# Findings on server-everything over Streamable HTTP. The reasons are model-written, from the specification's text.
version: 1
known:
  # Failures
  - id: http/origin-403
    reason: "It serves POST, GET and DELETE from any Origin, also on loopback. The transport's security warning makes checking Origin a MUST, with status 403 for a bad one."
  - id: http/session-ended-404
    reason: "After it accepts a DELETE, requests with that session's id get status 400. Session management demands 404, which is what tells a client to start anew."
  # Warnings
  - id: completion/missing-argument
    reason: "A request without `argument` or `ref` gets -32603. The completion page advises -32602."
  - id: jsonrpc/error-message-concise
    reason: "The validator's whole report, indented over many lines, is the error's message. The schema advises one short sentence there."
  - id: jsonrpc/invalid-params
    reason: "Params that fail validation get -32603, the code for a fault of the server. JSON-RPC has -32602 for them."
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
