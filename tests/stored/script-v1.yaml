# A frozen sample of format version 1, with every field. Later releases must still run it.
version: 1
name: stored sample
snapshot: true
vars:
  who: Ana ${random.id}
  seats: 12
masks:
  - $..free_slots
  - {pattern: 'Sala (\w+)', as: name}
answers:
  - roots: {roots: []}
steps:
  - connect: {capabilities: {roots: {}}}
    snapshot: false
  - name: rooms
    call: list_rooms
    progress: true
    capture:
      room: $.result.structuredContent.rooms[0].room_id
      number: {path: '$.result.structuredContent.rooms[0].room_id', pattern: '-(\d+)', optional: true}
    expect:
      $.result.structuredContent.rooms: {length: 3, contains: {room_id: "room-${number}"}}
      $.result.structuredContent.rooms[?@.capacity == ${seats}]: {count: 1, type: object}
      $.result.structuredContent.rooms[*].capacity: {at_least: 1, at_most: 20, not: 0}
      $.result.content[0].text.rooms[0].room_id: {equals: "${room:text}", matches: ^room, exists: true}
    snapshot: false
  - call: create_reservation
    arguments: {room_id: "${room}", date: "${random.date}", start_time: "10:00", end_time: "11:00", reserved_by: "${who}", title: "Sala Maya ${random.uuid}"}
    capture:
      id: $.result.structuredContent.reservation_id
    masks: [{path: $..end_time}]
  - request: no/such/method
    params: {a: 1}
    fails: -32601
    snapshot: false
  - notify: notifications/roots/list_changed
  - raw: '{"jsonrpc": '
    expect: {$.error.code: -32700}
    snapshot: false
  - raw_base64: /w==
    fails: true
    snapshot: false
  - raw: '{"jsonrpc": "2.0", "method": "notifications/roots/list_changed"}'
    reply: false
cleanup:
  - call: cancel_reservation
    arguments: {reservation_id: "${id}"}
    fails: maybe
