#!/usr/bin/env bash
# For pip's build backend: sets up, writes Meson's NATIVE_FILE, and prints its options, one a line.
#   scripts/wheel_options.sh NATIVE_FILE
set -euo pipefail

# shellcheck source=scripts/lib/package.sh
source "$(dirname "$(realpath "$0")")/lib/package.sh"

(($# == 1)) || die "usage: scripts/wheel_options.sh NATIVE_FILE"
prepare_package
dlpack=$(dlpack_folder)
native_file >"$1"
printf '%s\n' "--native-file=$1" "-Ddlpack=$dlpack" "${package_options[@]}"
cuda_options
