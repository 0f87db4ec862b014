name: check
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95 && rustup component add clippy rustfmt
      - uses: Swatinem/rust-cache@v2
      - run: .ci/run
      # The tests that drive the program need a Unix shell for their git hooks.
      - name: Do the main job on Windows
        if: runner.os == 'Windows'
        env:
          HIVE_OLLAMA_ENDPOINT: ""
        run: |
          cargo run --locked -- init "$RUNNER_TEMP/vault" --project shop
          cargo run --locked -- search --ranked shop
          test -z "$(git -C "$RUNNER_TEMP/vault" status --porcelain)"
