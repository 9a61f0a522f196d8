#!/usr/bin/env bash
# Packs the program for a GPU machine that has a CUDA 13 toolkit and a driver, but no network.
#   scripts/bundle.sh [--tests] FOLDER
set -euo pipefail

# shellcheck source=scripts/lib/build.sh
source "$(dirname "$(realpath "$0")")/lib/build.sh"

# glibc's libraries belong with the other machine's loader, and CUDA's are there already.
readonly NOT_CARRIED='^(lib(c|m|dl|rt|pthread|util)\.so|ld-linux|libcu|libnv)'

with_tests=false
if [[ ${1:-} == --tests ]]; then
  with_tests=true
  shift
fi
[[ $# == 1 && $1 != -* ]] || die "usage: scripts/bundle.sh [--tests] FOLDER"
bundle=$(realpath -m "$1")
if [[ -e $bundle && ! -f $bundle/.bundle && -n $(ls -A "$bundle") ]]; then
  die "$bundle is neither empty nor an earlier bundle"
fi

find_compiler
require_toolkit
find_build_tools
configure "$root/build"
programs=("$root/build/stepgemm")
if $with_tests; then
  build "$root/build"
  mapfile -t -O 1 programs < <(find "$root/build/tests" -type f -executable ! -name '*.so')
else
  build "$root/build" stepgemm
fi

rm -rf "${bundle:?}"/{bin,lib,bench,cli,common,results,sass_tools,steps,tests}
mkdir -p "$bundle"/{bin,lib}
# The GPU machine may have no git, and result files name their commit.
git -C "$root" describe --always --dirty >"$bundle/.bundle" 2>/dev/null || true
for program in "${programs[@]}"; do
  strip -o "$bundle/bin/${program##*/}" "$program"
  cp "$root/scripts/lib/launcher.sh" "$bundle/${program##*/}"
  while read -r name _ path; do
    if [[ $name =~ $NOT_CARRIED || -e $bundle/lib/$name ]]; then continue; fi
    strip -o "$bundle/lib/$name" "${path% (*}"
  done < <(ldd "$(realpath "$program")" | grep ' => ')
done

# The program compiles the kernels of the nearest source tree above it. Inside the repository that
# is the repository, so an edited kernel needs no new bundle.
if [[ $bundle != "$root"/* ]]; then cp -r "$root"/{bench,cli,common,results,sass_tools,steps,tests} "$bundle"; fi
say "bundled $(du -sh "$bundle" | cut -f1) in $bundle: run $1/stepgemm there"
