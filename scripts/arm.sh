#!/usr/bin/env bash
# Cross-builds for Linux on Arm, and checks under qemu that every step gives an H100's recorded bits.
# docs/learn/laptops.md lists the packages that it needs.
#   scripts/arm.sh [GTEST_FILTER]
set -euo pipefail

# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$(realpath "$0")")/lib/tools.sh"

readonly TARGET=aarch64-linux-gnu
folder=$root/build-arm

for program in "$TARGET-g++" "$TARGET-pkg-config" meson qemu-aarch64; do
  have "$program" || die "$program is missing: see docs/learn/laptops.md"
done
mkdir -p "$folder"
cat >"$folder/cross.ini" <<END
[binaries]
cpp = '$TARGET-g++'
ar = '$TARGET-ar'
pkg-config = '$TARGET-pkg-config'
exe_wrapper = 'qemu-aarch64'
[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
[[ -f $folder/build.ninja ]] ||
  meson setup --cross-file "$folder/cross.ini" -Dcuda=disabled -Dtests=enabled "$folder" "$root" >&2
ninja -C "$folder" stepgemm tests/steps/steps_test >&2

# The emulator compiles each kernel with the cross-compiler, which runs at the host's own speed.
qemu-aarch64 "$folder/stepgemm" doctor
qemu-aarch64 "$folder/tests/steps/steps_test" "--gtest_filter=${1:-cpu/Emulator.*}"
