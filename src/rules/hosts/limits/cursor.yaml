id: cursor
title: Cursor
version: "reports to 2026-02"
prefix: "{server}"
limits:
  - id: cursor/name-length
    effect: tool dropped
    says: >-
      A tool may be filtered out if its name and the server's have 60 characters or more together. One later account
      says that the name is now cut and hashed.
    fix: >-
      Keep a name to letters, digits and `_`, begin it with a letter, and keep it and the server's name under 58
      characters together.
    tool: [longest_name: 59]
    confidence: medium
    sources:
      - https://github.com/ComposioHQ/composio/issues/2788
      - https://github.com/awslabs/mcp/issues/1283
      - https://github.com/loadsheet/loadsheet/blob/main/packages/mcp/src/clients/cursor.ts
    example: '{"tools":[{"name":"<a*60>","description":"d","inputSchema":{"type":"object","properties":{}}}]}'
