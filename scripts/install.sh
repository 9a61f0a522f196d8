#!/usr/bin/env bash
# Builds the C++ library and the program, and installs them. See docs/use/install.md.
#   scripts/install.sh PREFIX [MESON_OPTION...]
set -euo pipefail

# shellcheck source=scripts/lib/package.sh
source "$(dirname "$(realpath "$0")")/lib/package.sh"

[[ -n ${1:-} && $1 != -* ]] || die "usage: scripts/install.sh PREFIX [MESON_OPTION...]"
destination=$(realpath -m "$1")
if ! mkdir -p "$destination" || [[ ! -w $destination ]]; then
  die "cannot write to $destination: choose a folder of your own, such as ~/.local"
fi

prepare_package
folder=$root/build-install/emulator
if [[ -n $toolkit ]]; then folder=$root/build-install/cuda; fi
# Nothing installed knows its prefix, so one build serves them all.
configure "$folder" --prefix=/ --libdir=lib "${package_options[@]}" "${@:2}"
build "$folder"
with_build_tools meson install -C "$folder" --no-rebuild --quiet --destdir "$destination" \
  </dev/null >&2 || die "installing into $destination failed"
say "installed in $destination"
if [[ $toolkit == "$tools"/* ]]; then
  say "a GPU needs NVRTC, which is not installed with it: keep $toolkit, or move it and set CUDA_HOME"
fi
