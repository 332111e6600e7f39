# Builds the files of a release, and keeps them as the run's artifacts. It publishes nothing.
name: Release files

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # Each runs on the system that it builds for, so that it can try what it built.
        include:
          - {os: ubuntu-24.04, target: x86_64-unknown-linux-gnu}
          - {os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu}
          - {os: macos-15-intel, target: x86_64-apple-darwin}
          - {os: macos-15, target: aarch64-apple-darwin}
          - {os: windows-2025, target: x86_64-pc-windows-msvc}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
      # So that Windows needs no Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: "1.95"
          target: ${{ matrix.target }}
          manylinux: "2_17"
          args: --release --out wheels

      # The archive and the npm package hold the binary of the wheel.
      - name: Try the wheel
        run: |
          python -m pip install --no-index wheels/*.whl
          mcp-lab conform --server builtin
      - name: Pack the archive and the npm package
        run: |
          binary=$(command -v mcp-lab)
          [ "$RUNNER_OS" != Windows ] || binary=${binary%.exe}.exe
          name=$(mcp-lab --version | tr -d '\r' | tr ' ' -)-$TARGET
          format=gztar
          [ "$RUNNER_OS" != Windows ] || format=zip
          mkdir dist "$name"
          cp -R "$binary" LICENSE README.md docs "$name"
          python -c 'import shutil, sys; shutil.make_archive(*sys.argv[1:])' "dist/$name" "$format" . "$name"
          cp wheels/*.whl dist
          tarball=$(scripts/pack-npm "$binary" dist)
          python -m pip uninstall --yes mcp-lab
          npx --yes --package "./$tarball" mcp-lab conform --server builtin
      - uses: actions/upload-artifact@v7
        with:
          name: part-${{ matrix.target }}
          path: dist
          if-no-files-found: error
          retention-days: 1

  collect:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          pattern: part-*
          merge-multiple: true
          path: dist
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: "1.95"
          command: sdist
          args: --out dist
      - run: sha256sum -- * >SHA256SUMS
        working-directory: dist
      - uses: actions/upload-artifact@v7
        with:
          name: release-files
          path: dist
          if-no-files-found: error
