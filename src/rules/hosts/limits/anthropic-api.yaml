id: anthropic-api
title: Anthropic API
version: "2026-10"
limits:
  - id: anthropic-api/root-type
    effect: whole request refused
    says: >-
      A request is refused unless each schema has `type: object` at the root.
    fix: >-
      Give every tool an `inputSchema` with `"type": "object"`, even if it takes no argument.
    tool: [node: {depth: 0, is_not: *object_schema}]
    confidence: medium
    sources:
      - anthropic (Python) types/tool_param.py
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"properties":{}}}]}'

  - id: anthropic-api/root-combinator
    effect: whole request refused
    says: >-
      A request is refused if the root of a schema has `anyOf`, `oneOf` or `allOf`. Below the root they are accepted.
    fix: Make the root one object with all the properties, and check the combination in the tool.
    tool: [node: {depth: 0, has: [anyOf, oneOf, allOf]}]
    sources:
      - https://code.claude.com/docs/en/mcp
      - https://github.com/makenotion/notion-mcp-server/issues/341
      - https://github.com/zereight/gitlab-mcp/issues/550
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"string"},"b":{"type":"string"}},"anyOf":[{"required":["a"]},{"required":["b"]}]}}]}'

  - id: anthropic-api/property-name
    effect: whole request refused
    says: >-
      A request is refused if an argument's name has more than 64 characters, or any but letters, digits, `_`, `.` and
      `-`. Nested names are not checked.
    fix: Name each argument with at most 64 letters, digits, `_`, `.` and `-`.
    tool:
      - node: {depth: 0, is_not: *plain_argument_names}
    sources:
      - https://code.claude.com/docs/en/mcp
      - https://github.com/anthropics/claude-code/issues/79418
      - https://github.com/twilio-labs/mcp/issues/56
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"ids[]":{"type":"string"}}}}]}'

  - id: anthropic-api/not-2020-12
    effect: whole request refused
    says: A request is refused if a schema fails the 2020-12 meta-schema, unless its `$schema` names another draft.
    fix: >-
      Write the schema in JSON Schema 2020-12: `required` is a list, `exclusiveMinimum` a number, and `items` one
      schema.
    tool: [meta_schema: 2020-12]
    sources:
      - https://code.claude.com/docs/en/mcp
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"array","items":[{"type":"string"},{"type":"string"}]}}}}]}'

  - id: anthropic-api/name-length
    effect: whole request refused
    says: A request is refused if a name has more than 128 characters, with the host's prefix.
    fix: >-
      Keep a name to letters, digits and `_`, begin it with a letter, and keep it and the server's name under 58
      characters together.
    tool: [longest_name: 128]
    sources:
      - https://code.claude.com/docs/en/mcp
    example: '{"tools":[{"name":"<a*129>","description":"d","inputSchema":{"type":"object","properties":{}}}]}'

  - id: anthropic-api/image-type
    effect: whole request refused
    says: A request is refused if it passes on an image that is not JPEG, PNG, GIF or WebP.
    fix: Send an image as PNG or JPEG, and an SVG as text.
    call: [block: *unusual_image]
    version: "anthropic 2.25.0"
    confidence: medium
    sources:
      - anthropic (Python) types/base64_image_source_param.py
    example: '{"result":{"content":[{"type":"image","mimeType":"image/svg+xml","data":"PHN2Zy8+"}]}}'
