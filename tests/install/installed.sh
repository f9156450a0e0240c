#!/usr/bin/env bash
# Installs kgen, moves the installation, and builds and runs the examples against it.
# Usage: installed.sh BUILD_FOLDER LIBRARY_FOLDER VERSION
build=$1 lib=$2 version=$3
# shellcheck source=tests/install/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

quietly cmake --install "$build" --prefix first
mv first prefix
prefix=$scratch/prefix
export PKG_CONFIG_PATH=$prefix/$lib/pkgconfig CFLAGS="-std=c11 ${warnings[*]}"
cp -r prefix/share/kgen/examples .

echo "it names neither its first place nor the build"
says 1 "" grep -rlF -e "$scratch" -e "$build" "prefix/$lib"/{cmake,pkgconfig} prefix/share/man
says 0 "kgen $version" prefix/bin/kgen --version
says 0 "$version"$'\n'"$version" pkg-config --modversion kgen kgen-runtime

devices=(cpu)
[[ ! -e $build/rig/libcuda.so.1 ]] || devices+=(cuda)

# try_examples SOFTMAX CALCULATOR DEPLOY
try_examples() {
  says 0 $'0.090 0.245 0.665\n0.500 0.500 0.000' "$1"
  says 0 "libkgen.so.${version%%.*}" needs "$1"
  says 0 "libkgen-runtime.so.${version%%.*}" needs "$3"
  for device in "${devices[@]}"; do
    says 0 "-0.5 -0.25 0.75" env DEVICE="$device" "$2" '(x - mean(x)) / max(abs(x - 2))' 1 2 6
    says 0 $'point 0 is 5 from centre 0\npoint 1 is 2 from centre 1\npoint 2 is 1 from centre 0' \
      env KGEN_LLVM=/absent "$3" "$device"
  done
}

echo "through CMake"
quietly cmake -S examples -B with-cmake -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
quietly cmake --build with-cmake
try_examples with-cmake/{softmax,calculator,deploy}

echo "through pkg-config"
quietly make -C examples
try_examples examples/{softmax,calculator/calculator,deploy/deploy}

echo "the calculator's grammar, its own errors and kgen's"
calculator() { DEVICE=cpu with-cmake/calculator "$@"; }
says 0 "-511" calculator '-2^3^2 + sum(select(x > 0, x, 1 - 2 - -1)) / n' 3 -7 0
says 2 $'x + (1\n      ^ expected \')\'' calculator 'x + (1' 1
says 2 $'1 + popcount(x) $\n    ^ popcount takes integers, not f32' calculator '1 + popcount(x) $' 1

echo "the manual's program is the example, and runs"
# shellcheck disable=SC2016 # They are Markdown's backquotes.
sed -n '/^```c$/,/^```$/p' prefix/share/kgen/docs/c-api.md | sed '1d; /^```$/,$d' >manual.c
diff manual.c examples/softmax.c

echo "every header stands alone, as C11 and as C++11"
for header in prefix/include/kgen/*.h; do
  name=$(basename "$header" .h)
  printf '#include <kgen/%s.h>\n' "$name" "$name" >"header-$name.c"
  [[ $name =~ ^(kgen|dlpack)$ ]] || grep -qF "\"kgen/$name.h\"" prefix/include/kgen/kgen.h
done
cc -std=c11 "${warnings[@]}" -Wstrict-prototypes -Iprefix/include -fsyntax-only header-*.c
c++ -std=c++11 "${warnings[@]}" -Iprefix/include -fsyntax-only -x c++ header-*.c

echo "C++ links to every function, and the headers have the library's version"
{
  cat header-{kgen,dlpack}.c
  echo '#include <stdio.h>'
  echo 'void (*functions[])() = {'
  nm -D --defined-only "prefix/$lib/libkgen.so" | awk '{ print "(void (*)())" $3 "," }'
  echo '};'
  echo 'int main() { printf("%s %d.%d.%d", kgen_version(),'
  echo '  KGEN_VERSION_MAJOR, KGEN_VERSION_MINOR, KGEN_VERSION_PATCH); }'
} >all.cpp
c++ all.cpp -Iprefix/include -L"prefix/$lib" -Wl,-rpath,"$prefix/$lib" -lkgen -o all
says 0 "$version $version" ./all

echo "find_package refuses another major version, and a component that there is not"
mkdir picky
# shellcheck disable=SC2016 # They are CMake's variables.
echo 'cmake_minimum_required(VERSION 3.25)
project(picky NONE)
find_package(kgen 99 QUIET)
message(NOTICE "found ${kgen_FOUND}")
find_package(kgen QUIET COMPONENTS kgen absent)
message(NOTICE "found ${kgen_FOUND}")
find_package(kgen QUIET COMPONENTS kgen runtime command)
message(NOTICE "found ${kgen_FOUND}")' >picky/CMakeLists.txt
says 0 $'found 0\nfound 0\nfound 1' sh -c \
  "cmake -S picky -B picky/build -G Ninja -DCMAKE_PREFIX_PATH='$prefix/$lib/cmake' >/dev/null"

echo "the man page formats cleanly, and holds every line of every command's help"
says 0 "" groff -man -Tutf8 -ww -z prefix/share/man/man1/kgen.1
squeeze() { tr -s ' \n' ' ' | sed 's/^ //; s/ $//'; }
page=$(groff -man -Tascii -rLL=999n -P-cbou prefix/share/man/man1/kgen.1 | squeeze)
commands=$(prefix/bin/kgen --help | sed -n 's/^  \([a-z]\+\) .*/\1/p')
[[ $commands == *compile* ]]
for command in $commands; do
  help=$(prefix/bin/kgen "$command" --help | sed '/^Options/d; s/^Usage://' | squeeze)
  [[ $page == *"$command $help"* ]]
done
