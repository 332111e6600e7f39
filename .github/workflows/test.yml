name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      CARGO_INCREMENTAL: 0
      RUSTUP_TOOLCHAIN: "1.95"
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: Swatinem/rust-cache@v2
      - run: cargo fmt --check
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked --no-fail-fast

      - name: The action checks a server
        id: conform
        uses: ./
        with:
          binary: target/debug/mcp-lab
          args: --server builtin
      - name: Write a contract
        run: '"$MCP_LAB" diff "the contract.ndjson" --update --server builtin'
        env:
          MCP_LAB: ${{ steps.conform.outputs.binary }}
      - name: The action holds the server to it
        uses: ./
        with:
          binary: target/debug/mcp-lab
          command: diff
          args: '"the contract.ndjson" --server builtin'

  action-from-source:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./
        with:
          args: --server builtin
