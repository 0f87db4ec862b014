name: release
on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      tag:
        description: An existing release to build and publish again, such as v0.2.0
        required: true
permissions:
  contents: read
concurrency: release
defaults:
  run:
    shell: bash
jobs:
  check:
    uses: ./.github/workflows/check.yml
    with:
      ref: ${{ inputs.tag }}

  tag:
    needs: check
    runs-on: ubuntu-latest
    permissions:
      contents: write
      issues: write
      pull-requests: write
    outputs:
      tag: ${{ inputs.tag || steps.release.outputs.tag_name }}
    steps:
      - id: release
        if: github.event_name == 'push'
        uses: googleapis/release-please-action@v5

  packages:
    needs: tag
    if: needs.tag.outputs.tag
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-latest, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
      CC_x86_64_unknown_linux_musl: musl-gcc
      CC_aarch64_unknown_linux_musl: musl-gcc
      # Otherwise the program needs Visual C++'s runtime, which not every Windows has.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ needs.tag.outputs.tag }}
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: rustup default 1.95 && rustup target add "$TARGET"
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y musl-tools
      - run: packaging/name-repository
      - run: packaging/build "$TARGET"
      - name: Run the demo with the packaged program
        # The demo is a shell script for POSIX paths, and the runner for macOS has no Intel processor.
        if: runner.os != 'Windows' && matrix.target != 'x86_64-apple-darwin'
        run: tar -xzf dist/*.tar.gz -C "$RUNNER_TEMP" && demo/run "$RUNNER_TEMP/hive-vault"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist

  publish:
    needs: [tag, packages]
    runs-on: ubuntu-latest
    permissions:
      contents: write
      id-token: write
    env:
      TAG: ${{ needs.tag.outputs.tag }}
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ env.TAG }}
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          registry-url: https://registry.npmjs.org
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - run: rustup default 1.95
      - run: packaging/name-repository
      - run: packaging/collect
      - name: Attach everything to the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release upload "$TAG" dist/* --clobber
      # Each registry trusts this workflow by OpenID Connect, so no stored token can expire half way through a release.
      - name: Publish to PyPI
        run: pipx run uv publish --trusted-publishing always --check-url https://pypi.org/simple/ dist/*.whl
      - name: Publish to npm
        run: |
          npm publish ./dist/*.tgz 2>&1 | tee "$RUNNER_TEMP/log" ||
            grep -q 'cannot publish over the previously published' "$RUNNER_TEMP/log"
      - id: crates
        uses: rust-lang/crates-io-auth-action@v1
      - name: Publish to crates.io
        env:
          CARGO_REGISTRY_TOKEN: ${{ steps.crates.outputs.token }}
        run: |
          cargo publish --locked --allow-dirty 2>&1 | tee "$RUNNER_TEMP/log" ||
            grep -Eq 'hive-vault@[^ ]+ already exists|is already uploaded' "$RUNNER_TEMP/log"
      - name: Publish to the MCP registry
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download --repo modelcontextprotocol/registry --pattern 'mcp-publisher_linux_amd64.tar.gz' --output - |
            tar -xz mcp-publisher
          ./mcp-publisher login github-oidc
          ./mcp-publisher publish 2>&1 | tee "$RUNNER_TEMP/log" ||
            grep -q 'cannot publish duplicate version' "$RUNNER_TEMP/log"
