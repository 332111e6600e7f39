id: gemini-parameters
title: Gemini API through its parameters field
version: "google-genai 3.12.0"
kind: opt_in
includes: gemini-api
limits:
  - id: gemini-parameters/unknown-keyword
    effect: whole request refused
    says: >-
      A request is refused if a schema has a list of types, or a keyword that the API lacks, such as `$schema`, `const`,
      `oneOf` or `exclusiveMinimum`. The field `parametersJsonSchema` takes them.
    fix: Use one `type`, `enum` for `const`, `anyOf` for `oneOf`, and no `$schema`.
    tool:
      - node:
          has_other_than: [type, format, title, description, nullable, default, example, enum, anyOf, $ref, $defs,
                           items, minItems, maxItems, properties, required, additionalProperties, propertyOrdering,
                           minProperties, maxProperties, minimum, maximum, minLength, maxLength, pattern]
      - node: {has: [type], is: {properties: {type: {type: array}}}}
    observed: true
    sources:
      - https://github.com/promptfoo/promptfoo/pull/4200
      - https://github.com/GetStream/Vision-Agents/pull/513
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","properties":{"a":{"type":"string"}}}}]}'

  - id: gemini-parameters/enum-not-strings
    effect: whole request refused
    says: A request is refused if an `enum` has a value that is not a string.
    fix: Use strings, or give bounds and name the values in the description.
    tool: [node: {has: [enum], is_not: {properties: {enum: {items: {type: string}}}}}]
    observed: true
    sources:
      - https://github.com/microsoft/azure-devops-mcp/issues/139
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"integer","enum":[1,2]}}}}]}'

  - id: gemini-parameters/array-without-items
    effect: whole request refused
    says: A request is refused if an array has no `items`.
    fix: Give each array an `items` with one schema. For a tuple, use an object with named properties.
    tool: [node: {type: array, lacks: [items]}]
    version: "reports to 2026-07"
    sources:
      - https://github.com/DEEIX-AI/DEEIX-Chat/issues/546
      - https://github.com/cline/cline/issues/7339
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"array"}}}}]}'

  - id: gemini-parameters/ref-siblings
    effect: whole request refused
    says: A request is refused if a `$ref` stands beside anything but `description` or `default`.
    fix: Write each definition out where it is used.
    tool: [node: {has_other_than: [$ref, description, default], is: {required: [$ref]}}]
    version: "reports to 2026-05"
    confidence: medium
    sources:
      - https://github.com/anomalyco/opencode/issues/12295
      - https://github.com/su-kaka/gcli2api/pull/374
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"$ref":"#/$defs/A","title":"A"}},"$defs":{"A":{"type":"string"}}}}]}'

  - id: gemini-parameters/sdk-drops-keywords
    effect: schema silently changed
    says: >-
      The MCP adapter of Google's Python SDK removes `const`, `oneOf`, `exclusiveMinimum` and `additionalProperties`.
    fix: Use `enum` for `const`, `anyOf` for `oneOf`, and `minimum`.
    tool:
      - node:
          has: [const, oneOf, exclusiveMinimum, additionalProperties]
          then: [remove: [const, oneOf, exclusiveMinimum, additionalProperties]]
    observed: true
    sources:
      - google-genai (Python) _mcp_utils.py
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"const":"x"}}}}]}'
