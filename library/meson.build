library_sources = files(
  'backend.cpp',
  'cast_plans.cpp',
  'gemm_rules.cpp',
  'layer_plans.cpp',
  'menu.cpp',
  'overlap.cpp',
  'plan.cpp',
  'plan_cache.cpp',
  'ptx_kernel.cpp',
  'stepgemm.cpp',
  'tensor_rules.cpp',
  'value_rules.cpp',
  'warm_up.cpp',
  have_cuda ? ['card_backend.cpp', 'card_context.cpp', 'card_memory.cpp'] : 'no_cuda.cpp',
)

library_needs = [steps_dep, interpreter_dep, cudart_dep]

library_parts = static_library(
  'library',
  library_sources,
  cpp_args: ['-DSTEPGEMM_VERSION="@0@"'.format(meson.project_version())],
  dependencies: library_needs,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: ['optimization=2'],
)

# For the program and the tests, which have the runtime in them already.
library_parts_dep = declare_dependency(link_with: library_parts, dependencies: library_needs)

# It exports what stepgemm.h and ptx_kernel.h declare, and nothing of the libraries inside it.
stepgemm_lib = shared_library(
  'stepgemm',
  objects: library_parts.extract_all_objects(recursive: false),
  dependencies: library_needs,
  link_args: ['-Wl,--exclude-libs,ALL'],
  kwargs: install_library,
)

library_dep = declare_dependency(
  link_with: stepgemm_lib,
  include_directories: include_directories('include'),
)

executable('multiply', 'examples/multiply.cpp', dependencies: library_dep, build_by_default: false)

subdir('python')
