#!/usr/bin/env bash
# Builds each release's C program, and has it run that release's .kir files and bundles. A file's
# "Gives" lines hold its result. KGEN_REFRESH=1 compiles the bundles that are missing, and no others.
# Usage: fixtures.sh KGEN HEADERS LIBKGEN
kgen=$1 headers=$2 library=$3
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=tests/install/common.sh
source "$here/../install/common.sh"

field() { sed -n "s/^# $1: //p" "$2" | xargs; }

is_present() {
  "$kgen" check "$here/../../examples/softmax.kir" --dim rows=1 --device "$1" >/dev/null && return
  [[ ${CI:-} != true ]] || exit 1
  return 1
}
declare -A devices=([cpu]=x86-64)
! is_present cuda || devices[cuda]=sm_
! is_present opencl || devices[opencl]=spirv

for release in "$here"/[0-9]*/; do
  cc -std=c11 "${warnings[@]}" -I"$headers" "$release/program.c" "$library" \
    -Wl,-rpath,"$(dirname "$library")" -o program
  says 0 "3 4 8 9 14 23 25 31" ./program cpu
  for file in "$release"*.kir; do
    bundle=${file%.kir}.kgb targets=$(field Targets "$file") result=$(field Gives "$file")
    echo "$file"
    says 0 "$result" ./program cpu "$file"
    [[ -n $targets ]] || continue
    [[ -e $bundle || -z ${KGEN_REFRESH:-} ]] ||
      KGEN_PTXAS=none "$kgen" compile "$file" --target "$targets" -o "$bundle"
    for device in "${!devices[@]}"; do
      [[ $targets != *${devices[$device]}* ]] || says 0 "$result" ./program "$device" "$bundle"
    done
  done
done
