id: py-sdk
title: Python SDK
version: "2.4.1"
limits:
  - id: py-sdk/output-not-object
    effect: server refused
    says: In a session with a handshake, the list fails if an `outputSchema` is not of the type `object`.
    fix: "Wrap the output in an object, as in `{\"result\": […]}`."
    server:
      - in_handshake_era_must: {properties: {outputSchema: {required: [type], properties: {type: {const: object}}}}}
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"outputSchema":{"type":"array","items":{"type":"string"}}}]}'

  - id: py-sdk/sse-event-size
    effect: call fails
    says: One server-sent event may have at most 1 MiB. The same result is accepted in a JSON body.
    fix: "Return less: take a limit or a cursor, or link to a resource."
    call: [largest_message: {over: event, bytes: 1048576}]
    observed: true
    sources:
      - mcp/shared/_httpx_utils.py
    example: '{"result":{"content":[{"type":"text","text":"<a*1100000>"}]},"sse":true}'

  - id: py-sdk/output-external-ref
    effect: call fails
    says: A call fails if its result has a member whose schema is a `$ref` to another document.
    fix: Write that schema out in the `outputSchema`.
    call: [output_needs_no_other_document]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"outputSchema":{"type":"object","properties":{"a":{"$ref":"https://example.invalid/a.json"}}}}],"result":{"content":[{"type":"text","text":"x"}],"structuredContent":{"a":"x"}}}'
