id: openai-strict
title: OpenAI API with strict tools
version: "2026-08"
kind: opt_in
includes: openai-api
limits:
  - id: openai-strict/open-object
    effect: whole request refused
    says: "A request is refused if an object lacks `additionalProperties: false`."
    fix: "Set `additionalProperties: false` on every object."
    tool:
      - node: {type: object, lacks: [additionalProperties]}
      - node: {type: object, is_not: {properties: {additionalProperties: {const: false}}}}
    sources:
      - https://developers.openai.com/api/docs/guides/structured-outputs
      - https://github.com/nextlevelbuilder/goclaw/issues/1007
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"string"}},"required":["a"]}}]}'

  - id: openai-strict/optional-property
    effect: whole request refused
    says: A request is refused if a property is not in its object's `required`.
    fix: Require every property, and let an optional one be null through an `anyOf`.
    tool: [node: {has_optional: true}]
    sources:
      - https://developers.openai.com/api/docs/guides/structured-outputs
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"string"}},"additionalProperties":false}}]}'

  - id: openai-strict/keywords
    effect: whole request refused
    says: >-
      A request is refused if a schema has `allOf`, `not`, `if`, `then`, `else`, `dependentRequired` or
      `dependentSchemas`.
    fix: Merge the parts into one schema, and check conditions in the tool.
    tool: [node: {has: [allOf, not, if, then, else, dependentRequired, dependentSchemas]}]
    sources:
      - https://developers.openai.com/api/docs/guides/structured-outputs
      - https://github.com/makenotion/notion-mcp-server/issues/102
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"allOf":[{"type":"string"}]}},"required":["a"],"additionalProperties":false}}]}'

  - id: openai-strict/size
    effect: whole request refused
    says: >-
      A schema may have 10 levels of nesting, 5,000 properties, 1,000 `enum` values, and 120,000 characters of names and
      values. An `enum` of more than 250 values may have 15,000 characters.
    fix: Flatten the schema, or split the tool.
    tool:
      - budget: {of: nesting, most: 10}
      - budget: {of: properties, most: 5000}
      - budget: {of: enum_values, most: 1000}
      - budget: {of: characters, most: 120000}
      - budget: {of: {characters_of_enums_over: 250}, most: 15000}
    sources:
      - https://developers.openai.com/api/docs/guides/structured-outputs
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"n":{"type":"object","properties":{"n":{"type":"object","properties":{"n":{"type":"object","properties":{"n":{"type":"object","properties":{"n":{"type":"object","properties":{"n":{"type":"object","properties":{"n":{"type":"object","properties":{"n":{"type":"object","properties":{"n":{"type":"object","properties":{"n":{"type":"object","properties":{"n":{"type":"object","properties":{"n":{"type":"string"}},"required":["n"],"additionalProperties":false}},"required":["n"],"additionalProperties":false}},"required":["n"],"additionalProperties":false}},"required":["n"],"additionalProperties":false}},"required":["n"],"additionalProperties":false}},"required":["n"],"additionalProperties":false}},"required":["n"],"additionalProperties":false}},"required":["n"],"additionalProperties":false}},"required":["n"],"additionalProperties":false}},"required":["n"],"additionalProperties":false}},"required":["n"],"additionalProperties":false}},"required":["n"],"additionalProperties":false}}]}'
