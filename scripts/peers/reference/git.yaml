snapshot: false
steps:
  - request: tools/list
  - {call: git_status, arguments: {repo_path: .}}
  - {call: git_diff_unstaged, arguments: {repo_path: .}}
  - {call: git_create_branch, arguments: {repo_path: ., branch_name: topic}}
  - {call: git_checkout, arguments: {repo_path: ., branch_name: topic}}
  - {call: git_add, arguments: {repo_path: ., files: [README.md]}}
  - {call: git_diff_staged, arguments: {repo_path: .}}
  - call: git_commit
    arguments: {repo_path: ., message: Say more}
    capture:
      commit: {path: "$.result.content[0].text", pattern: "([0-9a-f]{40})"}
  - {call: git_log, arguments: {repo_path: .}}
  - {call: git_show, arguments: {repo_path: ., revision: "${commit}"}}
  - {call: git_diff, arguments: {repo_path: ., target: main}}
  - {call: git_branch, arguments: {repo_path: ., branch_type: local}}
  - {call: git_reset, arguments: {repo_path: .}}
