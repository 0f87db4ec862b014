name: audit
on:
  schedule:
    - cron: "17 5 * * 1"
  pull_request:
    paths: [Cargo.lock]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  audit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - run: cargo install --locked cargo-audit
      - run: cargo audit
