snapshot: false
steps:
  - request: tools/list
  - {call: get_current_time, arguments: {timezone: America/Guatemala}}
  - {call: get_current_time, arguments: {timezone: Asia/Kathmandu}}
  - {call: convert_time, arguments: {source_timezone: America/Lima, time: "16:30", target_timezone: Asia/Tokyo}}
  - {call: get_current_time, arguments: {timezone: Nowhere}, fails: true}
