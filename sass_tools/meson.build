sass_sources = files(
  'cubin.cpp',
  'interleave.cpp',
  'listing.cpp',
  'patch_check.cpp',
  'report.cpp',
)

sass_dep = declare_dependency(
  link_with: static_library(
    'sass_tools',
    sass_sources,
    include_directories: root_include,
    dependencies: fmt_dep,
    override_options: ['optimization=1'],
  ),
  include_directories: root_include,
)
