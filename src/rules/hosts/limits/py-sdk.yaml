id: py-sdk
title: Python SDK
version: "2.4.1"
stateless_over: [stdio, http]
limits:
  - id: py-sdk/unknown-revision
    effect: server refused
    says: The opening fails if `initialize` is answered with a revision that the client does not know.
    fix: Answer with the client's revision or another that exists.
    server: [opening: {initialize_must: *known_revision}]
    observed: true
    example: '{"revisions":["2099-01-01"]}'

  - id: py-sdk/root-type
    effect: server refused
    says: >-
      The list fails if any tool's `inputSchema` is missing, or lacks `type: object` at the root.
    fix: >-
      Give every tool an `inputSchema` with `"type": "object"`, even if it takes no argument.
    tool: [must: *has_object_schema]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"properties":{}}}]}'

  - id: py-sdk/malformed-tool
    effect: server refused
    says: >-
      The list fails if any tool has a member of the wrong type, such as `annotations` that are a list or an icon with
      no `src`. A null passes.
    fix: Give each member the type that the specification has for it. An empty object is `{}`, and not `[]`.
    tool:
      - must: *typed_members
      - must: *typed_execution
      - must: *typed_schema_roots
      - must: *no_scalar_property
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"annotations":[]}]}'

  - id: py-sdk/output-not-object
    effect: server refused
    says: In a session with a handshake, the list fails if an `outputSchema` is not of the type `object`.
    fix: "Wrap the output in an object, as in `{\"result\": […]}`."
    era: handshake
    tool: [must: *object_output]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"outputSchema":{"type":"array","items":{"type":"string"}}}]}'

  - id: py-sdk/output-mismatch
    effect: call fails
    says: >-
      A call fails if its tool has an `outputSchema`, and a successful result has no `structuredContent` that fits it.
    fix: Return `structuredContent` that fits the `outputSchema`, or drop the schema.
    call: [needs_structured, output_fits: successes]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"outputSchema":{"type":"object","properties":{"a":{"type":"string"}},"required":["a"]}}],"result":{"content":[{"type":"text","text":"x"}],"structuredContent":{"a":1}}}'

  - id: py-sdk/malformed-result
    effect: call fails
    says: A call fails if its result has no `content`, a block of an unknown kind, or a block that lacks a member.
    fix: >-
      Give each block one of the five kinds, with the members that it needs, and leave out a member that has no value.
    call: [must: {required: [content]}, must: *typed_blocks]
    observed: true
    example: '{"result":{"content":[{"type":"video"}]}}'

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
