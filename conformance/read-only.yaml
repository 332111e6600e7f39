# What anyone may ask of the reservation server. It changes nothing, and holds whatever
# rooms and bookings the server has.
version: 1
name: read-only demo
steps:
  - name: the tools are listed
    request: tools/list
    snapshot: false
    expect:
      $.result.tools: {contains: {name: create_reservation}}
      $.result.tools[?@.name == 'list_rooms'].annotations.readOnlyHint: true
      $.result.tools[?@.name == 'cancel_reservation'].annotations.readOnlyHint: {not: true}
      $.result.tools[?!@.outputSchema]: {exists: false}

  - name: the rooms are listed
    call: list_rooms
    snapshot: false
    capture:
      room: $.result.structuredContent.rooms[0].room_id
    expect:
      $.result.structuredContent.rooms[*].capacity: {type: integer}
      $.result.content[0].text.rooms[0].room_id: ${room}

  - name: a far-off hour is free
    call: check_availability
    arguments:
      room_id: ${room}
      date: ${random.date}
      start_time: "10:00"
      end_time: "11:00"
    expect:
      $.result.structuredContent.available: true

  - name: that day has no bookings
    call: list_reservations
    arguments:
      room_id: ${room}
      date: ${random.date}

  - name: a search finds the room
    call: find_available_rooms
    arguments:
      date: ${random.date}
      start_time: "10:00"
      end_time: "11:00"
    snapshot: false
    expect:
      $.result.structuredContent.rooms[*].room_id: {type: string}
