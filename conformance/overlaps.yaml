# Bookings may touch, but never overlap. A refusal names the booking in the way.
version: 1
name: overlaps
vars:
  who: mcp-lab ${random.id}
steps:
  - name: pick a room
    call: list_rooms
    snapshot: false
    capture:
      room: $.result.structuredContent.rooms[0].room_id

  - name: book an hour
    call: create_reservation
    arguments: &booking
      room_id: ${room}
      date: ${random.date}
      start_time: "10:00"
      end_time: "11:00"
      reserved_by: ${who}
      title: first
    capture:
      reservation: $.result.structuredContent.reservation_id

  - name: the same hour is refused
    call: create_reservation
    arguments: {<<: *booking, start_time: "10:00", end_time: "11:00", title: stray}
    fails: true
    snapshot: false
    expect:
      $.result.content[0].text: {contains: "${reservation}"}

  - name: a minute over its start is refused
    call: create_reservation
    arguments: {<<: *booking, start_time: "09:00", end_time: "10:01", title: stray}
    fails: true
    snapshot: false
    expect:
      $.result.content[0].text: {contains: "${reservation}"}

  - name: a minute over its end is refused
    call: create_reservation
    arguments: {<<: *booking, start_time: "10:59", end_time: "12:00", title: stray}
    fails: true
    snapshot: false
    expect:
      $.result.content[0].text: {contains: "${reservation}"}

  - name: a time inside it is refused
    call: create_reservation
    arguments: {<<: *booking, start_time: "10:15", end_time: "10:45", title: stray}
    fails: true
    snapshot: false
    expect:
      $.result.content[0].text: {contains: "${reservation}"}

  - name: a time around it is refused
    call: create_reservation
    arguments: {<<: *booking, start_time: "09:00", end_time: "12:00", title: stray}
    fails: true
    snapshot: false
    expect:
      $.result.content[0].text: {contains: "${reservation}"}

  - name: one that ends as it starts is booked
    call: create_reservation
    arguments: {<<: *booking, start_time: "09:00", end_time: "10:00", title: earlier}
    capture:
      earlier: $.result.structuredContent.reservation_id

  - name: one that starts as it ends is booked
    call: create_reservation
    arguments: {<<: *booking, start_time: "11:00", end_time: "12:00", title: later}
    capture:
      later: $.result.structuredContent.reservation_id

  - name: the three are listed in order
    call: list_reservations
    arguments: {room_id: "${room}", date: "${random.date}"}

cleanup:
  - name: find what is left
    call: list_reservations
    arguments: &day {room_id: "${room}", date: "${random.date}"}
    capture:
      left-first:
        path: $.result.structuredContent.reservations[?@.reserved_by == '${who}' && @.title == 'first'].reservation_id
        optional: true
      left-earlier:
        path: $.result.structuredContent.reservations[?@.reserved_by == '${who}' && @.title == 'earlier'].reservation_id
        optional: true
      left-later:
        path: $.result.structuredContent.reservations[?@.reserved_by == '${who}' && @.title == 'later'].reservation_id
        optional: true
      left-stray:
        path: $.result.structuredContent.reservations[?@.reserved_by == '${who}' && @.title == 'stray'].reservation_id
        optional: true

  - name: cancel the first booking
    call: cancel_reservation
    arguments: {reservation_id: "${left-first}"}

  - name: cancel the earlier booking
    call: cancel_reservation
    arguments: {reservation_id: "${left-earlier}"}

  - name: cancel the later booking
    call: cancel_reservation
    arguments: {reservation_id: "${left-later}"}

  - name: cancel the stray booking
    call: cancel_reservation
    arguments: {reservation_id: "${left-stray}"}

  - name: nothing is left
    call: list_reservations
    arguments: *day
    expect:
      $.result.structuredContent.reservations[?@.reserved_by == '${who}']: {count: 0}
