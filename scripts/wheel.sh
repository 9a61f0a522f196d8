#!/usr/bin/env bash
# Builds a wheel without CUDA that runs on Ubuntu 22.04, Debian 12 and later.
# See docs/learn/laptops.md.
#   scripts/wheel.sh FOLDER [PIP_OPTION...]
set -euo pipefail

# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$(realpath "$0")")/lib/tools.sh"

[[ -n ${1:-} && $1 != -* ]] || die "usage: scripts/wheel.sh FOLDER [PIP_OPTION...]"
install_set wheel
unchecked=$(mktemp -d)
trap 'rm -rf "$unchecked"' EXIT
STEPGEMM_CUDA=off "$tools/wheel/bin/pip" wheel --no-deps --wheel-dir "$unchecked" "${@:2}" "$root" >&2 ||
  die "building the wheel failed"
PATH=$tools/wheel/bin:$PATH auditwheel repair --plat "manylinux_2_35_$(uname -m)" --only-plat \
  --wheel-dir "$1" "$unchecked"/*.whl >&2 ||
  die "the wheel needs newer libraries than Ubuntu 22.04 has: build it there, or on Debian 12"
