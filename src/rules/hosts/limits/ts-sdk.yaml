id: ts-sdk
title: TypeScript SDK, both versions
version: "1.32.3 and 2.6.0"
kind: shared
limits:
  - id: ts-sdk/no-handshake
    effect: server refused
    says: >-
      A server that speaks only the stateless era cannot be opened. Version 2 opens one only if its user asks for that
      era.
    fix: Answer `initialize` too.
    server: [opening: needs_handshake]
    observed: true
    example: '{"revisions":["2026-07-28"]}'

  - id: ts-sdk/initialize-result
    effect: server refused
    says: The opening fails if `initialize` is answered with an unknown revision, or with null for an optional member.
    fix: Answer with the client's revision or another that exists, and leave out a member that has no value.
    server: [opening: {initialize_must: *known_revision}, opening: {initialize_must: *strict_opening}]
    observed: true
    example: '{"instructions":null}'

  - id: ts-sdk/root-type
    effect: server refused
    says: >-
      The list fails if any tool's `inputSchema` is missing, or lacks `type: object` at the root.
    fix: >-
      Give every tool an `inputSchema` with `"type": "object"`, even if it takes no argument.
    tool: [must: *has_object_schema]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"properties":{}}}]}'

  - id: ts-sdk/malformed-tool
    effect: server refused
    says: >-
      The list fails if any tool has a member of the wrong type, such as `annotations` that are a list or an icon with
      no `src`.
    fix: Give each member the type that the specification has for it. An empty object is `{}`, and not `[]`.
    tool: [must: *typed_members, must: *typed_hints, must: *typed_execution, must: *typed_schema_roots]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"annotations":[]}]}'

  - id: ts-sdk/null-member
    effect: server refused
    says: >-
      The list fails if any tool has null for an optional member, such as its `description` or the `required` of its
      schema, or if a `nextCursor` is no string.
    fix: Leave out a member that has no value.
    server: [pages: {cursor_must: {type: string}}]
    tool: [must: *no_null_members]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{},"required":null}}]}'

  - id: ts-sdk/output-not-object
    effect: server refused
    says: >-
      In a session with a handshake, the list fails if an `outputSchema` is not of the type `object`. That is legal only
      from 2026-07-28.
    fix: "Wrap the output in an object, as in `{\"result\": […]}`."
    era: handshake
    tool: [must: *object_output]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"outputSchema":{"type":"array","items":{"type":"string"}}}]}'

  - id: ts-sdk/output-format
    effect: call fails
    says: A call fails if a string in `structuredContent` breaks its `format`, as a `date-time` with no offset does.
    fix: Give a time its zone and leave out an empty value, or drop the `format` from the schema.
    call: [output_formats]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"outputSchema":{"type":"object","properties":{"a":{"type":"string","format":"date-time"}}}}],"result":{"content":[{"type":"text","text":"x"}],"structuredContent":{"a":"2026-01-01T00:00:00"}}}'

  - id: ts-sdk/output-mismatch
    effect: call fails
    says: >-
      A call fails if its tool has an `outputSchema`, and a successful result has no `structuredContent` that fits it.
    fix: Return `structuredContent` that fits the `outputSchema`, or drop the schema.
    call: [needs_structured, output_fits: successes]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"outputSchema":{"type":"object","properties":{"a":{"type":"string"}},"required":["a"]}}],"result":{"content":[{"type":"text","text":"x"}],"structuredContent":{"a":1}}}'

  - id: ts-sdk/malformed-result
    effect: call fails
    says: A call fails if its result has a block of an unknown kind, lacks a member, or has null for an optional one.
    fix: >-
      Give each block one of the five kinds, with the members that it needs, and leave out a member that has no value.
    call: [must: *typed_blocks, must: *strict_result, must: *object_structured]
    observed: true
    example: '{"result":{"content":[{"type":"text","text":"x"}],"isError":null}}'

  - id: ts-sdk/last-modified
    effect: call fails
    says: A call fails if a block's `annotations.lastModified` has no UTC offset.
    fix: Write the time with its zone, as in 2025-01-12T15:00:58Z.
    call: [last_modified_needs_offset]
    observed: true
    example: '{"result":{"content":[{"type":"text","text":"x","annotations":{"lastModified":"2026-01-01T00:00:00"}}]}}'

  - id: ts-sdk/stdio-size
    effect: call fails
    says: One message over stdio may have at most 10 MiB.
    fix: "Return less: take a limit or a cursor, or link to a resource."
    call: [largest_message: {over: stdio, bytes: 10485760}]
    sources:
      - STDIO_DEFAULT_MAX_BUFFER_SIZE in both packages
    example: '{"result":{"content":[{"type":"text","text":"<a*10485761>"}]}}'

  - id: ts-sdk/timeout
    effect: call fails
    says: A request may take 60 s, unless the host sets another limit.
    fix: "Answer sooner: start the work, return an id, and let another tool fetch the outcome."
    call: [longest_wait: {until: answer, seconds: 60}]
    sources:
      - DEFAULT_REQUEST_TIMEOUT_MSEC in both packages
    example: '{"result":{"content":[{"type":"text","text":"x"}]},"delay_s":61}'
