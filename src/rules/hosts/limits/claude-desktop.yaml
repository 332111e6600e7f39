id: claude-desktop
title: Claude Desktop
version: "reports to 2026-10"
limits:
  - id: claude-desktop/name-pattern
    effect: server refused
    says: Every tool is withheld if one name has more than 64 characters, or any but letters, digits, `_` and `-`.
    fix: >-
      Keep a name to letters, digits and `_`, begin it with a letter, and keep it and the server's name under 58
      characters together.
    tool: [name_must: {pattern: "^[a-zA-Z0-9_-]+$"}, longest_name: 64]
    version: "reports 2026-01 to 2026-08"
    sources:
      - https://github.com/evoila/meho/issues/2745
      - https://github.com/hostinger/api-mcp-server/issues/51
      - https://github.com/loomle/loomle/issues/168
    example: '{"tools":[{"name":"files.read","description":"d","inputSchema":{"type":"object","properties":{}}}]}'

  - id: claude-desktop/output-draft-07
    effect: call fails
    says: >-
      Every call is refused if the `outputSchema` names draft 7, which version 1 of the TypeScript SDK writes by
      default. A later release may accept it, as Claude Code does.
    fix: Leave `$schema` out of the `outputSchema`.
    tool: [must: {properties: {outputSchema: {properties: {$schema: {not: {pattern: draft-07}}}}}}]
    version: "Desktop 1.28929.0 to 2.2553.1 (2026-09-21)"
    confidence: medium
    sources:
      - https://github.com/anthropics/claude-code/issues/86142
      - https://github.com/anthropics/claude-code/issues/88882
      - https://github.com/DavidFuchs/mcp-uptime-kuma/issues/83
      - https://github.com/shashankswe2020-ux/whoop-mcp/issues/251
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"outputSchema":{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","properties":{"a":{"type":"string"}}}}]}'

  - id: claude-desktop/result-size
    effect: truncated
    says: A result of more than about 150,000 characters is cut.
    fix: "Return less: take a limit or a cursor, or link to a resource."
    call: [longest_text: {most: 150000}]
    version: "2026-10"
    confidence: medium
    sources:
      - https://claude.com/docs/connectors/building
    example: '{"result":{"content":[{"type":"text","text":"<a*160000>"}]}}'

  - id: claude-desktop/timeout
    effect: call fails
    says: A call to a remote connector may take 240 s.
    fix: "Answer sooner: start the work, return an id, and let another tool fetch the outcome."
    call: [longest_wait: {over: http, until: answer, seconds: 240}]
    version: "2026-10"
    confidence: medium
    sources:
      - https://claude.com/docs/connectors/building
    example: '{"result":{"content":[{"type":"text","text":"x"}]},"delay_s":241}'
