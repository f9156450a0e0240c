#!/usr/bin/env bash
# Makes the archive, unpacks it elsewhere, and uses it with nothing of the build but the stand-in for
# NVIDIA's driver.
# Usage: archive.sh SOURCE_FOLDER BUILD_FOLDER
set -euo pipefail
source=$1 build=$2
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
trap 'echo "line $LINENO failed: $BASH_COMMAND"; find . -maxdepth 1 -name "*.txt" -exec tail -n 40 {} +' ERR
cd "$scratch"

archive=$(KGEN_BUILD_DIR=$build "$source/scripts/package" .)
bytes=$(stat -c %s "$archive")
echo "the archive has $bytes bytes"
((bytes < 50000000))
tar xf "$archive"
top="$scratch/moved é"
mv "${archive%.tar.gz}" "$top"

echo "it needs only the C library, of version 2.34"
readelf --dynamic --version-info "$top"/{bin/kgen,lib/*.so*,libexec/*} >elf
needed=$(sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' elf | sort -u)
for library in $needed; do
  echo "  $library"
  [[ $library =~ ^(lib[cm]\.so|ld-linux) || -f $top/lib/$library ]]
done
[[ $(grep -o 'GLIBC_2\.[0-9]*' elf | sort -V | tail -n 1) == GLIBC_2.34 ]]
# shellcheck disable=SC2016 # The loader expands it.
[[ $(sed -n 's/.*(R.*PATH).*\[\(.*\)\]/\1/p' elf | sort -u) == '$ORIGIN/../lib' ]]

echo "its tests name no data in the source folder"
# The harness holds the bare folder, as the default of source_folder().
strings "$top"/libexec/test_* | { grep -F "$source/" || true; } | sed '/\.[ch]$/d' >paths.txt
[[ ! -s paths.txt ]]

bare() { env -i PATH=/usr/bin:/bin HOME="$scratch" KGEN_PTXAS=none "$@"; }
verify() { bare LD_LIBRARY_PATH="$scratch/driver" "$@"; }
status_of() { "$@" >said.txt 2>&1 && echo 0 || echo $?; }

echo "it compiles for every vendor"
bare "$top/bin/kgen" compile "$top/share/kgen/examples/softmax.kir" \
  --target host,sm_90,gfx942,pvc -o softmax.kgb
bare "$top/bin/kgen" run softmax.kgb --device cpu >/dev/null

echo "it runs a workload, and agrees with the reference"
bare "$top/bin/kgen" check "$top/share/kgen/benchmarks/workloads/softmax_long.mlir" --device cpu

echo "a program builds against it"
echo '#include <kgen/kgen.h>
int main(void) { return kgen_device_count() == 0; }' >host.c
cc host.c -I"$top/include" -L"$top/lib" -lkgen-runtime -o host
bare LD_LIBRARY_PATH="$top/lib" ./host

echo "kgen-verify passes a sound device"
mkdir driver
cp "$build/rig/libcuda.so.1" driver
verify "$top/bin/kgen-verify" conformance examples programs_workloads
grep -q ' on cuda:0, ' kgen-report.txt
grep -q '^pass  examples/softmax.kir: .* on cuda:0' kgen-report.txt
grep -q '^On cuda:0, for sm_90' kgen-report.txt
[[ $(tail -n 1 kgen-report.txt) == "3 passed, 0 failed" ]]

echo "and fails a broken one"
[[ $(status_of verify KGEN_RIG_INJECT=cuLaunchKernel:719:0:1 "$top/bin/kgen-verify" \
  --device cuda --output broken.txt examples) == 1 ]]
grep -q CUDA_ERROR_LAUNCH_FAILED broken.txt
[[ $(tail -n 1 broken.txt) == "0 passed, 1 failed" ]]

echo "and refuses what it cannot do, keeping the report"
[[ $(status_of verify "$top/bin/kgen-verify" --device cuda:9) == 1 ]]
[[ $(status_of verify "$top/bin/kgen-verify" exmaples) == 2 ]]
[[ $(status_of verify "$top/bin/kgen-verify" --output absent/report examples) == 2 ]]
[[ $(tail -n 1 kgen-report.txt) == "3 passed, 0 failed" ]]
