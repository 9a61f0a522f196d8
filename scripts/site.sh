#!/usr/bin/env bash
# Builds the site, which needs no server. A broken link fails the build.
# See docs/contribute/site.md.
#   scripts/site.sh [FOLDER]
set -euo pipefail

# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$(realpath "$0")")/lib/tools.sh"

readonly MARKER=.stepgemm-site

if (($# > 1)) || [[ ${1:-} == -* ]]; then die "usage: scripts/site.sh [FOLDER]"; fi
folder=$(realpath -m "${1:-$root/build-site}")
# MkDocs empties the folder, but for hidden files.
if [[ -e $folder && ! -e $folder/$MARKER && -n $(ls -A "$folder") ]]; then
  die "$folder is in the way: name a new or empty folder"
fi

install_set site
mkdir -p "$folder" || die "cannot create $folder"
touch "$folder/$MARKER"
export STEPGEMM=${STEPGEMM:-$root/run.sh}
# Material's notice about MkDocs 2 does not concern a pinned MkDocs 1.
NO_MKDOCS_2_WARNING=1 "$tools/site/bin/mkdocs" build --config-file "$root/mkdocs.yml" --site-dir "$folder"
say "open $folder/index.html"
