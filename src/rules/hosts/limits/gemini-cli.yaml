id: gemini-cli
title: Gemini CLI
version: "0.72.0"
lead: mcp_
prefix: "{server}_"
api: gemini-api
limits:
  - id: gemini-cli/no-handshake
    effect: server refused
    says: A server that speaks only the stateless era cannot be opened.
    fix: Answer `initialize` too.
    server: [opening: needs_handshake]
    observed: true
    example: '{"revisions":["2026-07-28"]}'

  - id: gemini-cli/initialize-result
    effect: server refused
    says: >-
      The server is refused if it answers `initialize` with a revision that the host does not know, or with null for its
      instructions or for a capability.
    fix: Answer with the client's revision or another that exists, and leave out a member that has no value.
    server: [opening: {initialize_must: *known_revision}, opening: {initialize_must: *strict_opening}]
    observed: true
    example: '{"instructions":null}'

  - id: gemini-cli/no-capability
    effect: server refused
    says: The tools of a server that does not declare the capability `tools` are never asked for.
    fix: 'Declare `"tools": {}` among the capabilities.'
    server: [opening: needs_tools_capability]
    observed: true
    example: '{"capabilities":{}}'

  - id: gemini-cli/first-page-only
    effect: tool dropped
    says: Only the first page of `tools/list` is fetched.
    fix: List all tools on one page, with no `nextCursor`.
    server: [pages: {reads: 1}]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}}}],"nextCursor":"2"}'

  - id: gemini-cli/bad-cursor
    effect: server refused
    says: The server is refused if the first page's `nextCursor` is no string. Null is refused too.
    fix: Leave `nextCursor` out of the last page, and make every other one a new string.
    server: [pages: {cursor_must: {type: string}}]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}}}],"nextCursor":null}'

  - id: gemini-cli/root-type
    effect: server refused
    says: "The server is refused if any tool's `inputSchema` is missing, or lacks `type: object` at the root."
    fix: "Give every tool an `inputSchema` with `\"type\": \"object\"`, even if it takes no argument."
    tool: [must: *has_object_schema]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"anyOf":[{"type":"object","properties":{"a":{"type":"string"}}},{"type":"object","properties":{"b":{"type":"string"}}}]}}]}'

  - id: gemini-cli/malformed-tool
    effect: server refused
    says: >-
      The server is refused if any tool has a member of the wrong type, such as `annotations` that are a list or an icon
      with no `src`.
    fix: Give each member the type that the specification has for it. An empty object is `{}`, and not `[]`.
    tool:
      - must: *typed_members
      - must: *typed_hints
      - must: *typed_execution
      - must: *typed_schema_roots
      - must: *no_scalar_property
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"annotations":[]}]}'

  - id: gemini-cli/null-member
    effect: server refused
    says: >-
      The server is refused if any tool has null for an optional member, such as its `description` or the `required` of
      its schema.
    fix: Leave out a member that has no value.
    tool: [must: *no_null_members]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{},"required":null}}]}'

  - id: gemini-cli/output-not-object
    effect: server refused
    says: The server is refused if any `outputSchema` is not of the type `object`.
    fix: >-
      Wrap the output in an object, as in `{"result": […]}`.
    tool: [must: *object_output]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"outputSchema":{"type":"array","items":{"type":"string"}}}]}'

  - id: gemini-cli/boolean-schema
    effect: server refused
    says: >-
      The server is refused if a top-level property of any tool's input or output schema is `true` or `false`. A nested
      one is accepted.
    fix: Give each property a `type`, or an `anyOf` of the types that it may have.
    tool: [must: *no_boolean_property]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":true}}}]}'

  - id: gemini-cli/constructor-argument
    effect: server refused
    says: The server is refused if an input or output schema has a top-level property named `constructor`.
    fix: Give the property another name.
    tool:
      - must: {patternProperties: {^(in|out)putSchema$: {properties: {properties: {properties: {constructor: false}}}}}}
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"constructor":{"type":"string"}}}}]}'

  - id: gemini-cli/empty-name
    effect: tool dropped
    says: A tool whose name is empty is dropped.
    fix: Name the tool.
    tool: [must: {properties: {name: {minLength: 1}}}]
    observed: true
    example: '{"tools":[{"name":"","description":"d","inputSchema":{"type":"object","properties":{}}}]}'

  - id: gemini-cli/name-length
    effect: tool renamed
    says: >-
      In `mcp_SERVER_TOOL`, each character but letters, digits, `_`, `.`, `:` and `-` becomes `_`. With more than 63
      characters, it keeps the first and the last 30.
    fix: >-
      Keep a name to letters, digits and `_`, begin it with a letter, and keep it and the server's name under 58
      characters together.
    server: [rename: {keeps: "_.:-", in_utf16: true, cut: {middle: 63}}]
    observed: true
    sources:
      - https://github.com/google-gemini/gemini-cli/blob/main/packages/core/src/tools/mcp-tool.ts
    example: '{"tools":[{"name":"<a*58>","description":"d","inputSchema":{"type":"object","properties":{}}}]}'

  - id: gemini-cli/name-collision
    effect: tool dropped
    says: Of the tools whose names are equal once rewritten and cut, only the last stays.
    fix: >-
      Keep a name to letters, digits and `_`, begin it with a letter, and keep it and the server's name under 58
      characters together.
    server: [collision: last]
    observed: true
    example: '{"tools":[{"name":"<a*40>X<b*40>","description":"d","inputSchema":{"type":"object","properties":{}}},{"name":"<a*40>Y<b*40>","description":"d","inputSchema":{"type":"object","properties":{}}}]}'

  - id: gemini-cli/reserved-argument
    effect: schema silently changed
    says: An argument named `wait_for_previous` is replaced by a boolean of the host's own.
    fix: Give the argument another name.
    tool:
      - node:
          depth: 1
          named: wait_for_previous
          then: [replace: {type: boolean, description: (Gemini CLI's own words on the order of calls)}]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"wait_for_previous":{"type":"string"}}}}]}'

  - id: gemini-cli/proto-argument
    effect: schema silently changed
    says: An argument named `__proto__` is removed.
    fix: Give the argument another name.
    tool:
      - node:
          depth: 0
          has: [properties]
          is: {properties: {properties: {type: object, required: [__proto__]}}}
          then: [remove_property: __proto__]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"__proto__":{"type":"string"}}}}]}'

  - id: gemini-cli/large-integer
    effect: schema silently changed
    reach: common
    says: >-
      An integer beyond 2^53 is rounded, as JavaScript does. That is harmless in the bounds of a 64-bit type, and not in
      an `enum`, a `const` or a `default`.
    fix: Pass a large id as a string.
    tool: [round_numbers]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"integer","enum":[9007199254740993]}}}}]}'

  - id: gemini-cli/task-required
    effect: call fails
    says: Every call fails if the tool runs only as a task.
    fix: Set `execution.taskSupport` to `optional`, and answer a plain call too.
    tool: [must: {properties: {execution: {properties: {taskSupport: {not: {const: required}}}}}}]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"execution":{"taskSupport":"required"}}],"result":{"content":[{"type":"text","text":"x"}]}}'

  - id: gemini-cli/structured-ignored
    effect: result silently changed
    says: "The `structuredContent` of a success never reaches the model, so one with no `content` arrives empty."
    fix: Put all that the model needs in `structuredContent`, and the same JSON in a text block.
    call: [ignores_structured: successes]
    observed: true
    example: '{"result":{"content":[],"structuredContent":{"a":1}}}'

  - id: gemini-cli/audio-removed
    effect: result silently changed
    says: Audio is replaced by a note.
    fix: Add a text block with what the model needs to know of it.
    call: [block: {required: [type], properties: {type: {const: audio}}}]
    observed: true
    example: '{"result":{"content":[{"type":"audio","mimeType":"audio/wav","data":"UklGRg=="}]}}'

  - id: gemini-cli/result-size
    effect: truncated
    says: >-
      A success of one text block keeps its first 8,000 and last 32,000 characters, if it has more than 40,000 with the
      host's wrapper.
    fix: "Return less: take a limit or a cursor, or link to a resource."
    call: [longest_text: {most: 39959, of: successes, of_one_block: true}]
    observed: true
    example: '{"result":{"content":[{"type":"text","text":"<a*45000>"}]}}'

  - id: gemini-cli/result-bytes
    effect: truncated
    says: A success whose text has more than 64 KiB, with the host's wrappers, keeps only its start.
    fix: >-
      Return less: take a limit or a cursor, or link to a resource.
    call: [longest_text: {most: 65495, of: successes, in_bytes: true}]
    observed: true
    example: '{"result":{"content":[{"type":"text","text":"<a*40000>"},{"type":"text","text":"<b*40000>"}]}}'

  - id: gemini-cli/output-format
    effect: call fails
    says: A call fails if a string in `structuredContent` breaks its `format`, as a `date-time` with no offset does.
    fix: Give a time its zone and leave out an empty value, or drop the `format` from the schema.
    call: [output_formats]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"outputSchema":{"type":"object","properties":{"a":{"type":"string","format":"date-time"}}}}],"result":{"content":[{"type":"text","text":"x"}],"structuredContent":{"a":"2026-01-01T00:00:00"}}}'

  - id: gemini-cli/output-mismatch
    effect: call fails
    says: >-
      A call fails if its tool has an `outputSchema`, and a successful result has no `structuredContent` that fits it.
    fix: Return `structuredContent` that fits the `outputSchema`, or drop the schema.
    call: [needs_structured, output_fits: successes]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"outputSchema":{"type":"object","required":["a"]}}],"result":{"content":[{"type":"text","text":"x"}]}}'

  - id: gemini-cli/error-validated
    effect: call fails
    says: >-
      If an error result has `structuredContent` that does not fit the `outputSchema`, a validation message replaces the
      server's error.
    fix: Describe the error in a text block, and leave `structuredContent` out.
    call: [output_fits: errors]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"outputSchema":{"type":"object","properties":{"a":{"type":"string"}},"required":["a"]}}],"result":{"content":[{"type":"text","text":"the real error"}],"structuredContent":{"error":"x"},"isError":true}}'

  - id: gemini-cli/malformed-result
    effect: call fails
    says: A call fails if its result has a block of an unknown kind, lacks a member, or has null for an optional one.
    fix: >-
      Give each block one of the five kinds, with the members that it needs, and leave out a member that has no value.
    call: [must: *typed_blocks, must: *strict_result, must: *object_structured]
    observed: true
    example: '{"result":{"content":[{"type":"text","text":"x"}],"isError":null}}'

  - id: gemini-cli/last-modified
    effect: call fails
    says: A call fails if a block's `annotations.lastModified` has no UTC offset.
    fix: Write the time with its zone, as in 2025-01-12T15:00:58Z.
    call: [last_modified_needs_offset]
    observed: true
    example: '{"result":{"content":[{"type":"text","text":"x","annotations":{"lastModified":"2026-01-01T00:00:00"}}]}}'

  - id: gemini-cli/stdio-size
    effect: call fails
    says: One message over stdio may have at most 10 MiB.
    fix: >-
      Return less: take a limit or a cursor, or link to a resource.
    call: [largest_message: {over: stdio, bytes: 10485760}]
    observed: true
    example: '{"result":{"content":[{"type":"text","text":"<a*10485761>"}]}}'

  - id: gemini-cli/timeout
    effect: call fails
    says: A call may take 600 s, unless the user sets the server's `timeout`.
    fix: >-
      Answer sooner: start the work, return an id, and let another tool fetch the outcome.
    call: [longest_wait: {until: answer, seconds: 600}]
    observed: true
    example: '{"result":{"content":[{"type":"text","text":"x"}]},"delay_s":601}'
