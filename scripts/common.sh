# shellcheck shell=bash
# What the scripts share: installing packages and tools, and building. Only run_tests uses stdout.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${KGEN_BUILD_DIR:-$root/build}
# Tools from PyPI are large, so all of a user's checkouts share them.
tools=${KGEN_TOOLS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/kgen-tools}

say() { printf 'kgen: %s\n' "$*" >&2; }

die() {
  say "$*"
  exit 1
}

is_debian_12() { grep -qx 'VERSION_CODENAME=bookworm' /etc/os-release 2>/dev/null; }

# Debian 12 has LLVM 22 only among its security updates, which a root from debootstrap does not list.
has_security_updates() {
  # shellcheck disable=SC2016 # It is apt's variable.
  apt-get indextargets --no-release-info --format '$(RELEASE)' | grep -x bookworm-security >/dev/null
}

# need_packages LIST... installs the packages of those lists in packages.txt.
need_packages() {
  local wanted package installed sources=$build/sources.list missing=() sudo=()
  local options=(-o DPkg::Lock::Timeout=600)
  mapfile -t wanted < <(awk -v lists=" $* " \
    'index(lists, " " $1 " ") { for (i = 2; i <= NF; i++) print $i }' "$root/scripts/packages.txt")
  if ! is_debian_12; then
    [[ -f $build/build.ninja ]] ||
      say "this is not Debian 12, so install your system's equivalents of: ${wanted[*]}"
    return
  fi
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n')
  for package in "${wanted[@]}"; do
    grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "ask an administrator to run: apt-get install ${missing[*]}"
    sudo=(sudo)
  fi
  # CI's machine is thrown away, so nothing on it need survive a power cut.
  [[ ${CI:-} != true ]] || options+=(-o Dpkg::Options::=--force-unsafe-io)
  say "installing with ${sudo[*]:+sudo }apt-get: ${missing[*]}"
  if ! has_security_updates; then
    say "using Debian's bookworm-security too, for this installation alone"
    mkdir -p "$build"
    {
      cat /etc/apt/sources.list 2>/dev/null || true
      printf '\ndeb http://deb.debian.org/debian-security bookworm-security main\n'
    } >"$sources"
    options+=(-o "Dir::Etc::SourceList=$(realpath "$sources")")
  fi
  "${sudo[@]}" apt-get -qq update "${options[@]}" >&2 </dev/null ||
    say "apt-get update failed; trying with the lists that are there"
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install --no-install-recommends "${options[@]}" "${missing[@]}" >&2 </dev/null
}

# need_tool NAME PIP-ARGUMENT... installs into the environment $tools/NAME, unless it holds those.
need_tool() {
  local folder=$tools/$1
  shift
  is_current() { [[ $(cat "$folder/installed" 2>/dev/null) == "$*" ]]; }
  is_current "$@" && return
  need_packages pypi
  mkdir -p "$tools"
  (
    flock 9
    is_current "$@" && exit
    say "installing from PyPI into $folder: $*"
    python3 -m venv --clear "$folder" &&
      "$folder/bin/pip" install --quiet --disable-pip-version-check --no-compile "$@" &&
      printf '%s' "$*" >"$folder/installed"
  ) 9>"$folder.lock" >&2 </dev/null
}

# Intel's CPU OpenCL runtime, as the only platform that the ICD loader sees.
use_intel_opencl() {
  if [[ $(uname -m) != x86_64 ]]; then
    say "Intel's OpenCL runtime needs x86-64, so the system's platforms are used"
    return
  fi
  need_tool opencl intel-opencl-rt==2026.2.1 intel-cmplr-lib-rt==2026.2.1
  export OCL_ICD_VENDORS=$tools/opencl/vendors
  # Without AVX-512 it spends most of a build polishing x86 code that a test runs once. These leave
  # its optimiser of our SPIR-V as it is.
  grep -qw avx512f /proc/cpuinfo || export CL_CONFIG_LLVM_OPTIONS=${CL_CONFIG_LLVM_OPTIONS-\
-combiner-disabled -enable-misched=false -regalloc=fast -optimize-regalloc=false -disable-machine-licm \
-disable-machine-cse -disable-machine-sink -disable-copyprop -disable-peephole -dag-maps-huge-region=16}
  if [[ ! -s $OCL_ICD_VENDORS/intel.icd ]]; then
    mkdir -p "$OCL_ICD_VENDORS"
    echo "$tools/opencl/lib/libintelocl.so" >"$OCL_ICD_VENDORS/intel.icd"
  fi
}

# ptxas, nvcc and cuda.h: an installed toolkit's, or else NVIDIA's from PyPI.
use_cuda_toolkit() {
  local ptxas
  ptxas=$(command -v ptxas || echo "${CUDA_HOME:-/usr/local/cuda}/bin/ptxas")
  CUDA_HOME=$(dirname "$(dirname "$(realpath -m "$ptxas")")")
  if [[ ! -x $ptxas || ! -f $CUDA_HOME/include/cuda.h ]]; then
    need_tool cuda nvidia-{cuda-nvcc,cuda-crt,nvvm}==13.0.88 nvidia-cuda-runtime==13.0.96 \
      nvidia-cuda-cccl==13.0.85
    CUDA_HOME=$(echo "$tools"/cuda/lib/python*/site-packages/nvidia/cu13)
  fi
  export CUDA_HOME PATH=$PATH:$CUDA_HOME/bin
}

use_triton() {
  need_tool triton triton==3.6.0
  export KGEN_TRITON_PYTHON=$tools/triton/bin/python
}

# Sets $peers to a Python with JAX and PyTorch. conda-forge has CPU builds, a tenth of PyPI's size.
use_peers() {
  local folder=$tools/peers wanted=(python=3.12 pytorch-cpu jax 'jaxlib=*=cpu*' numpy safetensors)
  # shellcheck disable=SC2034 # It is the caller's.
  peers=${KGEN_PEERS_PYTHON:-$folder/bin/python}
  [[ -z ${KGEN_PEERS_PYTHON:-} ]] || return 0
  if ! command -v micromamba >/dev/null; then
    need_tool peers torch jax numpy safetensors
  elif [[ $(cat "$folder/installed" 2>/dev/null) != "${wanted[*]}" ]]; then
    say "installing from conda-forge into $folder: ${wanted[*]}"
    rm -rf "$folder"
    micromamba create --yes --quiet --prefix "$folder" --channel conda-forge "${wanted[@]}" >&2 </dev/null
    printf '%s' "${wanted[*]}" >"$folder/installed"
  fi
}

# add_to_peers NAME COMMAND... runs an installer once for each set of peers. The user's own Python
# is left alone.
add_to_peers() {
  local stamp=$tools/peers/installed-$1
  shift
  [[ -z ${KGEN_PEERS_PYTHON:-} && $(cat "$stamp" 2>/dev/null) != "$*" ]] || return 0
  say "adding to the peers: $*"
  "$@" >&2 </dev/null
  printf '%s' "$*" >"$stamp"
}

pip_for_peers() {
  "$peers" -m pip install --quiet --disable-pip-version-check --root-user-action=ignore \
    --no-compile "$@"
}

# The peers, with what builds and tests the Python package.
use_python_tools() {
  use_peers
  add_to_peers tests pip_for_peers pytest expecttest scikit-build-core
}

# The peers, with the libraries that define published models.
use_model_libraries() {
  use_peers
  [[ ! -d $tools/peers/conda-meta ]] ||
    add_to_peers vision micromamba install --yes --quiet --prefix "$tools/peers" \
      --channel conda-forge --freeze-installed 'torchvision=*=cpu*'
  add_to_peers models pip_for_peers transformers timm
}

# run_tests FOLDER CTEST-ARGUMENT... runs that build's tests with the rig's devices.
run_tests() {
  local folder=$1
  shift
  KGEN_BUILD_DIR=$folder "$root/scripts/with-rig" ctest --test-dir "$folder" \
    --parallel "$(nproc)" --output-on-failure --no-tests=error --timeout 900 "$@"
}

# The same for a build with AddressSanitizer. LLVM allocates so much that the default quarantine is
# all page faults. GCC 12 guesses the bounds of a loaded library's thread-local block, and a wrong
# guess crashes the search for leaks.
run_sanitized_tests() {
  ASAN_OPTIONS=quarantine_size_mb=16:malloc_context_size=8:intercept_tls_get_addr=0 \
    LSAN_OPTIONS=suppressions=$root/.ci/leaks.txt:print_suppressions=0 run_tests "$@"
}

# is_configured FOLDER -DNAME=VALUE... Configuring again would disturb whatever is using the folder.
is_configured() {
  local option
  [[ -f $1/build.ninja ]] || return 1
  for option in "${@:2}"; do
    sed -E 's/:[A-Z]+=/=/' "$1/CMakeCache.txt" | grep -xF -e "${option#-D}" >/dev/null || return 1
  done
}

# build_in FOLDER TARGET CMAKE-ARGUMENT... speaks only the first time, and when it fails.
build_in() {
  local folder=$1 target=$2 log
  shift 2
  mkdir -p "$folder"
  log=$folder/script.log
  [[ -f $folder/build.ninja ]] || say "building in $folder, which takes a minute or two"
  (
    flock 9
    is_configured "$folder" "$@" || cmake -S "$root" -B "$folder" -G Ninja "$@" || exit
    cmake --build "$folder" --target "$target"
  ) 9>"$folder/script.lock" >"$log" 2>&1 </dev/null && return
  grep -v '^\[[0-9]*/[0-9]*\]' "$log" | tail -n 60 >&2
  die "the build failed; the whole log is $log"
}

# build_sanitized FOLDER TARGET SANITIZERS CMAKE-ARGUMENT... At -O1 they build in half the time, and
# see no less.
build_sanitized() {
  build_in "$1" "$2" -DKGEN_SANITIZE="$3" -DCMAKE_C_FLAGS_RELWITHDEBINFO="-O1 -g1" "${@:4}"
}
