name: release
on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      tag:
        description: An existing release to build and publish again, such as v0.1.0
        required: true
permissions:
  contents: read
concurrency: release
defaults:
  run:
    shell: bash
jobs:
  tag:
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
        uses: googleapis/release-please-action@v4

  binaries:
    needs: tag
    if: needs.tag.outputs.tag
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    permissions:
      contents: write
    env:
      TAG: ${{ needs.tag.outputs.tag }}
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ env.TAG }}
      - run: rustup default 1.95
      - run: cargo install --locked --path . --root dist
      - name: Attach the binary
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          archive="hive-vault-$TAG-$(rustc --print host-tuple).tar.gz"
          cp LICENSE README.md dist/bin
          tar -czf "$archive" -C dist/bin .
          gh release upload "$TAG" "$archive" --clobber

  publish:
    needs: [tag, binaries]
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ needs.tag.outputs.tag }}
      - run: rustup default 1.95
      - name: Fill in the repository and its owner
        run: |
          sed -i "s|io.github.OWNER/|io.github.$GITHUB_REPOSITORY_OWNER/|" README.md server.json
          sed -i "s|^license = .*|&\nrepository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\"|" Cargo.toml
      - name: Publish to crates.io
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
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
