#!/usr/bin/env bash
# The command under Wine: its paths, its pipes, its targets, and what works without the worker.
set -euo pipefail
built=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export KGEN_CACHE=off

installed="$work/程序 files"
mkdir "$installed"
cp "$built"/{kgen.exe,libkgen.dll,kgen-llvm.exe} "$installed"
kgen() { wine "$installed/kgen.exe" "$@"; }

# expect STATUS FRAGMENT ARGUMENT...
expect() {
  local status=0
  kgen "${@:3}" >.out 2>&1 || status=$?
  [[ $status == "$1" ]] && grep -qaF -- "$2" .out && return
  printf 'kgen %s\nexited with %s, where %s and "%s" were expected:\n' "${*:3}" "$status" "$1" "$2"
  cat .out
  exit 1
}

echo 'func twice(x: u8[rows, 64]) { return x + x }' >twice.kir
echo 'func soft(x: f32[rows, 300]) { return exp(x) / sum(exp(x), axis=1, keepdims=true) }' >soft.kir

echo "Each driver looks for its vendor's DLL."
for library in -windows nvcuda.dll amdhip64 ze_loader.dll; do
  expect 0 "$library" devices
done

echo "Wildcards expand, and every level of x86-64 that this processor has runs."
expect 0 '2 passed, 0 failed' check '*.kir' --device cpu
for level in x86-64 x86-64-v2 $(grep -qw avx2 /proc/cpuinfo && echo x86-64-v3); do
  expect 0 '1 passed' check soft.kir --device cpu --target "$level-windows"
done

echo "GPU targets compile, SPIR-V twice in one process."
expect 0 '.target sm_90' compile soft.kir --target sm_90 --emit ptx -o -
expect 0 amdhsa.kernels compile soft.kir --target gfx942 --emit hsaco -o -
expect 0 spirv-sg32 compile soft.kir --target spirv,spirv-sg32 -o -

echo "Paths are long, not ASCII, and use either separator."
deep="é 中文 😀/$(printf '%0200d' 0)/$(printf '%0200d' 1)"
mkdir -p "$deep"
cp twice.kir "$deep/两倍.kir"
expect 0 '两倍.kir: ' check "Z:$work/${deep//\//\\}/两倍.kir" --device cpu
for _ in new replaced; do
  kgen run "$deep/两倍.kir" --device cpu --dim rows=500 -o "${deep//\//\\}\\结果.npy" >/dev/null
done
expect 2 "the output would replace the program's own file" compile twice.kir -t host -o '.\TWICE.kir'
expect 2 '没有.kir: error: cannot open' run 没有.kir
kgen compile twice.kir --target host -o NUL
[[ $(find "$deep" -type f | wc -l) == 2 && ! -e NUL ]]

echo "Pipes carry every byte as it is."
kgen run twice.kir --device cpu --dim rows=500 -o - | cmp - "$deep/结果.npy"
kgen run twice.kir --device cpu -i "$deep/结果.npy" -o again.npy >/dev/null
kgen run twice.kir --device cpu -i - -o - < <(cat "$deep/结果.npy") | cmp - again.npy
kgen compile twice.kir --target host -o - | tee twice.kgb | expect 0 'u8[' run - --device cpu

echo "Ctrl-C removes a temporary file that is still open."
echo old >old.json
env --default-signal wine "$installed/kgen.exe" profile soft.kir -d cpu --dim rows=20000 \
  --runs 100000 --trace old.json &
has_temporary() { compgen -G '.kgen-*.tmp' >/dev/null; }
for _ in {1..600}; do has_temporary || sleep 0.05; done
has_temporary
kill -INT $!
wait $! || true
[[ $(find . -name '*.tmp') == '' && $(<old.json) == old ]]

echo "The cache's usual place is under LOCALAPPDATA."
unset KGEN_CACHE_DIR
KGEN_CACHE=on expect 0 AppData/Local/kgen cache info
KGEN_CACHE=on expect 0 '' cache clear
for found in miss hit; do
  KGEN_CACHE=on expect 0 "\"$found\"" bench twice.kir -d cpu --runs 1 --no-roofline --json
done

echo "What a compile lacks is named."
mkdir libraries
cp "${WINEPATH#Z:}"/*.dll libraries
WINEPATH=Z:$work/libraries expect 1 'cannot find LLVM'"'"'s lld-link.exe' run soft.kir --device cpu
WINEPATH='' expect 1 'LLVM-C.dll' run soft.kir --device cpu

echo "Without the worker, everything but a compile works."
KGEN_CACHE=on KGEN_CACHE_DIR="$deep/缓存" expect 0 '"miss"' bench twice.kir -d cpu --runs 1 --no-roofline --json
rm "$installed/kgen-llvm.exe"
KGEN_CACHE=on KGEN_CACHE_DIR="$deep/缓存" expect 0 '"hit"' bench twice.kir -d cpu --runs 1 --no-roofline --json
expect 0 'func soft' compile soft.kir --target host --emit kir -o -
expect 0 '1 kernel' explain soft.kir --target sm_90
expect 0 'u8[' run twice.kgb --device cpu
expect 1 'cannot find the compile worker' run soft.kir --device cpu
