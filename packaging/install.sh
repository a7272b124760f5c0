#!/bin/sh
# Installs pbg from a release: sh install.sh [--from FOLDER_OR_URL] [--to FOLDER]
set -eu
served=

fail() {
  echo "install.sh: $1" >&2
  exit 1
}

fetch() {
  case $from in
    *://*) curl --fail --silent --show-error --location --output "$scratch/$1" "$from/$1" ;;
    *) cp "$from/$1" "$scratch/$1" ;;
  esac || fail "cannot get $1 from $from: check --from"
}

# Nothing runs before the last line, so a download that was cut short does no harm.
main() {
  from=$served to=$HOME/.local/bin
  [ ! -f "$0" ] || [ ! -f "$(dirname "$0")/SHA256SUMS" ] || from=$(dirname "$0")
  while [ $# -gt 0 ]; do
    case $1:$# in
      *:1) fail "usage: install.sh [--from FOLDER_OR_URL] [--to FOLDER]" ;;
      --from:*) from=$2 ;;
      --to:*) to=$2 ;;
      *) fail "$1 is no option: there are --from and --to" ;;
    esac
    shift 2
  done
  [ -n "$from" ] || fail "there is no release beside this script: name its folder or URL with --from"

  system=$(uname -s | sed 's/Linux/linux/; s/Darwin/macos/')-$(uname -m | sed s/aarch64/arm64/)
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  fetch SHA256SUMS
  line=$(grep " pbg-[^/ ]*-$system\.tar\.gz\$" "$scratch/SHA256SUMS" | tail -n 1)
  [ -n "$line" ] || fail "this release has no build for $system: build it with cargo install"
  archive=${line##* }
  fetch "$archive"
  sum=$( (sha256sum 2>/dev/null || shasum -a 256) <"$scratch/$archive")
  [ "${sum%% *}" = "${line%% *}" ] || fail "$archive does not match its checksum, so nothing was installed: get it again"
  tar -xzf "$scratch/$archive" --strip-components=1 -C "$scratch"

  # A running pbg cannot be written to, but it can be replaced.
  { mkdir -p "$to" && cp "$scratch/pbg" "$to/.pbg.new"; } || fail "cannot write to $to: choose another folder with --to"
  if ! version=$("$to/.pbg.new" --version); then
    rm "$to/.pbg.new"
    fail "the binary does not run on this system: build it with cargo install"
  fi
  mv -f "$to/.pbg.new" "$to/pbg"
  case :$PATH: in
    *:"$to":*) echo "Installed $version in $to. Now run: pbg setup" ;;
    *) echo "Installed $version in $to, which is not on your PATH. Add it, and then run: pbg setup" ;;
  esac
}

main "$@"
