#!/usr/bin/env bash
# Writes a notebook for each primer and lesson. See docs/learn/laptops.md.
#   scripts/notebooks.sh FOLDER [--wheel URL] [--sources URL]
set -euo pipefail

# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$(realpath "$0")")/lib/tools.sh"

install_set python
export STEPGEMM=${STEPGEMM:-$root/run.sh}
PYTHONPATH=$root/website exec "$tools/python/bin/python" -P -m notebooks "$@"
