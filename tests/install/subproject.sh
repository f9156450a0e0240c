#!/usr/bin/env bash
# Uses kgen as a part of another CMake project, to which it must add no flags, tests or installed
# files. Only the runtime is built, since the rest takes minutes.
# Usage: subproject.sh SOURCE_FOLDER KGEN
source=$1 kgen=$2
# shellcheck source=tests/install/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(host C)
enable_testing()
include(FetchContent)
FetchContent_Declare(kgen SOURCE_DIR ${source})
FetchContent_MakeAvailable(kgen)

add_executable(deploy ${source}/examples/deploy/main.c)
kgen_embed(deploy ${source}/examples/deploy/nearest.kir)
target_link_libraries(deploy kgen::runtime)
if(TARGET kgen::kgen)
  add_executable(softmax ${source}/examples/softmax.c)
  target_link_libraries(softmax kgen::kgen)
endif()
END
configure() {
  quietly env -u CFLAGS cmake -S . -B build -G Ninja -Dsource="$source" -DKGEN_EXECUTABLE="$kgen" "$@"
}

echo "the runtime alone needs no LLVM"
configure -DKGEN_COMPILER=OFF
says 1 "" grep -i 'llvm_config\|cjson' build/CMakeCache.txt
quietly cmake --build build
[[ $(build/deploy cpu) == "point 0 is 5 from centre 0"* ]]

echo "with the compiler, linking the library also builds its worker"
configure -DKGEN_COMPILER=ON
ninja -C build -t commands softmax >commands.txt
grep -q -e '-o _deps/kgen-build/bin/kgen-llvm ' commands.txt

echo "nothing leaks"
flags=$(sed -n 's/^[^ ]* *\(.*[^ ]\) *-MD .*examples\/softmax\.c$/\1/p' commands.txt)
says 0 "-I$source/include" echo "$flags"
grep -qx 'CMAKE_BUILD_TYPE:STRING=' build/CMakeCache.txt
[[ ! -e build/compile_commands.json ]]
[[ $(ctest --test-dir build -N) == *"Total Tests: 0"* ]]
quietly cmake --install build --prefix prefix
[[ ! -e prefix ]]
