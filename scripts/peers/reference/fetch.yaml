# PAGE is the address of a text on this computer.
snapshot: false
steps:
  - request: tools/list
  - request: prompts/list
  - {call: fetch, arguments: {url: "${env.PAGE}", raw: true}}
  - {call: fetch, arguments: {url: "${env.PAGE}", raw: true, max_length: 5, start_index: 2}}
  - {request: prompts/get, params: {name: fetch, arguments: {url: "${env.PAGE}"}}}
