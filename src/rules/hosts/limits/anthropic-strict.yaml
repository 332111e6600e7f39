id: anthropic-strict
title: Anthropic API with strict tools
version: "2026-10"
kind: opt_in
includes: anthropic-api
limits:
  - id: anthropic-strict/open-object
    effect: whole request refused
    says: "A request is refused if an object lacks `additionalProperties: false`."
    fix: "Set `additionalProperties: false` on every object."
    tool:
      - node: {type: object, lacks: [additionalProperties]}
      - node: {type: object, is_not: {properties: {additionalProperties: {const: false}}}}
    sources:
      - https://platform.claude.com/docs/en/build-with-claude/structured-outputs/schema-rules
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"string"}}}}]}'

  - id: anthropic-strict/keywords
    effect: whole request refused
    says: >-
      A request is refused if a schema has `oneOf`, `not`, a recursive or external `$ref`, an object or an array in an
      `enum`, or `anyOf` beside `type` or `properties`.
    fix: Write a union as a bare `anyOf`, and write each definition out where it is used.
    tool:
      - node: {has: [oneOf, not]}
      - node: {has: [enum], is: {properties: {enum: {type: array, contains: {type: [object, array]}}}}}
      - node: {has: [type, properties], is: {required: [anyOf]}}
      - no_recursive_reference
      - no_external_reference
    sources:
      - https://platform.claude.com/docs/en/build-with-claude/structured-outputs/schema-rules
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"oneOf":[{"type":"string"},{"type":"integer"}]}},"required":["a"],"additionalProperties":false}}]}'

  - id: anthropic-strict/bounds
    effect: whole request refused
    says: >-
      A request is refused if a schema has `minimum`, `maximum`, `multipleOf`, `minLength`, `maxLength`, `maxItems`, or
      a `minItems` above 1.
    fix: State the bound in the description, and check it in the tool.
    tool:
      - node: {has: [minimum, maximum, multipleOf, minLength, maxLength, maxItems]}
      - node: {has: [minItems], is: {properties: {minItems: {type: number, minimum: 2}}}}
    sources:
      - https://platform.claude.com/docs/en/build-with-claude/structured-outputs
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"integer","minimum":1}},"required":["a"],"additionalProperties":false}}]}'

  - id: anthropic-strict/budget
    effect: whole request refused
    says: One request may have 20 strict tools, with 24 optional parameters and 16 unions among them.
    fix: Offer fewer tools, with fewer optional arguments.
    server:
      - budget: {of: tools, most: 20}
      - budget: {of: optional_properties, most: 24}
      - budget: {of: unions, most: 16}
    sources:
      - https://platform.claude.com/docs/en/build-with-claude/structured-outputs
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"string"}},"required":["a"],"additionalProperties":false}}],"copies":21}'
