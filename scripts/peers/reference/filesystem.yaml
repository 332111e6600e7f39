snapshot: false
steps:
  - request: tools/list
  - call: list_allowed_directories
  - {call: create_directory, arguments: {path: notes}}
  - {call: write_file, arguments: {path: notes/a.txt, content: "line 1\nline 2\n"}}
  - {call: edit_file, arguments: {path: notes/a.txt, edits: [{oldText: line 2, newText: line 3}]}}
  - {call: move_file, arguments: {source: notes/a.txt, destination: notes/b.txt}}
  - {call: read_text_file, arguments: {path: notes/b.txt, head: 1}}
  - {call: read_file, arguments: {path: notes/b.txt}}
  - {call: read_media_file, arguments: {path: notes/b.txt}}
  - {call: read_multiple_files, arguments: {paths: [README.md, notes/b.txt]}}
  - {call: list_directory, arguments: {path: notes}}
  - {call: list_directory_with_sizes, arguments: {path: notes}}
  - {call: directory_tree, arguments: {path: notes}}
  - {call: search_files, arguments: {path: notes, pattern: "*.txt"}}
  - {call: get_file_info, arguments: {path: notes/b.txt}}
  - {call: get_file_info, arguments: {path: README.md}}
  - {call: read_text_file, arguments: {path: missing.txt}, fails: true}
