id: openai-api
title: OpenAI API
version: "reports to 2026-09"
limits:
  - id: openai-api/name-pattern
    effect: whole request refused
    says: >-
      Chat Completions refuses a name with more than 64 characters, the host's prefix included, or with any but letters,
      digits, `_` and `-`.
    fix: >-
      Keep a name to letters, digits and `_`, begin it with a letter, and keep it and the server's name under 58
      characters together.
    tool: [name_must: {pattern: "^[a-zA-Z0-9_-]+$"}, longest_name: 64]
    version: "openai 3.76.1"
    sources:
      - openai (Python) types/shared_params/function_definition.py
      - https://github.com/nanbingxyz/5ire/issues/403
    example: '{"tools":[{"name":"files.read","description":"d","inputSchema":{"type":"object","properties":{}}}]}'

  - id: openai-api/root-combinator
    effect: whole request refused
    says: >-
      A request is refused if the root of a schema has `oneOf`, `anyOf`, `allOf`, `enum`, `const` or `not`. Some routes
      accept the first three, since Codex sends them.
    fix: Make the root one object with all the properties, and check the combination in the tool.
    tool: [node: {depth: 0, has: [oneOf, anyOf, allOf, enum, const, not]}]
    sources:
      - https://github.com/langchain-ai/langchainjs/issues/9804
      - https://github.com/goruck/home-generative-agent/pull/545
      - https://github.com/feigeCode/navop/issues/247
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"string"},"b":{"type":"string"}},"anyOf":[{"required":["a"]},{"required":["b"]}]}}]}'

  - id: openai-api/array-without-items
    effect: whole request refused
    says: A request is refused if an array has no `items`.
    fix: Give each array an `items` with one schema. For a tuple, use an object with named properties.
    tool: [node: {type: array, lacks: [items]}]
    version: "reports to 2026-03"
    confidence: medium
    sources:
      - https://github.com/langgenius/dify/issues/32894
      - https://github.com/meilisearch/meilisearch-mcp/issues/27
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"array"}}}}]}'

  - id: openai-api/no-properties
    effect: whole request refused
    says: A request is refused if the root of a schema has no `properties`.
    fix: "Give a tool with no arguments `\"properties\": {}`."
    tool: [node: {depth: 0, type: object, lacks: [properties]}]
    version: "reports to 2026-03"
    confidence: medium
    sources:
      - https://github.com/openai/openai-agents-python/pull/454
      - https://github.com/nextlevelbuilder/goclaw/pull/321
      - https://github.com/mark3labs/mcphost/issues/88
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object"}}]}'

  - id: openai-api/lookaround
    effect: whole request refused
    says: >-
      A request is refused if a `pattern` has a lookahead or a lookbehind, as Zod 4's for an email does. This was shown
      with strict tools, and is reported of ordinary hosts on gpt-5.5.
    fix: Drop the pattern or write it without lookaround, and check the value in the tool.
    tool:
      - node:
          has: [pattern]
          # The bracket must be neither escaped nor in a class of characters.
          is: {properties: {pattern: {type: string, pattern: '^(\\.|\[(\\.|[^\]\\])*\]|[^\\\[])*\(\?<?[=!]'}}}
    sources:
      - https://github.com/vercel/ai/pull/21037
      - https://github.com/SmartBear/smartbear-mcp/issues/491
      - https://github.com/Dokploy/mcp/issues/45
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"string","pattern":"^(?!\\.).+$"}}}}]}'

  - id: openai-api/tool-count
    effect: whole request refused
    says: Chat Completions refuses a request with more than 128 tools, those of all servers together.
    fix: "Offer fewer tools: merge those that are alike, or let the user choose a set."
    server: [budget: {of: tools, most: 128}]
    version: "reports to 2025-11"
    confidence: medium
    sources:
      - https://github.com/zed-industries/zed/issues/32946
      - https://github.com/anomalyco/opencode/issues/4909
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}}}],"copies":129}'
