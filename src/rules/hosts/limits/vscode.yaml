id: vscode
title: VS Code
version: "source of 2026"
prefix: mcp_{server}_
longest_server: 13
reads: [properties, patternProperties, additionalProperties, dependencies, items, contains, anyOf, oneOf, allOf, not,
        if, then, else]
limits:
  - id: vscode/not-draft-07
    effect: tool dropped
    says: A tool is dropped if its schema fails the draft 7 meta-schema, whatever its `$schema` says.
    fix: >-
      Write the schema in JSON Schema 2020-12: `required` is a list, `exclusiveMinimum` a number, and `items` one
      schema.
    tool: [meta_schema: draft-07]
    sources:
      - https://github.com/microsoft/vscode/blob/0052d689f910e056718b44fdecc7a5e1ad2c3b66/src/vs/workbench/contrib/mcp/common/mcpServer.ts
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"$schema":"http://json-schema.org/draft-04/schema#","type":"object","properties":{"a":{"type":"number","minimum":0,"exclusiveMinimum":true}}}}]}'

  - id: vscode/root-type
    effect: schema silently changed
    says: >-
      A schema that lacks `type: object` at the root is replaced by one with no properties.
    fix: >-
      Give every tool an `inputSchema` with `"type": "object"`, even if it takes no argument.
    tool: [node: {depth: 0, is_not: *object_schema, then: [replace: {type: object, properties: {}}]}]
    sources:
      - https://github.com/microsoft/vscode/blob/1e35be9c32be402c495b477faeb12cd7a336b0b8/extensions/copilot/src/extension/tools/common/toolSchemaNormalizer.ts
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"properties":{"a":{"type":"string"}}}}]}'

  - id: vscode/array-without-items
    effect: whole request refused
    says: Every request fails if an array has no `items`; `prefixItems` does not count. Definitions are not looked at.
    fix: Give each array an `items` with one schema. For a tuple, use an object with named properties.
    tool: [node: {type: array, lacks: [items], is: {properties: {type: {type: string}}}}]
    sources:
      - https://github.com/microsoft/vscode/blob/1e35be9c32be402c495b477faeb12cd7a336b0b8/extensions/copilot/src/extension/tools/common/toolSchemaNormalizer.ts
      - https://github.com/IvanMurzak/Unity-MCP/issues/440
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"array"}}}}]}'

  - id: vscode/root-combinator
    effect: schema silently changed
    says: >-
      `oneOf`, `anyOf`, `allOf`, `not`, `if`, `then` and `else` are deleted from the root, with the properties that only
      they declare.
    fix: Make the root one object with all the properties, and check the combination in the tool.
    tool:
      - node:
          depth: 0
          has: [oneOf, anyOf, allOf, not, if, then, else]
          then: [remove: [oneOf, anyOf, allOf, not, if, then, else]]
    sources:
      - https://github.com/microsoft/vscode/blob/1e35be9c32be402c495b477faeb12cd7a336b0b8/extensions/copilot/src/extension/tools/common/toolSchemaNormalizer.ts
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","oneOf":[{"type":"object","properties":{"a":{"type":"string"}}},{"type":"object","properties":{"b":{"type":"string"}}}]}}]}'

  - id: vscode/required-undeclared
    effect: schema silently changed
    says: A name in `required` is removed unless the same object's `properties` has it.
    fix: Declare each required name as a property of the same object.
    tool:
      - node:
          is:
            type: object
            required: [type, properties, required]
            properties: {type: {const: object}, required: {type: array}}
          then: [keep_declared_required]
    sources:
      - https://github.com/microsoft/vscode/blob/1e35be9c32be402c495b477faeb12cd7a336b0b8/extensions/copilot/src/extension/tools/common/toolSchemaNormalizer.ts
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"string"}},"required":["b"]}}]}'

  - id: vscode/tuple-items
    effect: schema silently changed
    says: For Claude, GPT-4 and o4 models, an `items` that is an array becomes an `anyOf`, so the positions are lost.
    fix: Give each array an `items` with one schema. For a tuple, use an object with named properties.
    tool: [node: {type: array, has: [items], is: {properties: {items: {type: array}}}}]
    sources:
      - https://github.com/microsoft/vscode/blob/1e35be9c32be402c495b477faeb12cd7a336b0b8/extensions/copilot/src/extension/tools/common/toolSchemaNormalizer.ts
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","properties":{"a":{"type":"array","items":[{"type":"string"},{"type":"integer"}]}}}}]}'

  - id: vscode/gemini-null
    effect: schema silently changed
    says: For Gemini models, `null` is removed from a list of types that has two or more others.
    fix: Write such a union as an `anyOf`.
    tool: [node: {type: "null", is: {properties: {type: {type: array, minItems: 3}}}}]
    sources:
      - https://github.com/microsoft/vscode/blob/1e35be9c32be402c495b477faeb12cd7a336b0b8/extensions/copilot/src/extension/tools/common/toolSchemaNormalizer.ts
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":["string","integer","null"]}}}}]}'

  - id: vscode/gpt-4-keywords
    effect: schema silently changed
    reach: common
    says: >-
      For GPT-4 models, `default`, `format`, `pattern` and most bounds are deleted, and descriptions in the schema are
      cut at 1,024 characters.
    fix: Say in the description what the model must know of bounds, formats and defaults, and check them in the tool.
    tool:
      - node:
          has: [default, format, pattern, minimum, maximum, multipleOf, minLength, maxLength, minItems, maxItems,
                uniqueItems, contains, minContains, maxContains, unevaluatedItems, minProperties, maxProperties,
                patternProperties, propertyNames, unevaluatedProperties]
      - node: {has: [description], is: {properties: {description: {type: string, minLength: 1025}}}}
    sources:
      - https://github.com/microsoft/vscode/blob/1e35be9c32be402c495b477faeb12cd7a336b0b8/extensions/copilot/src/extension/tools/common/toolSchemaNormalizer.ts
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{"a":{"type":"integer","maximum":5}}}}]}'

  - id: vscode/name-rewritten
    effect: tool renamed
    says: >-
      Each character of a name but letters, digits, `_` and `-` becomes `_`, and `mcp_SERVER_TOOL` is cut at 64
      characters.
    fix: Keep a name to 46 letters, digits and `_`.
    server: [rename: {keeps: _-, in_utf16: true, cut: {end: 64}}]
    sources:
      - https://github.com/microsoft/vscode/blob/0052d689f910e056718b44fdecc7a5e1ad2c3b66/src/vs/workbench/contrib/mcp/common/mcpServer.ts
    example: '{"tools":[{"name":"files.<a*60>","description":"d","inputSchema":{"type":"object","properties":{}}}]}'

  - id: vscode/tool-count
    effect: whole request refused
    says: A request fails if more than 128 tools are left after grouping, unless Anthropic's tool search is on.
    fix: "Offer fewer tools: merge those that are alike, or let the user choose a set."
    server: [budget: {of: tools, most: 128}]
    version: "2026-03"
    confidence: medium
    sources:
      - https://github.com/microsoft/vscode-copilot-chat/blob/31acd00a86424e2ee6e980e54919cf31fbf88030/src/extension/conversation/vscode-node/languageModelAccess.ts
    example: '{"tools":[{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}}}],"copies":129}'

  - id: vscode/structured-hides-text
    effect: result silently changed
    says: Of a result with `structuredContent`, the text blocks are shown to the user and withheld from the model.
    fix: Put all that the model needs in `structuredContent`, and the same JSON in a text block.
    call: [structured_hides: {blocks: [text], of: all}]
    sources:
      - https://github.com/microsoft/vscode/blob/main/src/vs/workbench/contrib/mcp/common/mcpLanguageModelToolContribution.ts
    example: '{"result":{"content":[{"type":"text","text":"words for the model"}],"structuredContent":{"a":1}}}'

  - id: vscode/result-size
    effect: truncated
    says: By default, text of more than 8 KiB goes to a file. The setting is `chat.agent.largeToolResultsToDisk`.
    fix: "Return less: take a limit or a cursor, or link to a resource."
    call: [longest_text: {most: 8192, prefers_structured: true}]
    version: "2026-03"
    confidence: medium
    sources:
      - https://github.com/microsoft/vscode-copilot-chat/blob/31acd00a86424e2ee6e980e54919cf31fbf88030/src/platform/configuration/common/configurationService.ts
    example: '{"result":{"content":[{"type":"text","text":"<a*9000>"}]}}'
