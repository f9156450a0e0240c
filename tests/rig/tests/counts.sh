#!/bin/bash
# The memory workloads move few bytes, fill an H100, and execute no more than Triton's kernels.
# Usage: counts.sh BUILD_FOLDER FOLDER_OF_BENCHMARKS
set -euo pipefail
python=${KGEN_TRITON_PYTHON:-python3}
TRITON_CACHE_DIR=$(mktemp -d)
trap 'rm -r "$TRITON_CACHE_DIR"' EXIT
export KGEN_BUILD_DIR=$1 TRITON_CACHE_DIR PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin

if ! command -v ptxas >/dev/null || ! "$python" -c 'import triton' 2>/dev/null; then
  echo "ptxas or Triton is missing"
  [[ ${CI:-} == true ]] || exit 77
  exit 1
fi
"$python" -B "$2/ptx_traffic.py"
"$python" -B "$2/ptx_instructions.py" --check softmax add_rms_norm_bf16 cross_entropy swiglu_bf16
