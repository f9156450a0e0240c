#!/usr/bin/env bash
# Checks what the shared libraries export, what they need, and how large the runtime is.
set -euo pipefail
full=$1 runtime=$2 headers=$3 sanitized=$4
export LC_ALL=C

exported() { nm -D --defined-only "$1" | awk '{ print $3 }' | sort; }
declared() { cat "$@" | tr '\n' ' ' | grep -oP 'KGEN_API[^;(#]*\b\Kkgen_\w+(?=\()' | sort -u; }

echo "libkgen exports what the headers declare, and nothing else"
diff <(declared "$headers"/*.h) <(exported "$full")
echo "libkgen-runtime exports the runtime's part"
diff <(declared "$headers"/{status,version,timing,dtype,device,stream,buffer,program,cache,trace,dlpack}.h) <(exported "$runtime")

[[ -z $sanitized ]] || exit 0
echo "both need only the C library"
if readelf -d "$full" "$runtime" | grep NEEDED | grep -vE '\[(lib(c|m|dl|pthread)\.so|ld-linux)'; then
  exit 1
fi
bytes=$(stat -L -c %s "$runtime")
echo "libkgen-runtime has $bytes bytes"
((bytes < 500000))
