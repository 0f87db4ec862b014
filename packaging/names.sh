# shellcheck shell=bash disable=SC2034
# What build and collect share: the version, a temporary folder, and Node's names for a Rust target.

version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

platform_of() {
  case $1 in
    *-linux-*) echo linux ;;
    *-apple-*) echo darwin ;;
    *-windows-*) echo win32 ;;
    *) echo "There are no packages for $1. Use cargo install." >&2 && return 1 ;;
  esac
}

processor_of() {
  case $1 in
    *x86_64-*) echo x64 ;;
    *aarch64-*) echo arm64 ;;
    *) echo "There are no packages for $1. Use cargo install." >&2 && return 1 ;;
  esac
}
