id: codex
title: Codex CLI
version: "0.177.3"
prefix: mcp__{server}__
stateless_over: [stdio]
reads: [properties, items, additionalProperties, anyOf, oneOf, allOf, $defs, definitions]
limits:
  - id: codex/server-name
    effect: server refused
    says: A server is never started if its name in the configuration has a space, a `+` or a letter outside ASCII.
    fix: Tell users to configure the server under a name of letters, digits and `_`.
    server: [opening: {configured_name_must: {not: {pattern: '[ +]|[^\x00-\x7f]'}}}]
    observed: true
    example: '{"key":"my server"}'

  - id: codex/startup
    effect: server refused
    says: A server that takes more than 30 s to start is given up, unless the user sets `startup_timeout_sec`.
    fix: Answer the opening first, and load what is slow afterwards.
    server: [opening: {longest_startup: 30}]
    observed: true
    example: '{"start_s":32}'

  - id: codex/no-handshake
    effect: server refused
    says: Over HTTP, a server that speaks only the stateless era cannot be opened. Over stdio it can.
    fix: Answer `initialize` too.
    over: http
    server: [opening: needs_handshake]
    observed: true
    example: '{"revisions":["2026-07-28"],"http":true}'

  - id: codex/no-schema
    effect: server refused
    says: The server is refused if any tool's `inputSchema` is missing or null.
    fix: "Give every tool an `inputSchema` with `\"type\": \"object\"`, even if it takes no argument."
    tool: [must: {required: [inputSchema], properties: {inputSchema: {type: object}}}]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":null}]}'

  - id: codex/malformed-tool
    effect: server refused
    says: >-
      The server is refused if any tool has a member of the wrong type, such as `annotations` that are a list or an icon
      with no `src`. A null passes.
    fix: Give each member the type that the specification has for it. An empty object is `{}`, and not `[]`.
    tool: [must: *typed_members, must: *typed_hints]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"annotations":[]}]}'

  - id: codex/bad-cursor
    effect: server refused
    says: >-
      The server is refused if a `nextCursor` is neither a string nor null, or leads to an error. An empty one is
      followed too, so it must not mark the last page.
    fix: Leave `nextCursor` out of the last page, and make every other one a new string.
    server: [pages: {cursor_must: {type: [string, "null"]}}, pages: no_failed_page]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}}}],"nextCursor":7}'

  - id: codex/tool-count
    effect: server refused
    says: >-
      The server is refused if its list has more than 2,048 tools or 100 pages, or a cursor that repeats or is over 64
      KiB.
    fix: "Offer fewer tools: merge those that are alike, or let the user choose a set."
    server:
      - budget: {of: tools, most: 2048}
      - pages: {most: 100}
      - pages: no_repeated_cursor
      - pages: {cursor_must: {maxLength: 65536}}
    observed: true
    sources:
      - https://github.com/openai/codex/blob/main/codex-rs/codex-mcp/src/pagination.rs
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}}}],"copies":2100}'

  - id: codex/duplicate-name
    effect: tool dropped
    says: Of the tools that are listed under one name, only the first stays.
    fix: Give each tool a name of its own.
    server: [collision: first]
    observed: true
    example: '{"tools":[{"name":"t","description":"one","inputSchema":{"type":"object"}},{"name":"t","description":"two","inputSchema":{"type":"object"}}]}'

  - id: codex/name-rewritten
    effect: tool renamed
    says: >-
      Each character of a name but letters, digits and `_` becomes `_`. Names that are then equal, or longer than 128
      characters as `mcp__SERVER__TOOL`, get a hash.
    fix: >-
      Keep a name to letters, digits and `_`, begin it with a letter, and keep it and the server's name under 58
      characters together.
    server: [rename: {keeps: _, cut: {hash: 128}}]
    observed: true
    example: '{"tools":[{"name":"a-b","description":"d","inputSchema":{"type":"object","properties":{}}},{"name":"a_b","description":"d","inputSchema":{"type":"object","properties":{}}}]}'

  - id: codex/app-only
    effect: tool dropped
    reach: intended
    says: A tool whose `_meta.ui.visibility` lacks `model` is hidden from the model, as MCP Apps asks.
    fix: Add `model` to `_meta.ui.visibility` if the model should see the tool.
    tool:
      - must: {properties: {_meta: {properties: {ui: {properties: {visibility: {contains: {const: model}}}}}}}}
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"_meta":{"ui":{"resourceUri":"ui://a/b","visibility":["app"]}}}]}'

  - id: codex/root-allof
    effect: schema silently changed
    says: >-
      If an `allOf` at the root holds only `if` and `then`, the tool's whole argument type becomes unknown in code mode,
      which most models use.
    fix: Make the root one object with all the properties, and check the combination in the tool.
    tool:
      - node:
          depth: 0
          has: [allOf]
          is:
            properties:
              allOf: {type: array, minItems: 1, items: {required: [if], propertyNames: {enum: [if, then, else]}}}
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"string"},"b":{"type":"string"}},"allOf":[{"if":{"required":["a"]},"then":{"required":["b"]}}]}}]}'

  - id: codex/true-becomes-string
    effect: schema silently changed
    says: A property or an item whose schema is `true` or `false` is shown to the model as a string.
    fix: Give each property a `type`, or an `anyOf` of the types that it may have.
    tool:
      - node: {is: {type: boolean}, not_under: additionalProperties, then: [replace: {type: string}]}
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":true}}}]}'

  - id: codex/unknown-type
    effect: schema silently changed
    says: >-
      A `type` that JSON Schema does not have, such as Swagger's `file`, is removed. With no other type left, the
      description goes too.
    fix: Use one of JSON Schema's seven types. A file is a string.
    tool:
      - node:
          has: [type]
          lacks: [$ref, anyOf, oneOf, allOf]
          is_not: {properties: {type: &known_type {enum: [array, boolean, integer, "null", number, object, string]}}}
          then: [keep_known_types]
      - node: {has: [type], is: {properties: {type: {type: array, contains: *known_type}}}, then: [keep_known_types]}
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"file","description":"the image"}}}}]}'

  - id: codex/untyped-enum
    effect: schema silently changed
    says: An `enum` or `const` with no `type` is given the type `string`, even if its values are numbers or null.
    fix: Put a `type` beside each `enum` and `const`.
    tool:
      - node: {has: [const], then: [const_as_enum]}
      # These types are plain, and change nothing.
      - node: {depth: 0, lacks: [properties], then: [set: {properties: {}}]}
      - node:
          has: [properties, required, additionalProperties]
          lacks: &typing [type, $ref, anyOf, oneOf, allOf]
          then: [set: {type: object}]
      - node: {has: [items], lacks: *typing, then: [set: {type: array}]}
      - node: {has: [enum], lacks: [type, $ref, anyOf, oneOf, allOf, prefixItems], then: [set: {type: string}]}
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"enum":[1,2]}}}}]}'

  - id: codex/items-become-strings
    effect: schema silently changed
    says: An array with no `items`, or with only `prefixItems`, is shown to the model as an array of strings.
    fix: Give each array an `items` with one schema. For a tuple, use an object with named properties.
    tool:
      - node: {has: [prefixItems], lacks: *typing, then: [set: {type: array}]}
      - node: {type: array, lacks: [items], then: [set: {items: {type: string}}]}
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"array","prefixItems":[{"type":"integer"},{"type":"integer"}]}}}}]}'

  - id: codex/description-only
    effect: schema silently changed
    says: A schema with no type, and no keyword that suggests one, becomes `{}` and loses its description.
    fix: Give each property a `type`, or an `anyOf` of the types that it may have.
    tool:
      - node:
          has: [description]
          lacks: [type, $ref, anyOf, oneOf, allOf, format, minimum, maximum, exclusiveMinimum, exclusiveMaximum,
                  multipleOf]
          then: [replace: {}]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"description":"any value"}}}}]}'

  - id: codex/constraints-removed
    effect: schema silently changed
    reach: common
    says: >-
      Of a schema, only `type`, `description`, `enum`, `const`, `items`, `minItems`, `properties`, `required`,
      `additionalProperties`, `anyOf`, `oneOf`, `allOf`, `$ref` and definitions reach the model. Bounds, patterns,
      formats, defaults and the rest are removed.
    fix: Say in the description what the model must know of bounds, formats and defaults, and check them in the tool.
    tool:
      # A keyword that is about to go may still give its schema a type.
      - node: {has: [format], lacks: *typing, then: [set: {type: string}]}
      - node:
          has: [minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf]
          lacks: *typing
          then: [set: {type: number}]
      - node: {lacks: *typing, is: {type: object}, then: [replace: {}]}
      - node: {type: object, lacks: [properties], then: [set: {properties: {}}]}
      - node: {has: [$defs], is_not: {properties: {$defs: {type: object}}}, then: [remove: [$defs]]}
      - node: {has: [definitions], is_not: {properties: {definitions: {type: object}}}, then: [remove: [definitions]]}
      - prune_definitions: &applied [properties, items, additionalProperties, anyOf, oneOf, allOf]
      - node:
          then:
            - keep: [type, description, enum, items, minItems, properties, required, additionalProperties, anyOf, oneOf,
                     allOf, $ref, $defs, definitions, encrypted]
            - remove_nulls
      - node: {depth: 0, lacks: [properties], then: [set: {properties: {}}]}
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"integer","maximum":5,"default":1}}}}]}'

  - id: codex/tuple-items
    effect: tool dropped
    says: A tool is dropped, without a word, if an `items` is an array. That holds under draft 7 too.
    fix: Give each array an `items` with one schema. For a tuple, use an object with named properties.
    tool: [node: {has: [items], is: {properties: {items: {type: array}}}}]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","properties":{"a":{"type":"array","items":[{"type":"string"},{"type":"string"}]}}}}]}'

  - id: codex/required-boolean
    effect: tool dropped
    says: A tool is dropped if a `required` is a boolean, as converters from Swagger write it on a property.
    fix: List the property's name in the `required` of its object.
    tool: [node: {has: [required], is: {properties: {required: {type: boolean}}}}]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"string","required":true}}}}]}'

  - id: codex/malformed-schema
    effect: tool dropped
    says: >-
      A tool is dropped if a keyword that Codex keeps has the wrong kind of value, such as a `description` that is no
      string or a property that is no schema.
    fix: Check the schema against the meta-schema of JSON Schema 2020-12.
    tool:
      - node: {depth: 0, is: {required: [type], properties: {type: {const: "null"}}}}
      - node:
          is_not:
            properties:
              type: {anyOf: [*known_type, {type: array, items: *known_type}]}
              description: {type: string}
              $ref: {type: string}
              encrypted: {type: boolean}
              enum: {type: array}
              minItems: {type: integer, minimum: 0}
              required: {type: array, items: {type: string}}
              items: {type: object}
              additionalProperties: {type: [object, boolean]}
            patternProperties:
              ^(properties|\$defs|definitions)$: {type: object, additionalProperties: {type: object}}
              ^(any|one|all)Of$: {type: array, items: {type: object}}
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":"string"}}}]}'

  - id: codex/encrypted-keyword
    effect: tool dropped
    says: >-
      A tool is dropped if its schema has `encrypted: true`, which Codex takes for a keyword of its own.
    fix: Begin a keyword of your own with `x-`.
    tool: [node: {has: [encrypted], is: {properties: {encrypted: {const: true}}}}]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"string","encrypted":true}}}}]}'

  - id: codex/schema-size
    effect: schema silently changed
    says: >-
      A schema of more than 5,000 bytes, as compact JSON after the other changes, is cut down until it fits. It loses
      its descriptions, then its definitions, then objects and arrays three levels down, and then its unions.
    fix: "Keep a schema under 5,000 bytes: shorten its descriptions, or split the tool."
    tool:
      - node: {over_bytes: 5000, has: [description], then: [remove: [description]]}
      - node:
          over_bytes: 5000
          has: [$ref]
          is: {properties: {$ref: {pattern: '^#/(\$defs|%24defs|definitions)/'}}}
          then: [replace: {}]
      - prune_definitions: *applied
      - node:
          over_bytes: 5000
          from_depth: 3
          has: [items, anyOf, oneOf, allOf, properties, additionalProperties, $ref]
          then: [replace: {}]
      - node: {over_bytes: 5000, has: [anyOf, oneOf, allOf], then: [replace: {}]}
    observed: true
    sources:
      - https://github.com/openai/codex/blob/main/codex-rs/tools/src/json_schema/compaction.rs
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"string","description":"<a*5000>"}}}}]}'

  - id: codex/structured-hides-content
    effect: result silently changed
    says: >-
      With direct calls, a result that has `structuredContent` reaches the model as that JSON alone. Text and images are
      lost, and so is an error's text. In code mode the script gets it all.
    fix: >-
      Put all that the model needs in `structuredContent`, and the same JSON in a text block. Send an image with no
      `structuredContent`.
    call: [structured_hides: {blocks: [text, image, audio, resource, resource_link], of: all}]
    observed: true
    example: '{"result":{"content":[{"type":"text","text":"words for the model"}],"structuredContent":{"a":1}}}'

  - id: codex/binary-not-shown
    effect: result silently changed
    says: >-
      Audio, and an image that is not JPEG, PNG, GIF or WebP, becomes a note. An embedded blob reaches the model as
      base64 in JSON text.
    fix: >-
      Send an image as PNG or JPEG in an image block. Of anything else, put what the model needs to know in a text
      block.
    call:
      - block: {required: [data], properties: {mimeType: {not: *picture_type}}}
      - block: {required: [resource], properties: {resource: {required: [blob]}}}
    observed: true
    example: '{"result":{"content":[{"type":"image","mimeType":"image/svg+xml","data":"PHN2Zy8+"}]}}'

  - id: codex/result-size
    effect: truncated
    says: >-
      A result of more than 10,000 tokens, about 40 KB, loses its middle. With a model that Codex does not list, the
      limit is about 12 KB.
    fix: "Return less: take a limit or a cursor, or link to a resource."
    call: [longest_text: {most: 40000, in_bytes: true, prefers_structured: true}]
    observed: true
    sources:
      - codex debug models --bundled
    example: '{"result":{"content":[{"type":"text","text":"<a*60000>"}]}}'

  - id: codex/malformed-result
    effect: call fails
    says: A call fails if its result is empty, or has a block of an unknown kind or one that lacks a member.
    fix: >-
      Give each block one of the five kinds, with the members that it needs, and leave out a member that has no value.
    call: [must: {minProperties: 1}, must: *typed_blocks]
    observed: true
    example: '{"result":{"content":[{"type":"video"}]}}'

  - id: codex/stdio-size
    effect: call fails
    says: A message of more than 16 MiB over stdio is never taken for the answer.
    fix: >-
      Return less: take a limit or a cursor, or link to a resource.
    call: [largest_message: {over: stdio, bytes: 16777216}]
    observed: true
    example: '{"result":{"content":[{"type":"text","text":"<a*16777217>"}]}}'

  - id: codex/timeout
    effect: call fails
    says: A call may take 300 s, unless the user sets `tool_timeout_sec`.
    fix: >-
      Answer sooner: start the work, return an id, and let another tool fetch the outcome.
    call: [longest_wait: {until: answer, seconds: 300}]
    observed: true
    example: '{"result":{"content":[{"type":"text","text":"x"}]},"delay_s":301}'
