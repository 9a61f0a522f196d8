files_deps = [fmt_dep, json_dep, numerics_dep]
files_dep = declare_dependency(
  link_with: static_library(
    'files',
    'checkpoint.cpp',
    'json_field.cpp',
    'mapped_file.cpp',
    'output_file.cpp',
    'safetensors.cpp',
    'shapes.cpp',
    'shapes_file.cpp',
    'spreadsheet.cpp',
    'tensor_input.cpp',
    dependencies: [files_deps, boost_context_dep],  # for Boost's headers
    override_options: ['optimization=1'],
  ),
  dependencies: files_deps,
)
