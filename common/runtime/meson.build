runtime_sources = files('cache.cpp', 'files.cpp', 'source.cpp')
runtime_deps = [fmt_dep, threads_dep, numerics_dep, emulator_dep]
runtime_sources += files('no_cuda.cpp')

runtime_dep = declare_dependency(
  link_with: static_library(
    'runtime',
    runtime_sources,
    include_directories: root_include,
    dependencies: runtime_deps,
  ),
  include_directories: root_include,
  dependencies: [fmt_dep, threads_dep, numerics_dep, emulator_dep],
)
