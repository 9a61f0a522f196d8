#!/usr/bin/env bash
# Turns a bare Debian or Ubuntu into a machine for the course. It runs as root, in the Dockerfile.
set -euo pipefail

# shellcheck source=scripts/lib/toolchain.sh
source "$(dirname "$(realpath "$0")")/lib/toolchain.sh"

apt_install() { DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "$@"; }

apt-get update
apt_install ca-certificates curl g++ git libbenchmark-dev libboost-context-dev libcli11-dev \
  libdw-dev libfmt-dev libgmock-dev meson nano ninja-build nlohmann-json3-dev pkg-config
find_system_compiler || apt_install "g++-$OLDEST_GCC"
rm -rf /var/lib/apt/lists/*

STEPGEMM_CUDA=off "$root/scripts/install.sh" /usr/local
id learner &>/dev/null || useradd --create-home --shell /bin/bash learner
