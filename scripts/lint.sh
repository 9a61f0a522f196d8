#!/usr/bin/env bash
# Runs the linters on the given files, or on the whole project. --fix formats them first.
#   scripts/lint.sh [--fix] [FILE...]
set -euo pipefail

# shellcheck source=scripts/lib/build.sh
source "$(dirname "$(realpath "$0")")/lib/build.sh"

fix=false
if [[ ${1:-} == --fix ]]; then
  fix=true
  shift
fi

files=()
for file in "$@"; do
  [[ -e $file ]] || die "no such file: $file"
  files+=("$(realpath --relative-base="$root" "$file")")
done
cd "$root"
if (($# == 0)); then files=(.ci/run run.sh test.sh bench cli common library sass_tools scripts steps tests website); fi
mapfile -t files < <(find "${files[@]}" -type f | sort)

failed=()

# check NAME PATTERN COMMAND...: runs COMMAND on the files whose paths match PATTERN, if any do.
check() {
  local matching
  mapfile -t matching < <(printf '%s\n' "${files[@]}" | grep -P "$2")
  ((${#matching[@]} > 0)) || return 0
  say "$1: ${#matching[@]} files"
  "${@:3}" "${matching[@]}" || failed+=("$1")
}

# Headers are checked as part of the files that include them, and a file together with those that
# it is compiled with. Only under the name UnifiedSource does the analyzer look into all of them.
tidy() {
  local file unit units=()
  for file; do
    if unit=$(grep -rlF --include='*-unity*.cpp' "<$root/$file>" "$test_build" | sort | head -1); then
      file=${unit%-unity*}-UnifiedSource${unit##*-unity}
      sed 's|$| // NOLINT(bugprone-suspicious-include)|' "$unit" >"$file"
    fi
    units+=("$file")
  done
  printf '%s\0' "${units[@]}" | sort -zu | xargs --null --max-args=1 --max-procs="$(nproc)" \
    clang-tidy --quiet -p "$test_build" --extra-arg=-Wno-error \
    --extra-arg="--gcc-install-dir=$(dirname "$("$cxx" -print-libgcc-file-name)")" \
    --extra-arg="--sysroot=$("$cxx" -print-sysroot)/"
}

# clang-tidy finds these only in the file that it is given.
no_unused_aliases() {
  ! grep -lPz '(?s)\b(?|namespace (\w+) =|using (?:\w+::)+(\w+);)(?!.*\b\1\b)' "$@"
}

mypy_with_torch() {
  install_set torch
  MYPYPATH=library/python "$tools/torch/bin/mypy" --strict --no-error-summary \
    --cache-dir=.mypy_cache/torch "$@"
}

mypy_with_mkdocs() {
  install_set site
  "$tools/site/bin/mypy" --strict --no-error-summary --config-file= --cache-dir=.mypy_cache/site "$@"
}

biome() (
  install_set site
  cd website && "$tools/site/bin/biome" "${@#website/}" --colors=off
)

install_set lint
install_set python
if [[ "${files[*]}" == *.cpp* ]]; then
  configure_test_build
  build "$test_build" build.ninja
fi
PATH=$tools/lint/bin:$tools/python/bin:$PATH

if $fix; then
  check "clang-format -i" '\.(h|cpp|cuh|cu)$' clang-format -i
  check "biome format" '^website/.*\.(js|css)$' biome format --write
  check "ruff format" '\.pyi?$' ruff format --quiet
  check "ruff check --fix" '\.pyi?$' ruff check --quiet --fix-only
fi
check clang-format '\.(h|cpp|cuh|cu)$' clang-format --dry-run --Werror
check shellcheck '\.sh$|^\.ci/run$' shellcheck --external-sources
check "ruff format --check" '\.pyi?$' ruff format --quiet --diff
check "ruff check" '\.pyi?$' ruff check --quiet
uses_torch='library/(python|examples|benchmarks)/'
check mypy "^(?!tests/|website/hooks/|$uses_torch).*\.py$" mypy --strict --no-error-summary
check "mypy with PyTorch" "^$uses_torch.*\.pyi?$" mypy_with_torch
check "mypy with MkDocs" '^website/hooks/.*\.py$' mypy_with_mkdocs
check biome '^website/.*\.(js|css)$' biome ci --error-on-warnings
check "unused aliases" '\.cpp$' no_unused_aliases
check clang-tidy '\.cpp$' tidy

if ((${#failed[@]} > 0)); then
  say "lint failed: ${failed[*]}"
  exit 1
fi
