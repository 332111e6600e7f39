# Each refusal says which field is wrong. Its wording is free to change, so there are no snapshots.
version: 1
name: bad input
snapshot: false
vars:
  who: mcp-lab ${random.id}
steps:
  - name: pick a room
    call: list_rooms
    snapshot: false
    capture:
      room: $.result.structuredContent.rooms[0].room_id

  - name: an end before the start
    call: create_reservation
    arguments: &booking
      room_id: ${room}
      date: ${random.date}
      start_time: "11:00"
      end_time: "10:00"
      reserved_by: ${who}
      title: stray
    fails: true
    expect:
      $.result.content[0].text: {contains: end_time}

  - name: an end at the start
    call: create_reservation
    arguments: {<<: *booking, end_time: "11:00"}
    fails: true
    expect:
      $.result.content[0].text: {contains: end_time}

  - name: an hour that no day has
    call: create_reservation
    arguments: {<<: *booking, end_time: "25:00"}
    fails: true
    expect:
      $.result.content[0].text: {contains: end_time}

  - name: an unknown room
    call: create_reservation
    arguments: {<<: *booking, end_time: "12:00", room_id: "room-${random.id}"}
    fails: true
    expect:
      $.result.content[0].text: {contains: room_id}

  - name: a date that reads two ways
    call: check_availability
    arguments: &hour {room_id: "${room}", date: 03/04/2099, start_time: "10:00", end_time: "11:00"}
    fails: true
    expect:
      $.result.content[0].text: {contains: YYYY-MM-DD}

  - name: a day that does not exist
    call: check_availability
    arguments: {<<: *hour, date: 2099-02-30}
    fails: true
    expect:
      $.result.content[0].text: {contains: date}

  - name: a day in the past
    call: check_availability
    arguments: {<<: *hour, date: 2001-01-01}
    fails: true
    expect:
      $.result.content[0].text: {contains: past}

  - name: a missing field
    call: cancel_reservation
    fails: true
    expect:
      $.result.content[0].text: {contains: reservation_id}

  - name: an unknown reservation
    call: cancel_reservation
    arguments: {reservation_id: "RES-${random.id}"}
    fails: true
    expect:
      $.result.content[0].text: {contains: "RES-${random.id}"}

  - name: an unknown tool
    call: no_such_tool
    fails: -32602

cleanup:
  - name: find what is left
    call: list_reservations
    arguments: &day {room_id: "${room}", date: "${random.date}"}
    capture:
      left-stray:
        path: $.result.structuredContent.reservations[?@.reserved_by == '${who}' && @.title == 'stray'].reservation_id
        optional: true

  - name: cancel the stray booking
    call: cancel_reservation
    arguments: {reservation_id: "${left-stray}"}

  - name: nothing is left
    call: list_reservations
    arguments: *day
    expect:
      $.result.structuredContent.reservations[?@.reserved_by == '${who}']: {count: 0}
