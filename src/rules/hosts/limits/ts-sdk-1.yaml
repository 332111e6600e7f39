id: ts-sdk-1
title: TypeScript SDK 1
version: "1.32.3"
includes: ts-sdk
limits:
  - id: ts-sdk-1/boolean-schema
    effect: server refused
    says: The list fails if a top-level property of any tool's input or output schema is `true` or `false`.
    fix: Give each property a `type`, or an `anyOf` of the types that it may have.
    tool: [must: *no_boolean_property]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":true}}}]}'

  - id: ts-sdk-1/scalar-property
    effect: server refused
    says: The list fails if a top-level property of any tool's schema is null, a string or a number.
    fix: >-
      Give each property a schema, such as `{"type": "string"}`.
    tool: [must: *no_scalar_property]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":"string"}}}]}'

  - id: ts-sdk-1/output-uncompilable
    effect: server refused
    says: >-
      The list fails if Ajv cannot compile an `outputSchema`: for a pattern that is invalid with the `u` flag, a `$ref`
      to another document, or `nullable` with no `type`.
    fix: Inline what is in other documents, escape only what a pattern must, and write `null` in a list of types.
    tool: [output_compiles: 1]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"outputSchema":{"type":"object","properties":{"a":{"type":"string","pattern":"^a\\_b$"}}}}]}'

  - id: ts-sdk-1/task-required
    effect: call fails
    says: Every call fails if the tool runs only as a task.
    fix: Set `execution.taskSupport` to `optional`, and answer a plain call too.
    tool: [must: {properties: {execution: {properties: {taskSupport: {not: {const: required}}}}}}]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"execution":{"taskSupport":"required"}}],"result":{"content":[{"type":"text","text":"x"}]}}'

  - id: ts-sdk-1/error-validated
    effect: call fails
    says: >-
      If an error result has `structuredContent` that does not fit the `outputSchema`, the call throws and the server's
      error is lost.
    fix: Describe the error in a text block, and leave `structuredContent` out.
    call: [output_fits: errors]
    observed: true
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}},"outputSchema":{"type":"object","properties":{"a":{"type":"string"}},"required":["a"]}}],"result":{"content":[{"type":"text","text":"the real error"}],"structuredContent":{"error":"x"},"isError":true}}'
