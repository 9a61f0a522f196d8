#!/usr/bin/env bash
# Compiles a kernel with plain nvcc, and fails on the two things that quietly ruin its speed:
# spilled registers, and ptxas's C75xx notices (serialized wgmma, ignored setmaxnreg).
#   scripts/check_kernel.sh steps/03_wgmma/kernel.cu
set -euo pipefail

if (($# != 1)); then
  echo "usage: $0 KERNEL.cu" >&2
  exit 2
fi
root=$(dirname "$(realpath "$0")")/..

status=0
log=$("${STEPGEMM_NVCC:-nvcc}" -std=c++20 -I"$root" -gencode=arch=compute_90a,code=sm_90a -cubin \
  -Werror=all-warnings -Xptxas=--verbose -o /dev/null "$1" 2>&1) || status=1
echo "$log"

if grep -Eq '\b[1-9][0-9]* bytes spill' <<<"$log"; then
  echo "$1: spills registers" >&2
  status=1
fi
if grep -Eq '\(C75[0-9]{2}\)' <<<"$log"; then
  echo "$1: ptxas gave a performance notice" >&2
  status=1
fi
exit "$status"
