# shellcheck shell=bash
# Chooses the compiler, the CUDA toolkit and the build tools: the system's if they will do.

# shellcheck source=scripts/lib/tools.sh
source "$(dirname "${BASH_SOURCE[0]}")/tools.sh"

readonly OLDEST_GCC=12 OLDEST_MESON=1.7 CUDA_MAJOR=13

# The emulator relies on GCC's instrumentation. Clang reports itself as GCC 4.
is_recent_gcc() {
  local major
  major=$("$1" -x c++ -E -P - <<<__GNUC__ 2>/dev/null) || return
  ((major >= OLDEST_GCC))
}

# Sets `cxx`, and fails if that compiler will not do.
find_system_compiler() {
  local name names=(g++ g++-14 g++-13 g++-12) # Ubuntu 22.04's g++ is older than its g++-12
  if [[ -n ${CXX:-} ]]; then names=("$CXX"); fi
  for name in "${names[@]}"; do
    cxx=$(command -v "$name") || true
    if is_recent_gcc "$cxx"; then return; fi
  done
  return 1
}

# Sets `cxx`.
find_compiler() {
  if find_system_compiler; then return; fi
  is_installed compiler || say "found no g++ $OLDEST_GCC or later"
  install_set compiler
  cxx=$tools/compiler/bin/g++
  PATH=$tools/compiler/bin:$PATH
}

is_toolkit() {
  local target header
  target=$1/targets/$(uname -m)-linux
  [[ -d $target ]] || target=$1
  for header in cuda_runtime.h nvrtc.h cublasLt.h; do
    [[ -f $target/include/$header ]] || return
  done
  [[ $("$1/bin/nvcc" --version 2>/dev/null) == *"release $CUDA_MAJOR."* ]]
}

has_nvidia_card() { [[ $(nvidia-smi --list-gpus 2>/dev/null) == GPU* ]]; }

find_system_toolkit() {
  local nvcc
  nvcc=$(realpath -q "$(command -v nvcc)") || true
  for toolkit in "${CUDA_HOME:-}" "${CUDA_PATH:-}" "${nvcc%/bin/nvcc}" \
    /usr/local/cuda /usr/local/cuda-"$CUDA_MAJOR"* /opt/cuda; do
    if [[ -n $toolkit ]] && is_toolkit "$toolkit"; then return; fi
  done
  toolkit=
  return 1
}

# Sets `toolkit` to a folder, or to nothing for the emulator alone. MODE is as for STEPGEMM_CUDA.
find_toolkit() {
  toolkit=
  case $1 in
    off) return ;;
    auto)
      if find_system_toolkit; then return; fi
      is_installed cuda || has_nvidia_card || return 0
      ;;
    on) if find_system_toolkit; then return; fi ;;
    fetch) ;;
    *) die "STEPGEMM_CUDA must be auto, on, fetch or off, not '$1'" ;;
  esac
  install_set cuda
  toolkit=$tools/cuda
}

# As find_toolkit, for work that cannot do without one.
require_toolkit() {
  local mode=${STEPGEMM_CUDA:-auto}
  if [[ $mode == auto || $mode == off ]]; then mode=on; fi
  find_toolkit "$mode"
}

# Exports STEPGEMM_NVDISASM. Call it once `toolkit` is set.
find_nvdisasm() {
  if [[ -n ${STEPGEMM_NVDISASM:-} ]]; then return; fi
  export STEPGEMM_NVDISASM=$toolkit/bin/nvdisasm
  if [[ -n $toolkit && -x $STEPGEMM_NVDISASM ]]; then return; fi
  install_set sass
  STEPGEMM_NVDISASM=$tools/sass/bin/nvdisasm
}

system_can_build() {
  have meson && have ninja && have pkg-config &&
    printf '%s\n' "$OLDEST_MESON" "$(meson --version)" | sort --version-sort --check=quiet &&
    pkg-config --exists 'fmt >= 10' 'CLI11 >= 2.4' 'nlohmann_json >= 3.11' benchmark gmock libdw &&
    "$cxx" -x c++ - -lboost_context -o /dev/null 2>/dev/null \
      <<<$'#include <boost/context/stack_traits.hpp>\nint main() {}'
}

# Sets `prefix` to the folder that holds Meson and the libraries, or to nothing for the system's.
find_build_tools() {
  prefix=
  if ! is_installed build && system_can_build; then return; fi
  install_set build
  prefix=$tools/build
}

# For the Python package. Prints the folder of DLPack's header, or nothing if the system's will do.
dlpack_folder() {
  if "$cxx" -x c++ -fsyntax-only -include dlpack/dlpack.h - <<<'DLPackExchangeAPI api;' 2>/dev/null; then
    return
  fi
  install_set dlpack && echo "$tools/dlpack/include"
}

with_build_tools() { PATH=${prefix:+$prefix/bin:}$PATH "$@"; }
