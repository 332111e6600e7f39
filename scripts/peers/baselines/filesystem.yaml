# Findings on server-filesystem. The reasons are model-written, from the specification's text.
version: 1
known:
  # Warnings
  - id: jsonrpc/error-message-concise
    reason: "The validator's whole report, indented over many lines, is the error's message. The schema advises one short sentence there."
  - id: jsonrpc/invalid-params
    reason: "Params that fail validation get -32603, the code for a fault of the server. JSON-RPC has -32602 for them."
  - id: jsonrpc/invalid-request
    reason: "A request with a wrong `jsonrpc` or `method` is dropped in silence. JSON-RPC has error -32600 for it."
  - id: jsonrpc/parse-error
    reason: "A line that is not JSON is dropped in silence. JSON-RPC has error -32700 for it."
  - id: pagination/invalid-cursor
    reason: "Lists have one page, and any cursor is ignored. The pagination page advises -32602 for an invalid one."
  - id: tools/embedded-resource-capability
    reason: "`read_media_file` returns a text file as an embedded resource, and only the tools capability is declared. The tools page advises the resources capability for that."
  - id: tools/structured-as-text
    reason: "The text block holds prose, and the structured content wraps it in an object. The tools page advises repeating the JSON itself as text."
  - id: tools/unknown-tool-error
    reason: "An unknown tool gets a result with isError. The tools page counts that case among protocol errors."
