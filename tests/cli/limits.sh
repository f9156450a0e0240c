#!/usr/bin/env bash
# Past each stated limit, the command says which, within caps on its memory and processor time that
# are far below what obeying the input would take.
set -euo pipefail
kgen=$1 sanitizers=${2:-}
export KGEN_NUM_THREADS=1
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"
failures=0

# cap MIB. A sanitizer's shadow memory would not fit, so there it is a cap on each allocation.
cap() {
  ulimit -t 10
  if [[ -n $sanitizers ]]; then
    export ASAN_OPTIONS=${ASAN_OPTIONS:-}:allocator_may_return_null=1:max_allocation_size_mb=$1
  else
    ulimit -v $(($1 << 10))
  fi
}

# refuses MIB STATUS FRAGMENT ARGUMENTS...
refuses() {
  local mib=$1 wanted=$2 fragment=$3 status=0
  shift 3
  (cap "$mib" && exec "$kgen" "$@") >out 2>errors || status=$?
  if ((status != wanted)) || ! grep -qF -- "$fragment" errors; then
    echo "kgen $* gave $status, and not $wanted with '$fragment':"
    cut -c1-200 errors | head -3
    failures=$((failures + 1))
  fi
}

# repeat COUNT TEXT
repeat() { awk -v n="$1" -v text="$2" 'BEGIN { while (n--) printf "%s", text }'; }

# kir FILE STATEMENTS VALUE
kir() { printf 'func f(x: f32[n]) {\n%s\nreturn %s\n}\n' "$2" "$3" >"$1"; }

truncate -s $(((1 << 31) + 1)) large.kir
refuses 64 2 "limit of 2 GiB" explain large.kir

# Ops: written out, and through calls that would make 2^64 of them.
kir long.kir "$(repeat 270000 'x=x+x+x+x+x\n')" x
refuses 1024 2 "ops" explain long.kir
awk 'BEGIN {
  print "func g0(x) { return -x }"
  for (i = 1; i <= 64; i++) printf "func g%d(x: f32) { return g%d(g%d(x)) }\n", i, i - 1, i - 1
}' >calls.kir
refuses 1024 2 "ops" explain calls.kir
awk 'BEGIN {
  t = "tensor<f32>"
  printf "func.func private @g0(%%x: %s) -> %s { %%y = stablehlo.negate %%x : %s return %%y : %s }\n", t, t, t, t
  for (i = 1; i <= 64; i++)
    printf "func.func %s(%%x: %s) -> %s {\n%%y = call @g%d(%%x) : (%s) -> %s\n%%z = call @g%d(%%y) : (%s) -> %s\nreturn %%z : %s }\n",
      i < 64 ? "private @g" i : "@main", t, t, i - 1, t, t, i - 1, t, t, t
}' >calls.mlir
refuses 512 2 "inlined" explain calls.mlir

kir deep.kir "" "$(repeat 1000000 '(')"
refuses 128 2 "nest" explain deep.kir
repeat 200000 'module {' >deep.mlir
refuses 128 2 "nest" explain deep.mlir

kir rank.kir "$(repeat 16 'x = x[none]\n')" x
refuses 64 2 "16 axes" explain rank.kir
echo "func.func @main(%x: tensor<$(repeat 1000000 1x)f32>) { return }" >rank.mlir
refuses 64 2 "16 axes" explain rank.mlir

kir formula.kir "$(repeat 100 'n = n // 3 + n % 7\n')" n
refuses 64 2 "formula" explain formula.kir

# Elements: in a type, in a constant, and at a launch.
kir elements.kir "" "iota(f32[2 ** 24, 2 ** 25])"
refuses 64 2 "2^48" explain elements.kir
echo "func f(a: f32[100000, 100000]) { return a @ a }" >products.kir
refuses 64 2 "2^48 multiplications" explain products.kir
t='tensor<16777216x33554432xf32>'
echo "func.func @main() -> $t { %c = stablehlo.constant dense<1.0> : $t return %c : $t }" >elements.mlir
refuses 64 2 "2^48" explain elements.mlir
kir plain.kir "" "x + 1.0"
refuses 2048 2 "too large" run plain.kir -d cpu --dim n=$((1 << 62))

# Within the limits, what memory cannot hold is refused too.
for command in run check bench tune; do
  refuses 2048 1 "cannot allocate" "$command" plain.kir -d cpu --dim n=$((1 << 40))
done

# npy SHAPE: a header that promises more than the file has.
npy() {
  printf '\x93NUMPY\x01\x00\xf6\x00%-245s\n' "{'descr': '<f4', 'fortran_order': False, 'shape': ($1), }" >x.npy
}
npy "$(repeat 17 '1, ')"
refuses 2048 2 "at most 16 axes" run plain.kir -d cpu --inputs x.npy
npy "$((1 << 40)),"
refuses 2048 2 "cut short" run plain.kir -d cpu --inputs x.npy
printf '\xff\xff\xff\xff\xff\x00\x00\x00{}' >x.safetensors
refuses 2048 2 "x.safetensors: error: " run plain.kir -d cpu --inputs x.safetensors

exit $((failures > 0))
