snapshot: false
steps:
  - request: tools/list
  - call: create_entities
    arguments:
      entities:
        - {name: Ana, entityType: person, observations: [Has 2 cats]}
        - {name: Lima, entityType: city, observations: []}
  - {call: create_relations, arguments: {relations: [{from: Ana, to: Lima, relationType: lives_in}]}}
  - {call: add_observations, arguments: {observations: [{entityName: Ana, contents: [Born on 1990-03-01]}]}}
  - call: read_graph
  - {call: search_nodes, arguments: {query: cats}}
  - {call: open_nodes, arguments: {names: [Lima]}}
  - {call: delete_observations, arguments: {deletions: [{entityName: Ana, observations: [Has 2 cats]}]}}
  - {call: delete_relations, arguments: {relations: [{from: Ana, to: Lima, relationType: lives_in}]}}
  - {call: delete_entities, arguments: {entityNames: [Lima]}}
  - call: read_graph
