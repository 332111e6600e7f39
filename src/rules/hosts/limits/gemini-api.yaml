id: gemini-api
title: Gemini API
version: "google-genai 3.12.0"
limits:
  - id: gemini-api/tool-count
    effect: whole request refused
    says: A request is refused if it has more than 512 functions, the host's own included.
    fix: "Offer fewer tools: merge those that are alike, or let the user choose a set."
    server: [budget: {of: tools, most: 512}]
    sources:
      - google-genai (Python) types.py, Tool
      - https://github.com/google-gemini/gemini-cli/issues/19083
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}}}],"copies":513}'

  - id: gemini-api/name-start
    effect: whole request refused
    says: A name must begin with a letter or `_`, and have at most 128 letters, digits, `_`, `.`, `:` and `-`.
    fix: >-
      Keep a name to letters, digits and `_`, begin it with a letter, and keep it and the server's name under 58
      characters together.
    tool: [name_must: {pattern: "^[a-zA-Z_][a-zA-Z0-9_.:-]*$"}, longest_name: 128]
    sources:
      - google-genai (Python) types.py, FunctionDeclaration
      - https://github.com/cline/cline/issues/7339
    example: '{"tools":[{"name":"3d_view","description":"d","inputSchema":{"type":"object","properties":{}}}]}'
