#!/usr/bin/env bash
# Installs what is missing, builds stepgemm, and runs it: ./run.sh [ARGS]. See docs/learn/setup.md.
set -euo pipefail
trap 'exit 2' PIPE XFSZ # as the program does if it cannot write

if [[ $(uname -s) != Linux ]]; then
  echo "stepgemm: only Linux is supported: use WSL 2, a container or a virtual machine" >&2
  exit 2
fi

# shellcheck source=scripts/lib/build.sh
source "$(dirname "$(realpath "$0")")/scripts/lib/build.sh"

mode=${STEPGEMM_CUDA:-auto}
# These two need NVIDIA's compiler, but no card.
if [[ ${1:-} =~ ^(sass|emulate)$ && $mode == auto ]]; then mode=on; fi
find_toolkit "$mode"
if [[ -n $toolkit ]]; then export STEPGEMM_NVCC=${STEPGEMM_NVCC:-$toolkit/bin/nvcc}; fi
if [[ ${1:-} == sass ]]; then find_nvdisasm; fi
find_compiler
find_build_tools
configure "$root/build"
build "$root/build" stepgemm

if (($# == 0)); then set -- ladder; fi
exec "$root/build/stepgemm" "$@"
