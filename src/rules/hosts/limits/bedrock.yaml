id: bedrock
title: Bedrock Converse
version: "botocore 1.45.9"
limits:
  - id: bedrock/name-pattern
    effect: whole request refused
    says: >-
      A request is refused if a name has more than 64 characters, the host's prefix included, or any but letters,
      digits, `_` and `-`.
    fix: >-
      Keep a name to letters, digits and `_`, begin it with a letter, and keep it and the server's name under 58
      characters together.
    tool: [name_must: {pattern: "^[a-zA-Z0-9_-]+$"}, longest_name: 64]
    sources:
      - botocore data/bedrock-runtime service model, ToolName
    example: '{"tools":[{"name":"files.read","description":"d","inputSchema":{"type":"object","properties":{}}}]}'

  - id: bedrock/empty-description
    effect: whole request refused
    says: A request is refused if a description is passed on as an empty string. An absent one is accepted.
    fix: Describe the tool.
    tool: [must: {properties: {description: {minLength: 1}}}]
    sources:
      - botocore data/bedrock-runtime service model, ToolSpecification
    example: '{"tools":[{"name":"t","description":"","inputSchema":{"type":"object","properties":{}}}]}'

  - id: bedrock/claude-schema-rules
    effect: whole request refused
    says: With Claude models, the Anthropic API's limits on the names of arguments and on unions at the root apply.
    fix: Name each argument with at most 64 letters, digits, `_`, `.` and `-`. Make the root one object.
    tool:
      - node: {depth: 0, is_not: *plain_argument_names}
      - node: {depth: 0, has: [anyOf, oneOf, allOf]}
    version: "reports to 2026-06"
    sources:
      - https://github.com/vantage-sh/vantage-mcp-server/issues/43
      - https://github.com/zereight/gitlab-mcp/issues/550
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"ids[]":{"type":"string"}}}}]}'

  - id: bedrock/image-type
    effect: whole request refused
    says: A request is refused if it passes on an image that is not PNG, JPEG, GIF or WebP.
    fix: Send an image as PNG or JPEG, and an SVG as text.
    call: [block: *unusual_image]
    sources:
      - botocore data/bedrock-runtime service model, ImageFormat
    example: '{"result":{"content":[{"type":"image","mimeType":"image/svg+xml","data":"PHN2Zy8+"}]}}'
