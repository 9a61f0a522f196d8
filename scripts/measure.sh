#!/usr/bin/env bash
# Writes the result files behind every published figure, on a Hopper card.
# See docs/measure/timing.md.
#   scripts/measure.sh FOLDER [PART...]
set -euo pipefail

readonly PARTS=(ladder suites grouped gradient bf16 quantize logs split experts accuracy tuning
  fitting traces
  counters profiles patterns cuda-12.8 host-cost python race model expert-race)
readonly OLD_CUBIN_SHAPES=4096x4096x4096,4096x7168x2048,4096x2112x7168,512x4096x7168,256x7168x7168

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

# trace NAME STEP SHAPE FIRST_CYCLE CYCLES
trace() {
  mkdir -p build "$out/traces"
  "$program" trace "$2" --shape "$3" --out build/trace.json
  scripts/cut_trace.py build/trace.json "$4" "$5" "$out/traces/$1.json"
}

# profile WHAT FILE
profile() {
  local rows
  rows=$(scripts/profile.sh "$program" "$1")
  echo "$rows" >"$out/$2"
}

for part; do
  case $part in
    accuracy) "$program" accuracy --out "$out/accuracy.json" ;;
    host-cost) "$program" host-cost --out "$out/host-cost.json" ;;
    python)
      costs=$(python3 library/benchmarks/host_cost.py)
      echo "$costs" >"$out/host-cost-python.json"
      ;;
    race) python3 library/benchmarks/peer_times.py "$out/race.json" ;;
    model) python3 library/benchmarks/model_times.py "$out/model.json" ;;
    expert-race)
      python3 library/benchmarks/expert_times.py "$out/expert-race.json" ${PEERS:+--peers "$PEERS"}
      ;;
    experts) "$program" bench --plan bench/plans/experts.json --out "$out/layers.json" ;;
    quantize) "$program" bench 20 --out "$out/quantize.json" ;;
    tuning) "$program" tune --shapes bench/shapes/unseen.csv --out "$out/tuning.json" ;;
    fitting) "$program" tune --shapes bench/shapes/fitted.csv --out "$out/fitting.json" ;;
    traces)
      for step in 04 05; do trace "$step" "$step" 4096x4096x1024 0 12000; done
      for step in 07 08; do trace "$step" "$step" 4096x4096x1024 0 32000; done
      for step in 12 13; do trace "$step" "$step" 4096x4096x1024 10000 9000; done
      trace 13-decode 13 16x2112x7168 0 8000
      trace 17 17 16x2112x7168 0 8000
      ;;
    counters) profile counters ncu.csv ;;
    profiles) profile steps profiles.csv ;;
    cuda-12.8)
      # A machine without a network needs the folder brought along: see docs/reference/sass.md.
      [[ -d build-cubins ]] || scripts/cubins_12.8.sh build-cubins "$OLD_CUBIN_SHAPES" 12 13
      ;&
    *)
      apply_alternatives
      "$program" bench --plan "bench/plans/$part.json" --out "$out/h100-$part.json"
      ;;
  esac
done
