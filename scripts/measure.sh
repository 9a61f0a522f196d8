#!/usr/bin/env bash
# Writes the result files behind every published figure, on a Hopper card. See docs/timing.md.
#   scripts/measure.sh FOLDER [PART...]
set -euo pipefail

readonly PARTS=(ladder suites logs accuracy tuning traces)

if (($# == 0)) || [[ $1 == -* ]]; then
  echo "usage: scripts/measure.sh FOLDER [PART...], where the parts are: ${PARTS[*]}" >&2
  exit 2
fi
out=$(realpath -m "$1")
shift
(($# > 0)) || set -- "${PARTS[@]}"
for part; do
  if [[ " ${PARTS[*]} " != *" $part "* ]]; then
    echo "unknown part '$part': use ${PARTS[*]}" >&2
    exit 2
  fi
done
root=$(dirname "$(realpath "$0")")/..
program=$(realpath "${STEPGEMM:-$root/run.sh}")
cd "$root"
mkdir -p "$out"

apply_alternatives() {
  mkdir -p build/alternatives
  for file in steps/*/alternatives/*.patch; do
    patch --quiet --output="build/alternatives/$(basename "$file" .patch).cu" \
      "${file%/alternatives/*}/kernel.cu" "$file"
  done
}

# trace STEP SHAPE FIRST_CYCLE CYCLES
trace() {
  mkdir -p build "$out/traces"
  "$program" trace "$1" --shape "$2" --out build/trace.json
  scripts/cut_trace.py build/trace.json "$3" "$4" "$out/traces/$1.json"
}

for part; do
  case $part in
    accuracy) "$program" accuracy --out "$out/accuracy.json" ;;
    tuning) "$program" tune --shapes bench/shapes/unseen.csv --out "$out/tuning.json" ;;
    traces)
      for step in 04 05 06 07 08; do trace "$step" 4096x4096x512 0 16000; done
      for step in 12 13; do trace "$step" 4096x4096x512 5000 12000; done
      ;;
    *)
      apply_alternatives
      "$program" bench --plan "bench/plans/$part.json" --out "$out/h100-$part.json"
      ;;
  esac
done
