#!/usr/bin/env bash
# Compiles steps with CUDA 12.8's NVRTC, the last that does not interleave FFMAs by itself.
#   scripts/cubins_12.8.sh FOLDER MxNxK[,MxNxK...] STEP...
# `--kernel FOLDER` then runs these cubins, also on a machine without a network.
# See docs/reference/sass.md.
set -euo pipefail

# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$(realpath "$0")")/lib/tools.sh"

[[ $# -ge 3 && $1 != -* ]] || die "usage: scripts/cubins_12.8.sh FOLDER MxNxK[,MxNxK...] STEP..."
folder=$1
IFS=, read -ra shapes <<<"$2"

install_set nvrtc-12.8
export STEPGEMM_NVRTC=$tools/nvrtc-12.8/lib/libnvrtc.so.12
mkdir -p "$folder" || die "cannot create $folder"
for step in "${@:3}"; do
  for shape in "${shapes[@]}"; do
    "${STEPGEMM:-$root/run.sh}" sass "$step" --shape "$shape" --sms "${STEPGEMM_SMS:-132}" \
      --out "$folder/${step//[^[:alnum:]]/_}-$shape.cubin"
  done
done
