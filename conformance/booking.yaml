# A booking is made, shows up and is cancelled. The day is a random one centuries ahead,
# so that other bookings on the server are not in the way.
version: 1
name: a booking's life
vars:
  who: mcp-lab ${random.id}
steps:
  - name: pick a room
    call: list_rooms
    snapshot: false
    capture:
      room: $.result.structuredContent.rooms[0].room_id

  - name: book it
    call: create_reservation
    arguments:
      room_id: ${room}
      date: ${random.date}
      start_time: "9:00"
      end_time: "10:00"
      reserved_by: ${who}
      title: Reunión de prueba
    capture:
      reservation: $.result.structuredContent.reservation_id
    expect:
      $.result.structuredContent.reservation_id: {matches: '^RES-\d{4,}$'}
      $.result.structuredContent.start_time: "09:00"

  - name: it is listed
    call: list_reservations
    arguments: &day {room_id: "${room}", date: "${random.date}"}

  - name: its hour is taken
    call: check_availability
    arguments: &hour {room_id: "${room}", date: "${random.date}", start_time: "09:00", end_time: "10:00"}
    masks: [$..free_slots]
    expect:
      $.result.structuredContent.available: false

  - name: cancel it
    call: cancel_reservation
    arguments: {reservation_id: "${reservation}"}

  - name: it cannot be cancelled twice
    call: cancel_reservation
    arguments: {reservation_id: "${reservation}"}
    fails: true
    snapshot: false
    expect:
      $.result.content[0].text: {contains: "${reservation}"}

  - name: its hour is free again
    call: check_availability
    arguments: *hour
    expect:
      $.result.structuredContent.available: true

  - name: its id is not given again
    call: create_reservation
    arguments:
      <<: *hour
      reserved_by: ${who}
      title: Second booking
    capture:
      reservation-2: $.result.structuredContent.reservation_id
    expect:
      $.result.structuredContent.reservation_id: {not: "${reservation}"}

# Going by the list also finds a booking whose confirmation was lost.
cleanup:
  - name: find what is left
    call: list_reservations
    arguments: *day
    capture:
      left:
        path: $.result.structuredContent.reservations[?@.reserved_by == '${who}'].reservation_id
        optional: true

  - name: cancel what is left
    call: cancel_reservation
    arguments: {reservation_id: "${left}"}

  - name: nothing is left
    call: list_reservations
    arguments: *day
    expect:
      $.result.structuredContent.reservations[?@.reserved_by == '${who}']: {count: 0}
