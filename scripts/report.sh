#!/usr/bin/env bash
# Fills the generated regions of the pages and draws the pictures, from the files in results/.
# With --check it changes nothing, and fails if they disagree. See docs/contribute/report.md.
set -euo pipefail

# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$(realpath "$0")")/lib/tools.sh"

install_set python
export STEPGEMM=${STEPGEMM:-$root/run.sh}
PYTHONPATH=$root/website exec "$tools/python/bin/python" -P -m report --root "$root" "$@"
