#!/usr/bin/env bash
# Builds what `--emit c` writes, as C and as C++, and runs it with the runtime alone.
# Usage: emitted.sh KGEN HEADERS RUNTIME_LIBRARY
kgen=$1 headers=$2 runtime=$3
# shellcheck source=tests/install/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# Names that are keywords, macros or the function's own, that differ only in what C lacks, or that
# would end a comment, form a trigraph or turn the line around.
cat >names.kir <<END
dim \`class\`(min=1, max=8, multiple=2)
func \`3 */ d\`(\`int\`: f32[\`class\`], \`a.b\`: i8, \`a-b\`: u16, a_b_2: f64, device: i1, NULL: i64,
    \`*/ #error /* ??/\`: bf16[2 * \`class\`], \`重み\\\`: u32, \`__\`: u8, \`$(printf '\342\200\256')\`: i16) -> (
    \`int \` replaces \`int\`, tensors) {
  sum = f64(\`a.b\`) + 10 * f64(\`a-b\`) + 100 * a_b_2 + 1000 * f64(device) + 10000 * f64(NULL)
  return \`int\` * 2, sum
}
END
echo 'func exp(x: i32[3]) { return x + 1 }' >exp.kir
echo 'func main() { return iota(i32[2]) + 5 }' >main.kir

cat >host.c <<'END'
#include "exp.h"
#include "names.h"
#include "second.h"

#include <stdio.h>

int main(void) {
  float x[2] = {1, 2};
  int8_t a = 1;
  uint16_t b = 2, halves[4] = {0};
  double c = 3, sum = 0;
  bool d = true;
  int64_t e = 5;
  uint32_t f = 0;
  uint8_t g = 0;
  int16_t h = 0;
  int32_t whole[3] = {1, 2, 3}, more[3], ramp[2];
  kgen_device *cpu = NULL;
  kgen_program *program = NULL;
  if (kgen_device_open("cpu", NULL, &cpu) || exp_run(cpu, NULL, whole, more) ||
      program_3_d_run(cpu, NULL, 2, x, &a, &b, &c, &d, &e, halves, &f, &g, &h, x, &sum) ||
      second_run(cpu, NULL, ramp) ||
      kgen_program_load(cpu, program_3_d_bundle, program_3_d_bundle_size, &program))
    return puts(kgen_error_message());
  printf("%g %g %g %d %d\n", x[0], x[1], sum, more[2], ramp[1]);
  puts(kgen_program_signature(program)->arguments[7].name);
  program_3_d_run(cpu, NULL, 3, x, &a, &b, &c, &d, &e, halves, &f, &g, &h, x, &sum);
  puts(kgen_error_message());
  exp_run(cpu, NULL, NULL, more);
  puts(kgen_error_message());
  kgen_program_release(program);
  kgen_device_release(cpu);
  return 0;
}
END
expected="2 4 51321 4 6
重み\\
dimension 'class' is 3, but must be a multiple of 2
argument 'x' has no data"

"$kgen" compile names.kir --target sm_80,x86-64-v2,aarch64 --emit c -o names.c
"$kgen" compile exp.kir --emit c -o exp
"$kgen" compile main.kir --emit c --name second -o second.h
for compiler in "cc -std=c11" "c++ -std=c++11 -x c++" "clang-22 -std=c11 -Wreserved-identifier"; do
  echo "$compiler"
  $compiler "${warnings[@]}" -Wundef -I"$headers" host.c names.c exp.c second.c \
    -x none "$runtime" -Wl,-rpath,"$(dirname "$runtime")" -o host
  says 0 "$expected" env KGEN_LLVM=/absent ./host
done

echo "a stream takes the source alone, and a cached bundle takes the new names"
says 0 "$(cat exp.c)" "$kgen" compile exp.kir --emit c -o -
sed 's/exp/log/; s/\bx\b/y/g' exp.kir >log.kir
export KGEN_CACHE=on KGEN_CACHE_DIR=$scratch/cache
"$kgen" compile exp.kir --emit c -o /dev/null
says 0 "$(KGEN_CACHE=off "$kgen" compile log.kir --emit c -o -)" \
  env KGEN_LLVM=/absent "$kgen" compile log.kir --emit c -o -

echo "neither file is replaced unless both can be"
echo old >kept.c
mkdir kept.h
says 2 "kept.h: error: cannot write: Is a directory" "$kgen" compile exp.kir --emit c -o kept.c
says 0 old cat kept.c*
