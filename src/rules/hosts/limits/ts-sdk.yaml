id: ts-sdk
title: TypeScript SDK, both versions
version: "1.32.3 and 2.6.0"
kind: shared
limits:
  - id: ts-sdk/output-not-object
    effect: server refused
    says: >-
      In a session with a handshake, the list fails if an `outputSchema` is not of the type `object`. That is legal only
      from 2026-07-28.
    fix: "Wrap the output in an object, as in `{\"result\": […]}`."
    server:
      - in_handshake_era_must: {properties: {outputSchema: {required: [type], properties: {type: {const: object}}}}}
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"outputSchema":{"type":"array","items":{"type":"string"}}}]}'

  - id: ts-sdk/output-format
    effect: call fails
    says: A call fails if a string in `structuredContent` breaks its `format`, as a `date-time` with no offset does.
    fix: Give a time its zone and leave out an empty value, or drop the `format` from the schema.
    call: [output_formats]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"outputSchema":{"type":"object","properties":{"a":{"type":"string","format":"date-time"}}}}],"result":{"content":[{"type":"text","text":"x"}],"structuredContent":{"a":"2026-01-01T00:00:00"}}}'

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
