# Left out: `simulate-research-query` takes several seconds.
snapshot: false
steps:
  - request: tools/list
  - request: prompts/list
  - request: resources/list
  - request: resources/templates/list
  - {call: echo, arguments: {message: hola}}
  - {call: get-annotated-message, arguments: {messageType: error, includeImage: true}}
  - call: get-env
  - {call: get-resource-links, arguments: {count: 3}}
  - {call: get-resource-reference, arguments: {resourceType: Text, resourceId: 1}}
  - {call: get-resource-reference, arguments: {resourceType: Blob, resourceId: 2}}
  - {call: get-structured-content, arguments: {location: Chicago}}
  - {call: get-sum, arguments: {a: 1, b: 2}}
  - call: get-tiny-image
  - {call: trigger-long-running-operation, arguments: {duration: 0.02, steps: 2}, progress: true}
  - {call: gzip-file-as-resource, arguments: {name: a.gz, data: "data:text/plain,hola", outputType: resource}}
  - call: toggle-simulated-logging
  - call: toggle-simulated-logging
  - call: toggle-subscriber-updates
  - call: toggle-subscriber-updates
  - {request: resources/read, params: {uri: "demo://resource/dynamic/text/1"}}
  - {request: resources/read, params: {uri: "demo://resource/dynamic/blob/2"}}
  - {request: resources/read, params: {uri: "demo://resource/static/document/features.md"}}
  - {request: prompts/get, params: {name: args-prompt, arguments: {city: Lima}}}
  - {request: prompts/get, params: {name: resource-prompt, arguments: {resourceType: Text, resourceId: "1"}}}
  - request: completion/complete
    params: {ref: {type: ref/prompt, name: completable-prompt}, argument: {name: department, value: E}}
  - request: resources/list
