runtime_sources = files(
  'cache.cpp',
  'cubin_patch.cpp',
  'digest.cpp',
  'emulator_device.cpp',
  'files.cpp',
  'gpu_probe.cpp',
  'host_compiler.cpp',
  'module.cpp',
  'plan.cpp',
  'ready_cubin.cpp',
  'source.cpp',
)
runtime_deps = [fmt_dep, threads_dep, numerics_dep, emulator_dep, sass_dep]
if have_cuda
  runtime_sources += files(
    'cuda_calls.cpp',
    'cuda_library.cpp',
    'driver.cpp',
    'gpu_device.cpp',
    'gpu_kernel.cpp',
    'gpu_tensor_map.cpp',
    'nvrtc_compiler.cpp',
    'nvrtc_library.cpp',
  )
  runtime_deps += [cudart_dep]
else
  runtime_sources += files('no_cuda.cpp')
endif

runtime_dep = declare_dependency(
  link_with: static_library(
    'runtime',
    runtime_sources,
    cpp_args: ['-DSTEPGEMM_TOOLKIT="@0@"'.format(cuda_target)],
    include_directories: root_include,
    dependencies: runtime_deps,
    override_options: ['optimization=2'],
  ),
  include_directories: root_include,
  dependencies: [fmt_dep, threads_dep, numerics_dep, emulator_dep, sass_dep],
)
