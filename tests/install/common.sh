# shellcheck shell=bash
# What the tests of using kgen from outside share. They start in an empty folder.
set -Eeuo pipefail
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
trap 'echo "${BASH_SOURCE[0]}:$LINENO failed: $BASH_COMMAND" >&2' ERR
cd "$scratch"

# shellcheck disable=SC2034 # They are the callers'.
warnings=(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wcast-qual -Werror)

# quietly COMMAND... shows its output only if it fails.
quietly() {
  "$@" >"$scratch/output" 2>&1 && return
  cat "$scratch/output"
  return 1
}

# says STATUS TEXT COMMAND... checks the exit status and the whole output.
says() {
  local status=0 said
  said=$("${@:3}" 2>&1) || status=$?
  [[ $status == "$1" && $said == "$2" ]] && return
  printf '%s\ngave status %s and\n%s\nin place of %s and\n%s\n' "${*:3}" "$status" "$said" "$1" "$2"
  return 1
}

needs() { readelf --dynamic "$1" | sed -n 's/.*(NEEDED).*\[\(libkgen.*\)\]/\1/p'; }
