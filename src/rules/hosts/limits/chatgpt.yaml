id: chatgpt
title: ChatGPT
version: "reports to 2026-02"
limits:
  - id: chatgpt/definition-budget
    effect: server refused
    says: >-
      The connector cannot be created if names, descriptions and input schemas pass a budget of tokens. It was 5,000 in
      2025-11 and 16,000 in 2026-02. A token is taken for four bytes here.
    fix: Shorten the descriptions, or offer fewer tools.
    server: [budget: {of: tokens, most: 16000}]
    confidence: low
    sources:
      - https://github.com/directus/mcp/issues/14
      - https://github.com/homeassistant-ai/ha-mcp/issues/614
    example: '{"tools":[{"name":"t","description":"<word *2000>","inputSchema":{"type":"object","properties":{}}}],"copies":10}'
