id: ts-sdk-2
title: TypeScript SDK 2
version: "2.6.0"
includes: ts-sdk
limits:
  - id: ts-sdk-2/no-capability
    effect: server refused
    says: The list is empty if the server does not declare the capability `tools`.
    fix: >-
      Declare `"tools": {}` among the capabilities.
    server: [opening: needs_tools_capability]
    observed: true
    example: '{"capabilities":{}}'

  - id: ts-sdk-2/page-count
    effect: server refused
    says: A list may have at most 64 pages.
    fix: List all tools on one page, with no `nextCursor`.
    server: [pages: {most: 64}]
    confidence: medium
    sources:
      - DEFAULT_LIST_MAX_PAGES in the package
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}}}],"nextCursor":"2","pages":65}'

  - id: ts-sdk-2/output-uncompilable
    effect: call fails
    says: >-
      A tool's calls fail if its `outputSchema` names draft 4, or has a pattern that is invalid with the `u` flag, a
      `$ref` to another document, or `nullable` with no `type`.
    fix: Inline what is in other documents, escape only what a pattern must, and write `null` in a list of types.
    tool: [output_compiles: 2]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"outputSchema":{"type":"object","properties":{"a":{"type":"string","pattern":"^a\\_b$"}}}}]}'
