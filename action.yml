name: mcp-lab
description: Check an MCP server against the specification or its contract, and put the report in the job's summary.

inputs:
  command:
    description: conform, diff, fuzz or load.
    default: conform
  args:
    description: >-
      The command's arguments, such as `-- python server.py`. Quotes keep words together. No variable or wildcard is
      expanded.
    required: true
  working-directory:
    description: The folder to run in.
    default: .
  binary:
    description: The path of mcp-lab. By default it is the one on the PATH, or else it is built from this action's source.
    default: ""

outputs:
  exit-status:
    description: 0 if all is well, 1 if the command found a problem, and 2 if it could not run.
    value: ${{ steps.run.outputs.exit-status }}
  binary:
    description: The path of the mcp-lab that was used, for later steps.
    value: ${{ steps.find.outputs.binary }}

# Every value reaches a script through the environment, so that none is read as code.
runs:
  using: composite
  steps:
    - id: find
      shell: bash
      env:
        INPUT_BINARY: ${{ inputs.binary }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action/find"

    - id: cache
      if: steps.find.outputs.cache-key != ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.find.outputs.binary }}
        key: ${{ steps.find.outputs.cache-key }}

    - id: build
      if: steps.find.outputs.cache-key != '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        INPUT_BINARY: ${{ steps.find.outputs.binary }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action/build"

    # actions/cache would save at the job's end, and only if the check had passed.
    - if: steps.build.outcome == 'success'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.find.outputs.binary }}
        key: ${{ steps.find.outputs.cache-key }}

    - id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_BINARY: ${{ steps.find.outputs.binary }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ARGS: ${{ inputs.args }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action/run"
