#!/usr/bin/env bash
# Installs what is missing, then runs the tests and linters: ./test.sh [--quick] [PATTERN].
# See docs/learn/setup.md.
set -euo pipefail

# shellcheck source=scripts/lib/build.sh
source "$(dirname "$(realpath "$0")")/scripts/lib/build.sh"
cd "$root"

install_set browser
install_set cmake
install_set cutlass
install_set notebook
install_set python
configure_test_build
install_set transformers from_pypi
install_set triton from_pypi
find_nvdisasm
emulator_build=$root/build-test/emulator
toolkit='' configure "$emulator_build" -Dwerror=true

if ! build "$test_build" || ! build "$emulator_build" stepgemm; then
  echo "0 passed, 1 failed, 0 skipped"
  exit 1
fi

export STEPGEMM=$test_build/stepgemm STEPGEMM_WITHOUT_CUDA=$emulator_build/stepgemm
export STEPGEMM_CACHE=$root/build-test/cache STEPGEMM_TOOLS=$tools
export TRITON_CACHE_DIR=$root/build-test/triton-cache
export STEPGEMM_NVCC=$toolkit/bin/nvcc NVCC_CCBIN=$cxx CXX=$cxx
with_build_tools "$tools/python/bin/python" scripts/run_tests.py "$@"
