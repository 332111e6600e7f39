# Conditions that several hosts share. This file is read before the others, so that they can name its anchors.
shapes:
  - &object_schema {type: object, required: [type], properties: {type: {const: object}}}

  - &has_object_schema {required: [inputSchema], properties: {inputSchema: *object_schema}}

  - &object_output {properties: {outputSchema: {if: {type: object}, then: *object_schema}}}

  - &plain_argument_names {properties: {properties: {propertyNames: {pattern: "^[a-zA-Z0-9_.-]{1,64}$"}}}}

  - &no_boolean_property
    patternProperties:
      ^(in|out)putSchema$: {properties: {properties: {additionalProperties: {not: {type: boolean}}}}}

  # In these four, null passes for an absent member.
  - &typed_members
    type: object
    required: [name]
    properties:
      name: {type: string}
      title: {type: [string, "null"]}
      description: {type: [string, "null"]}
      outputSchema: {type: [object, "null"]}
      _meta: {type: [object, "null"]}
      annotations: {type: [object, "null"], properties: {title: {type: [string, "null"]}}}
      icons:
        type: [array, "null"]
        items:
          type: object
          required: [src]
          properties:
            src: {type: string}
            mimeType: {type: [string, "null"]}
            sizes: {type: [array, "null"], items: {type: string}}
            theme: {enum: [light, dark, null]}

  - &typed_hints
    properties:
      annotations: {patternProperties: {^(readOnly|destructive|idempotent|openWorld)Hint$: {type: [boolean, "null"]}}}

  - &typed_execution
    properties:
      execution: {type: [object, "null"], properties: {taskSupport: {enum: [forbidden, optional, required, null]}}}

  - &typed_schema_roots
    patternProperties:
      ^(in|out)putSchema$:
        properties: {properties: {type: [object, "null"]}, required: {type: [array, "null"], items: {type: string}}}

  - &no_null_members
    patternProperties:
      ^(title|description|annotations|icons|execution|_meta|outputSchema)$: &not_null {not: {type: "null"}}
      ^(in|out)putSchema$: {properties: {properties: *not_null, required: *not_null}}
    properties:
      annotations: {patternProperties: {^(title|(readOnly|destructive|idempotent|openWorld)Hint)$: *not_null}}
      icons: {items: {properties: {mimeType: *not_null, sizes: *not_null, theme: *not_null}}}
      execution: {properties: {taskSupport: *not_null}}

  - &no_scalar_property
    patternProperties:
      ^(in|out)putSchema$: {properties: {properties: {additionalProperties: {type: [object, array, boolean]}}}}

  - &known_revision
    required: [protocolVersion]
    properties: {protocolVersion: {enum: ["2024-10-07", "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]}}

  - &strict_opening
    required: [capabilities]
    properties:
      instructions: {type: string}
      capabilities:
        type: object
        patternProperties:
          ^(tools|prompts|resources|logging|completions)$: {type: object, properties: {listChanged: {type: boolean}}}

  - &typed_blocks
    properties:
      isError: {type: [boolean, "null"]}
      content:
        type: array
        items:
          type: object
          required: [type]
          properties:
            type: {enum: [text, image, audio, resource, resource_link]}
            resource: {anyOf: [required: [text], required: [blob]]}
            annotations: {properties: {audience: {items: {enum: [user, assistant]}}}}
          allOf:
            - {if: {properties: {type: {const: text}}}, then: {required: [text], properties: {text: {type: string}}}}
            - {if: {properties: {type: {enum: [image, audio]}}}, then: {required: [data, mimeType]}}
            - {if: {properties: {type: {const: resource}}}, then: {required: [resource]}}
            - {if: {properties: {type: {const: resource_link}}}, then: {required: [uri, name]}}

  - &strict_result
    properties:
      isError: {type: boolean}
      _meta: {type: object}
      content:
        items:
          properties:
            _meta: {type: object}
            data: {not: {pattern: "^data:"}}
            annotations: {type: object, properties: {priority: {minimum: 0, maximum: 1}}}

  - &object_structured {properties: {structuredContent: {type: object}}}

  - &picture_type {enum: [image/jpeg, image/jpg, image/png, image/gif, image/webp]}

  - &unusual_image
    required: [type]
    properties: {type: {const: image}, mimeType: {not: {enum: [image/jpeg, image/png, image/gif, image/webp]}}}

