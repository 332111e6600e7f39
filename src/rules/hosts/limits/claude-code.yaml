id: claude-code
title: Claude Code
version: "2.1.358"
prefix: mcp__{server}__
stateless_over: [stdio, http]
api: anthropic-api
limits:
  - id: claude-code/startup
    effect: server refused
    says: A server that takes more than 30 s to start is given up, unless the user sets `MCP_TIMEOUT`.
    fix: Answer `initialize` first, and load what is slow afterwards.
    server: [opening: {longest_startup: 30}]
    observed: true
    sources:
      - https://code.claude.com/docs/en/env-vars
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}}}],"start_s":31}'

  - id: claude-code/initialize-result
    effect: server refused
    says: >-
      The server is refused if it answers `initialize` with a revision that the host does not know, or with null for its
      instructions or for a capability.
    fix: Answer with the client's revision or another that exists, and leave out a member that has no value.
    server: [opening: {initialize_must: *known_revision}, opening: {initialize_must: *strict_opening}]
    observed: true
    example: '{"instructions":null}'

  - id: claude-code/no-capability
    effect: server refused
    says: The tools of a server that does not declare the capability `tools` are never asked for.
    fix: 'Declare `"tools": {}` among the capabilities.'
    server: [opening: needs_tools_capability]
    observed: true
    example: '{"capabilities":{}}'

  - id: claude-code/instructions-length
    effect: truncated
    says: A server's instructions keep their first 4,096 characters.
    fix: Shorten the instructions, and put what matters first.
    server: [opening: {longest_instructions: 4096}]
    observed: true
    sources:
      - https://code.claude.com/docs/en/mcp
    example: '{"instructions":"<i*4097>"}'

  - id: claude-code/empty-cursor
    effect: tool dropped
    says: In a session with a handshake, an empty `nextCursor` ends the list, so later pages are never fetched.
    fix: List all tools on one page, with no `nextCursor`.
    era: handshake
    server: [pages: {stops_at_cursor: {const: ""}}]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}}}],"nextCursor":""}'

  - id: claude-code/page-count
    effect: tool dropped
    says: In a session with a handshake, only the first 20 pages of `tools/list` are fetched.
    fix: List all tools on one page, with no `nextCursor`.
    era: handshake
    server: [pages: {reads: 20}]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}}}],"nextCursor":"2","pages":21}'

  - id: claude-code/stateless-page-count
    effect: server refused
    says: In the stateless era, the server is refused if its list has more than 64 pages.
    fix: List all tools on one page, with no `nextCursor`.
    era: stateless
    server: [pages: {most: 64}]
    observed: true
    example: '{"revisions":["2026-07-28"],"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}}}],"nextCursor":"2","pages":65}'

  - id: claude-code/repeated-cursor
    effect: tool dropped
    says: In a session with a handshake, the list ends at a `nextCursor` that has come before.
    fix: Leave `nextCursor` out of the last page, and make every other one a new string.
    era: handshake
    server: [pages: stops_at_repeated_cursor]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}}}],"cursors":["x","x"]}'

  - id: claude-code/bad-cursor
    effect: server refused
    says: The server is refused if a `nextCursor` is neither a string nor null, or leads to an error.
    fix: Leave `nextCursor` out of the last page, and make every other one a new string.
    server: [pages: {cursor_must: {type: [string, "null"]}}, pages: no_failed_page]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}}}],"nextCursor":7}'

  - id: claude-code/no-usable-tool
    effect: server refused
    says: The server is refused if, on some page, every tool is malformed or has no schema of an object.
    fix: >-
      Give every tool an `inputSchema` with `"type": "object"`, even if it takes no argument.
    server:
      - pages:
          one_tool_must:
            allOf: [*has_object_schema, *typed_members, *typed_hints, *typed_execution, *typed_schema_roots]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"properties":{}}}]}'

  - id: claude-code/root-type
    effect: tool dropped
    says: >-
      A tool is dropped if its `inputSchema` is missing, or lacks `type: object` at the root, as a union from Zod does.
    fix: "Give every tool an `inputSchema` with `\"type\": \"object\"`, even if it takes no argument."
    tool: [must: *has_object_schema]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"anyOf":[{"type":"object","properties":{"a":{"type":"string"}}},{"type":"object","properties":{"b":{"type":"string"}}}]}}]}'

  - id: claude-code/malformed-tool
    effect: tool dropped
    says: >-
      A tool is dropped if it has a member of the wrong type, such as `annotations` that are a list or an icon with no
      `src`. A null passes.
    fix: Give each member the type that the specification has for it. An empty object is `{}`, and not `[]`.
    tool:
      - must: *typed_members
      - must: *typed_hints
      - must: {properties: {outputSchema: {properties: {$schema: {type: [string, "null"]}}}}}
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"annotations":[]},{"name":"u","inputSchema":{"type":"object"}}]}'

  - id: claude-code/malformed-execution
    effect: tool dropped
    says: In a session with a handshake, a tool is dropped if its `execution` is malformed.
    fix: Set `execution.taskSupport` to `forbidden`, `optional` or `required`.
    era: handshake
    tool: [must: *typed_execution]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"execution":{"taskSupport":"never"}},{"name":"u","inputSchema":{"type":"object"}}]}'

  - id: claude-code/header-annotation
    effect: tool dropped
    says: Over HTTP in the stateless era, a tool is dropped if an `x-mcp-header` in its schema is invalid.
    fix: Put `x-mcp-header` only on a string, an integer or a boolean, and give it a name that HTTP allows.
    era: stateless
    over: http
    tool: [valid_header_annotations]
    observed: true
    example: '{"revisions":["2026-07-28"],"http":true,"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"object","x-mcp-header":"bad name"}}}}]}'

  - id: claude-code/null-at-root
    effect: schema silently changed
    says: A keyword at the root of a schema is removed if it is null. A null further down stays.
    fix: Leave out a keyword that has no value.
    tool: [node: {depth: 0, is_not: {additionalProperties: {not: {type: "null"}}}, then: [remove_nulls]}]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{},"default":null}}]}'

  - id: claude-code/malformed-root
    effect: tool dropped
    says: >-
      A tool is dropped if the root of its schema has a `properties` that is no object, a `required` that is no list of
      strings, or an `anyOf`, `oneOf` or `allOf` that is no list. That holds whatever `$schema` names.
    fix: Write an empty `properties` as `{}`, and `required` as a list of names.
    tool:
      - node:
          depth: 0
          is_not:
            properties:
              properties: {type: object}
              required: {type: array, items: {type: string}}
              anyOf: {type: array}
              oneOf: {type: array}
              allOf: {type: array}
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":[]}}]}'

  - id: claude-code/unicode-normalised
    effect: schema silently changed
    says: >-
      Text in a schema is put in Unicode's form NFKC. So in an `enum` m² becomes m2, and the server may refuse what
      comes back.
    fix: Spell such values in plain characters, and put the pretty form in the description.
    tool: [normalise_unicode]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"string","enum":["m²","ha"]}}}}]}'

  - id: claude-code/large-integer
    effect: schema silently changed
    reach: common
    says: >-
      An integer beyond 2^53 is rounded, as JavaScript does. That is harmless in the bounds of a 64-bit type, and not in
      an `enum`, a `const` or a `default`.
    fix: Pass a large id as a string.
    tool: [round_numbers]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"integer","enum":[9007199254740993]}}}}]}'

  - id: claude-code/proto-property
    effect: schema silently changed
    says: A property named `__proto__` is removed, at any depth.
    fix: Give the property another name.
    tool:
      - node:
          has: [properties]
          is: {properties: {properties: {type: object, required: [__proto__]}}}
          then: [remove_property: __proto__]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"__proto__":{"type":"string"}}}}]}'

  - id: claude-code/root-combinator
    effect: schema silently changed
    says: >-
      An `anyOf`, `oneOf` or `allOf` at the root is merged into one object. Its lists of required properties become a
      sentence in the description, and an `if` in it is lost.
    fix: Make the root one object with all the properties, and check the combination in the tool.
    tool: [merge_root]
    observed: true
    sources:
      - https://code.claude.com/docs/en/mcp
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"string"},"b":{"type":"string"}},"anyOf":[{"required":["a"]},{"required":["b"]}]}}]}'

  - id: claude-code/property-name
    effect: tool dropped
    says: >-
      A tool is dropped if an argument's name has more than 64 characters, or any but letters, digits, `_`, `.` and `-`.
      Nested names are not checked.
    fix: Name each argument with at most 64 letters, digits, `_`, `.` and `-`.
    tool:
      - node: {depth: 0, is_not: *plain_argument_names}
    observed: true
    sources:
      - https://code.claude.com/docs/en/mcp
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"$filter":{"type":"string"}}}}]}'

  - id: claude-code/not-2020-12
    effect: tool dropped
    says: A tool is dropped if its schema fails the 2020-12 meta-schema, unless its `$schema` names another draft.
    fix: >-
      Write the schema in JSON Schema 2020-12: `required` is a list, `exclusiveMinimum` a number, and `items` one
      schema.
    tool: [meta_schema: 2020-12]
    observed: true
    sources:
      - https://code.claude.com/docs/en/mcp
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"array","items":[{"type":"string"},{"type":"string"}]}}}}]}'

  - id: claude-code/name-rewritten
    effect: tool renamed
    says: A name is put in Unicode's form NFKC, and each character but letters, digits, `_` and `-` becomes `_`.
    fix: Keep a name to letters, digits and `_`.
    server: [rename: {keeps: _-, in_utf16: true}]
    observed: true
    example: '{"tools":[{"name":"files.read","description":"d","inputSchema":{"type":"object","properties":{}}}]}'

  - id: claude-code/name-length
    effect: tool dropped
    says: A tool is dropped if `mcp__SERVER__TOOL` has more than 128 characters.
    fix: >-
      Keep a name to letters, digits and `_`, begin it with a letter, and keep it and the server's name under 58
      characters together.
    tool: [longest_name: 128]
    observed: true
    sources:
      - https://code.claude.com/docs/en/mcp
    example: '{"tools":[{"name":"<a*121>","description":"d","inputSchema":{"type":"object","properties":{}}}]}'

  - id: claude-code/name-collision
    effect: tool dropped
    says: Of the tools whose names are equal once rewritten, only the first stays.
    fix: >-
      Keep a name to letters, digits and `_`, begin it with a letter, and keep it and the server's name under 58
      characters together.
    server: [collision: first]
    observed: true
    example: '{"tools":[{"name":"a.b","description":"d","inputSchema":{"type":"object","properties":{}}},{"name":"a_b","description":"d","inputSchema":{"type":"object","properties":{}}}]}'

  - id: claude-code/app-only
    effect: tool dropped
    reach: intended
    says: A tool whose `_meta.ui.visibility` lacks `model` is hidden from the model, as MCP Apps asks.
    fix: Add `model` to `_meta.ui.visibility` if the model should see the tool.
    tool:
      - must:
          properties:
            _meta: {properties: {ui: {properties: {visibility: {type: [array, "null"], contains: {const: model}}}}}}
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"_meta":{"ui":{"resourceUri":"ui://a/b","visibility":["app"]}}}]}'

  - id: claude-code/description-length
    effect: truncated
    says: The description of a tool that is loaded up front keeps its first 4,096 characters, counted in UTF-16.
    fix: Shorten the description, and move detail to the arguments or to a resource.
    tool: [longest_description: 4096]
    observed: true
    sources:
      - https://code.claude.com/docs/en/mcp
    example: '{"tools":[{"name":"t","description":"<a*4097>","inputSchema":{"type":"object","properties":{}}}]}'

  - id: claude-code/output-uncompilable
    effect: call fails
    says: >-
      In the stateless era, a tool's calls fail if its `outputSchema` has a pattern that is invalid with the `u` flag, a
      `$ref` that leads nowhere or to another document, or `nullable` with no `type`.
    fix: Inline what is in other documents, escape only what a pattern must, and write `null` in a list of types.
    era: stateless
    tool: [output_compiles: 1]
    observed: true
    example: '{"revisions":["2026-07-28"],"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"outputSchema":{"type":"object","properties":{"a":{"type":"string","pattern":"^x\\_?$"}}}}],"result":{"content":[{"type":"text","text":"x"}],"structuredContent":{"a":"x"}}}'

  - id: claude-code/result-size
    effect: truncated
    says: >-
      A result of more than 50,000 characters or 25,000 tokens goes to a file, and the model gets its path and 2 KB. A
      tool's `_meta` key `anthropic/maxResultSizeChars` raises that, up to 500,000. Only characters are counted here.
    fix: "Return less: take a limit or a cursor, or link to a resource."
    call:
      - longest_text:
          {most: 50000, of: successes, prefers_structured: true, raised_by: [anthropic/maxResultSizeChars, 500000]}
    observed: true
    sources:
      - https://code.claude.com/docs/en/mcp
    example: '{"result":{"content":[{"type":"text","text":"<a*50001>"}]}}'

  - id: claude-code/error-size
    effect: truncated
    says: The text of an error that has more than about 11,000 characters keeps 5,000 from each end.
    fix: Keep an error short, and log the rest.
    call: [longest_text: {most: 11024, of: errors}]
    observed: true
    sources:
      - https://code.claude.com/docs/en/mcp
    example: '{"result":{"content":[{"type":"text","text":"<a*12000>"}],"isError":true}}'

  - id: claude-code/structured-hides-text
    effect: result silently changed
    says: Of a successful result with `structuredContent`, the model gets that JSON and the images, and no text block.
    fix: Put all that the model needs in `structuredContent`, and the same JSON in a text block.
    call: [structured_hides: {blocks: [text], of: successes}]
    observed: true
    example: '{"result":{"content":[{"type":"text","text":"words for the model"}],"structuredContent":{"a":1}}}'

  - id: claude-code/binary-to-file
    effect: result silently changed
    says: >-
      Audio, and any image or embedded blob that is not JPEG, PNG, GIF or WebP, is saved to a file. The model gets only
      its path.
    fix: Send an image as PNG or JPEG. Of anything else, put what the model needs to know in a text block.
    call:
      - block: {required: [data], not: &picture {required: [mimeType], properties: {mimeType: *picture_type}}}
      - block: {required: [resource], properties: {resource: {required: [blob], not: *picture}}}
    observed: true
    example: '{"result":{"content":[{"type":"image","mimeType":"image/svg+xml","data":"PHN2Zy8+"}]}}'

  - id: claude-code/error-without-text
    effect: result silently changed
    says: The `structuredContent` of an error is not passed on, so with no text the model reads "Unknown error".
    fix: Describe the error in a text block.
    call: [ignores_structured: errors]
    observed: true
    example: '{"result":{"content":[],"structuredContent":{"a":1},"isError":true}}'

  - id: claude-code/large-integer-in-result
    effect: result silently changed
    says: An integer beyond 2^53 in `structuredContent` is rounded, as JavaScript does.
    fix: Return a large id as a string.
    call: [rounds_structured]
    observed: true
    example: '{"result":{"content":[],"structuredContent":{"a":9007199254740993}}}'

  - id: claude-code/malformed-result
    effect: call fails
    says: A call fails if its result has a block of an unknown kind, lacks a member, or has null for an optional one.
    fix: >-
      Give each block one of the five kinds, with the members that it needs, and leave out a member that has no value.
    call: [must: *typed_blocks, must: *strict_result]
    observed: true
    example: '{"result":{"content":[{"type":"text","text":"x"}],"isError":null}}'

  - id: claude-code/structured-not-object
    effect: call fails
    says: In a session with a handshake, a call fails if its `structuredContent` is null or no object.
    fix: >-
      Wrap the output in an object, as in `{"result": […]}`, or leave the member out.
    era: handshake
    call: [must: *object_structured]
    observed: true
    example: '{"result":{"content":[{"type":"text","text":"x"}],"structuredContent":[1]}}'

  - id: claude-code/output-mismatch
    effect: call fails
    says: >-
      In the stateless era, a call fails if its tool has an `outputSchema`, and a successful result has no
      `structuredContent` that fits it. Formats are checked too.
    fix: Return `structuredContent` that fits the `outputSchema`, or drop the schema.
    era: stateless
    call: [needs_structured, output_fits: successes, output_formats]
    observed: true
    example: '{"revisions":["2026-07-28"],"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"outputSchema":{"type":"object","required":["a"]}}],"result":{"content":[{"type":"text","text":"x"}],"structuredContent":{}}}'

  - id: claude-code/last-modified
    effect: call fails
    says: If a block's `annotations.lastModified` has no UTC offset, a validation error replaces the whole result.
    fix: Write the time with its zone, as in 2025-01-12T15:00:58Z.
    call: [last_modified_needs_offset]
    observed: true
    example: '{"result":{"content":[{"type":"text","text":"x","annotations":{"lastModified":"2026-01-01T00:00:00"}}]}}'

  - id: claude-code/response-size
    effect: call fails
    says: One message may have at most 16 MiB, after decompression.
    fix: "Return less: take a limit or a cursor, or link to a resource."
    call: [largest_message: {bytes: 16777216}]
    observed: true
    sources:
      - https://code.claude.com/docs/en/mcp
    example: '{"result":{"content":[{"type":"text","text":"<a*16777217>"}]}}'

  - id: claude-code/first-byte
    effect: call fails
    says: Over HTTP, the reply must begin within 60 s. A stream may then be silent for 5 minutes.
    fix: Open an event stream at once, and send progress on it.
    call: [longest_wait: {over: http, until: first_byte, seconds: 60}]
    observed: true
    sources:
      - https://code.claude.com/docs/en/mcp
    example: '{"result":{"content":[{"type":"text","text":"x"}]},"delay_s":75}'
