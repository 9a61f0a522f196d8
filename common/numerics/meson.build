numerics_lib = static_library(
  'numerics',
  files(
    'cast.cpp',
    'check.cpp',
    'failure_report.cpp',
    'groups.cpp',
    'layer_check.cpp',
    'layer_data.cpp',
    'layout_rules.cpp',
    'parallel.cpp',
    'quantize.cpp',
    'test_data.cpp',
  ),
  # A fused multiply-add would make the test data depend on the processor.
  cpp_args: ['-ffp-contract=off'],
  include_directories: root_include,
  dependencies: [fmt_dep, threads_dep],
  override_options: ['optimization=3'],
)

numerics_dep = declare_dependency(
  link_with: numerics_lib,
  include_directories: root_include,
  dependencies: [fmt_dep, threads_dep],
)
