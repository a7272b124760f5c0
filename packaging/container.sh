#!/bin/sh
# Gives a devcontainer or a cloud session your memory: sh container.sh start [install.sh's options] | finish
set -eu
PATH=$PATH:$HOME/.local/bin

case ${1:-} in
  start)
    shift
    : "${PB_GRAPHITI_TARGET:?set it to the git URL or the folder that your other machines are paired through}"
    : "${PB_GRAPHITI_PASSPHRASE:?set it to the passphrase of that pairing}"
    command -v pbg >/dev/null || sh "$(dirname "$0")/install.sh" "$@"
    pbg pair "$PB_GRAPHITI_TARGET"
    pbg setup --yes
    ;;
  finish)
    pbg sync --last
    ;;
  *)
    echo "usage: container.sh start [--from FOLDER_OR_URL] | finish" >&2
    exit 2
    ;;
esac
