#!/usr/bin/env bash
# Prints Nsight Compute's figures as CSV: those that the emulator counts too, or a profile of every step.
#   scripts/profile.sh PROGRAM counters|steps
set -euo pipefail

readonly CONFLICTS=(l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_{ld,st}.sum)
readonly COUNTERS=(
  l1tex__t_sectors_pipe_lsu_mem_global_op_{ld,st}.sum
  "${CONFLICTS[@]}"
  l1tex__m_xbar2l1tex_read_bytes_mem_global_op_tma_ld.sum
  l1tex__m_l1tex2xbar_write_bytes_mem_global_op_tma_st.sum
  sm__inst_executed_pipe_tensor_op_gmma.sum
)
readonly PROFILE=(
  gpu__time_duration.sum
  {sm__pipe_tensor_cycles_active,sm__cycles_active}.avg.pct_of_peak_sustained_elapsed
  {dram,lts,l1tex}__throughput.avg.pct_of_peak_sustained_elapsed
  dram__bytes_{read,write}.sum
  l1tex__m_xbar2l1tex_read_bytes.sum
  lts__t_sector_hit_rate.pct
  l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.ratio
  "${CONFLICTS[@]}"
  smsp__inst_executed.sum
  launch__registers_per_thread
)

if (($# != 2)) || [[ $2 != counters && $2 != steps ]]; then
  echo "usage: scripts/profile.sh PROGRAM counters|steps" >&2
  exit 2
fi
program=$1

# profile SHAPE[:GROUPS] STEP...: the first launch of each step, with the metrics of `metrics`.
profile() {
  local step data options=(--shape "${1%:*}")
  if [[ $1 == *:* ]]; then options+=(--groups "${1#*:}"); fi
  for step in "${@:2}"; do
    if [[ $step == 20 ]]; then data=(); else data=(--data normal); fi
    STEPGEMM_TIMEOUT=0 ncu --kernel-name 'regex:^(gemm|quantize)$' --launch-count 1 \
      --clock-control none --print-units base --metrics "$(IFS=, && echo "${metrics[*]}")" \
      "$program" run "$step" "${options[@]}" "${data[@]}" |
      awk -v row="$step,${1//,/ }" '$1 ~ /__/ { gsub(",", "", $NF); print row "," $1 "," $NF }'
  done
}

echo "# stepgemm-ncu version 1"
echo "step,shape,metric,value"
if [[ $2 == counters ]]; then
  metrics=("${COUNTERS[@]}")
  profile 256x512x512 02 03 08
else
  metrics=("${PROFILE[@]}")
  profile 4096x4096x4096 {01..13} 16 18 19
  profile 256x7168x7168 09 10
  profile 4096x24576x1536 10 11
  profile 16x4096x7168 13 17
  profile 1536x4096x4096:1300,700,1100,996 14
  profile 256x4096x7168:40,8,64,20,0,52,30,42 15
  profile 8192x8192x7168 20
  profile 640x512x7168 13 21
fi
