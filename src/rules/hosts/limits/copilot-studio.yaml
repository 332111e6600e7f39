id: copilot-studio
title: Copilot Studio
version: "2026-08"
limits:
  - id: copilot-studio/ref
    effect: tool dropped
    says: A tool is dropped if its input schema has a `$ref`.
    fix: Write each definition out where it is used.
    tool: [node: {has: [$ref]}]
    confidence: medium
    sources:
      - https://learn.microsoft.com/en-us/microsoft-copilot-studio/mcp-troubleshooting
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"$ref":"#/$defs/A"}},"$defs":{"A":{"type":"string"}}}}]}'

  - id: copilot-studio/type-list
    effect: truncated
    says: The input schema is cut short at a `type` that is a list.
    fix: Give one type, and leave an optional property out of `required` in place of allowing null.
    tool: [node: {has: [type], is: {properties: {type: {type: array}}}}]
    confidence: medium
    sources:
      - https://learn.microsoft.com/en-us/microsoft-copilot-studio/mcp-troubleshooting
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":["string","null"]}}}}]}'

  - id: copilot-studio/exclusive-minimum
    effect: call fails
    says: An `exclusiveMinimum` that is a number makes the host throw a format exception.
    fix: Use `minimum`, and check the edge in the tool.
    tool: [node: {has: [exclusiveMinimum], is: {properties: {exclusiveMinimum: {type: number}}}}]
    confidence: medium
    sources:
      - https://learn.microsoft.com/en-us/microsoft-copilot-studio/mcp-troubleshooting
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"integer","exclusiveMinimum":0}}}}]}'
