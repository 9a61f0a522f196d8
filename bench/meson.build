bench_sources = files(
  'bench.cpp',
  'check/capacity.cpp',
  'check/device_check.cpp',
  'check/device_gemm.cpp',
  'check/task.cpp',
  'check/verify.cpp',
  'contender.cpp',
  'layer/bench.cpp',
  'layer/device_layer.cpp',
  'plan.cpp',
  'quantize/bench.cpp',
  'quantize/check.cpp',
  'quantize/request.cpp',
  'result_file.cpp',
  'sweep.cpp',
  'table.cpp',
)
bench_deps = [files_dep, steps_dep]
if have_cuda
  bench_sources += files(
    'burst.cpp',
    'card.cpp',
    'cublaslt.cpp',
    'host_cost.cpp',
    'layer/timing.cpp',
    'measure.cpp',
    'precompiler.cpp',
    'quantize/timing.cpp',
    'repetitions.cpp',
    'workload.cpp',
  )
  bench_deps += [benchmark_dep, cudart_dep, library_parts_dep]
else
  bench_sources += files('no_cuda.cpp', 'quantize/no_cuda.cpp')
endif

bench_dep = declare_dependency(
  link_with: static_library(
    'bench',
    bench_sources,
    dependencies: bench_deps,
    override_options: ['optimization=1'],
  ),
  # Without CUDA's headers, so that the program's objects are the same with and without it.
  dependencies: [files_dep, steps_dep],
)
